//! The loop that every serving thread runs. A thread has the worker, a network core, or both;
//! nothing else differs between the layouts.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::engine::Worker;
use crate::link::Bell;
use crate::net::Core;
use crate::sys::clock::Ticks;

pub struct EventLoop {
    pub worker: Option<Worker>,
    pub net: Option<Core>,
    pub bell: Arc<Bell>,
    /// How long to keep looking for work before sleeping.
    pub spin: Duration,
    /// Set by a signal. The worker's bell is rung after it.
    pub terminate: Arc<AtomicBool>,
}

impl EventLoop {
    pub fn run(mut self) -> io::Result<()> {
        let mut last_work = Ticks::now();
        while !self.is_finished() {
            let mut worked = self.worker.as_mut().is_some_and(Worker::step);
            worked |= self.net.as_mut().is_some_and(Core::transmit);
            let spinning = !self.spin.is_zero() && (worked || last_work.elapsed() < self.spin);
            let may_sleep = !spinning && self.bell.may_sleep(|| self.has_work());
            worked |= self.wait(may_sleep);
            if worked && !self.spin.is_zero() {
                last_work = Ticks::now();
            }
        }
        if let Some(net) = self.net {
            net.stop();
        }
        self.worker.map_or(Ok(()), Worker::into_outcome)
    }

    fn has_work(&self) -> bool {
        let must_stop =
            |worker: &Worker| worker.is_shutting_down() || self.terminate.load(Ordering::Relaxed);
        self.worker.as_ref().is_some_and(|worker| worker.has_work() || must_stop(worker))
            || self.net.as_ref().is_some_and(|net| net.has_work() || net.is_stopping())
    }

    /// Polls for input, sleeping if allowed. Returns whether any came.
    fn wait(&mut self, may_sleep: bool) -> bool {
        let timeout = match &self.worker {
            _ if !may_sleep => Duration::ZERO,
            Some(worker) => worker.patience(),
            None => Duration::MAX,
        };
        let received = match &mut self.net {
            Some(net) => net.receive(timeout),
            None if timeout.is_zero() => {
                std::hint::spin_loop();
                false
            }
            None => {
                self.bell.wait(timeout);
                false
            }
        };
        if may_sleep {
            self.bell.awake();
        }
        received
    }

    fn is_finished(&mut self) -> bool {
        let mut told_network = false;
        if let Some(worker) = &mut self.worker {
            if self.terminate.load(Ordering::Relaxed) {
                self.terminate.store(false, Ordering::Relaxed);
                worker.shut_down();
            }
            told_network = worker.is_shutting_down() && worker.stop_network();
        }
        self.net.as_ref().map_or(told_network, Core::is_stopping)
    }
}
