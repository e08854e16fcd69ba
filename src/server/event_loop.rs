//! The loop that every serving thread runs. A thread has the worker, a network core, or both;
//! nothing else differs between the layouts.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use crate::engine::{Thread, Worker};
use crate::link::Bell;
use crate::net::Core;
use crate::sys::clock::Ticks;

pub struct EventLoop {
    pub worker: Option<Worker>,
    /// Shared with the worker, which turns it itself while a script runs long.
    pub net: Option<Rc<RefCell<Core>>>,
    pub bell: Arc<Bell>,
    /// How long to keep looking for work before sleeping.
    pub spin: Duration,
}

impl EventLoop {
    pub fn run(mut self, thread: &Thread) -> io::Result<()> {
        thread.started();
        let (mut last_work, mut last_turn) = (Ticks::now(), Ticks::now());
        while !self.is_finished() {
            let mut worked = self.worker.as_mut().is_some_and(Worker::step);
            worked |= self.net.as_ref().is_some_and(|net| net.borrow_mut().transmit());
            let spinning =
                !self.spin.is_zero() && (worked || last_turn.since(last_work) < self.spin);
            let may_sleep = !spinning && self.bell.may_sleep(|| self.has_work());
            worked |= self.wait(may_sleep);
            if !self.spin.is_zero() {
                let start = std::mem::replace(&mut last_turn, Ticks::now());
                if worked {
                    last_work = last_turn;
                } else if spinning {
                    thread.idled(last_turn.since(start));
                }
            }
        }
        if let Some(net) = self.net {
            net.borrow_mut().stop();
            // The kernel may still be using its buffers.
            std::mem::forget(net);
        }
        self.worker.map_or(Ok(()), Worker::into_outcome)
    }

    fn has_work(&self) -> bool {
        self.worker.as_ref().is_some_and(Worker::has_work)
            || self.net.as_ref().is_some_and(|net| net.borrow().has_work())
    }

    /// Polls for input, sleeping if allowed. Returns whether any came.
    fn wait(&mut self, may_sleep: bool) -> bool {
        let timeout = match &self.worker {
            _ if !may_sleep => Duration::ZERO,
            Some(worker) => worker.patience(),
            None => Duration::MAX,
        };
        let received = self.net.as_ref().is_some_and(|net| net.borrow_mut().receive(timeout));
        if self.net.is_none() && !timeout.is_zero() {
            self.bell.wait(timeout);
        }
        if may_sleep {
            self.bell.awake();
        }
        received
    }

    fn is_finished(&mut self) -> bool {
        let stopped = self.worker.as_mut().is_some_and(Worker::has_stopped);
        self.net.as_ref().map_or(stopped, |net| net.borrow().is_stopping())
    }
}
