//! Explores every interleaving of the sleep/wake protocol. Loom reports a lost wake-up as a deadlock.

#[path = "../src/link/wake.rs"]
mod wake;

use loom::sync::atomic::{self, AtomicUsize, Ordering};
use loom::sync::{Arc, Condvar, Mutex};
use wake::Interest;

/// A bell, with a counter standing in for the eventfd.
#[derive(Default)]
struct Bell {
    sleeper: Interest,
    rings: Mutex<usize>,
    rung: Condvar,
}

impl Bell {
    fn ring(&self) {
        if self.sleeper.claim() {
            *self.rings.lock().unwrap() += 1;
            self.rung.notify_one();
        }
    }

    fn sleep_unless(&self, has_work: impl FnOnce() -> bool) {
        if self.sleeper.register(has_work) {
            let mut rings = self.rings.lock().unwrap();
            while *rings == 0 {
                rings = self.rung.wait(rings).unwrap();
            }
            *rings = 0;
            drop(rings);
            self.sleeper.withdraw();
        }
    }
}

/// A ring of one slot, with the orderings that the real one uses.
#[derive(Default)]
struct Ring {
    pushed: AtomicUsize,
    popped: AtomicUsize,
    room: Interest,
    sender: Bell,
}

fn send(ring: &Ring, receiver: &Bell, batches: usize) {
    for sent in 0..batches {
        let has_room = || ring.popped.load(Ordering::Acquire) == sent;
        while !has_room() && ring.room.register(has_room) {
            ring.sender.sleep_unless(has_room);
        }
        ring.pushed.store(sent + 1, Ordering::Release);
        receiver.ring();
    }
}

fn check(senders: usize, batches: usize) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.check(move || {
        let receiver = Arc::new(Bell::default());
        let rings: Vec<Arc<Ring>> = (0..senders).map(|_| Arc::default()).collect();
        for ring in &rings {
            let (ring, receiver) = (ring.clone(), receiver.clone());
            loom::thread::spawn(move || send(&ring, &receiver, batches));
        }
        let mut received = vec![0; senders];
        while received.iter().sum::<usize>() < senders * batches {
            let waiting =
                |index: &usize| rings[*index].pushed.load(Ordering::Acquire) > received[*index];
            let Some(index) = (0..senders).find(waiting) else {
                receiver.sleep_unless(|| (0..senders).any(|index| waiting(&index)));
                continue;
            };
            received[index] += 1;
            rings[index].popped.store(received[index], Ordering::Release);
            if rings[index].room.claim() {
                rings[index].sender.ring();
            }
        }
        assert_eq!(received, vec![batches; senders]);
    });
}

#[test]
fn a_sleeping_receiver_hears_each_of_two_senders() {
    check(2, 1);
}

#[test]
fn a_sender_that_waits_for_room_is_woken() {
    check(1, 2);
}
