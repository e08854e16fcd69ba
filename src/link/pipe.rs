//! Carries batches one way between two threads, and the emptied ones back to be filled again.
//!
//! Sending never waits and never fails. While the ring is full the batch at hand stays with the
//! sender, who may go on filling it or take that as the sign to hold off: the ring's slots are the
//! credits that bound input.

use std::sync::Arc;

use rtrb::{Consumer, Producer, RingBuffer};

use super::Bell;
use super::wake::Interest;

const SLOTS: usize = 16;

pub trait Batch: Default {
    fn is_empty(&self) -> bool;
    /// Makes it empty, keeping its buffers unless they are unusually big.
    fn recycle(&mut self);
}

impl<T> Batch for Vec<T> {
    fn is_empty(&self) -> bool {
        self.is_empty()
    }

    fn recycle(&mut self) {
        self.clear();
    }
}

pub struct Sender<T> {
    /// The batch being filled.
    pub batch: Box<T>,
    full: Producer<Box<T>>,
    spare: Consumer<Box<T>>,
    room: Arc<Interest>,
    /// `None` when one thread holds both ends, and has nobody to wake.
    receiver: Option<Arc<Bell>>,
}

pub struct Receiver<T> {
    full: Consumer<Box<T>>,
    spare: Producer<Box<T>>,
    room: Arc<Interest>,
    sender: Option<Arc<Bell>>,
}

pub fn pipe<T: Batch>(sender: &Arc<Bell>, receiver: &Arc<Bell>) -> (Sender<T>, Receiver<T>) {
    let (full_in, full_out) = RingBuffer::new(SLOTS);
    let (spare_in, spare_out) = RingBuffer::new(SLOTS + 2);
    let room = Arc::new(Interest::default());
    let apart = !Arc::ptr_eq(sender, receiver);
    let [sender, receiver] = [sender, receiver].map(|bell| apart.then(|| bell.clone()));
    (
        Sender {
            batch: Box::default(),
            full: full_in,
            spare: spare_out,
            room: room.clone(),
            receiver,
        },
        Receiver { full: full_out, spare: spare_in, room, sender },
    )
}

impl<T: Batch> Sender<T> {
    /// Sends the batch at hand if there is room. Returns whether the one now at hand is empty; if
    /// not, this thread's bell rings once there is room.
    pub fn flush(&mut self) -> bool {
        if self.batch.is_empty() {
            return true;
        }
        if !self.can_flush() {
            return false;
        }
        let next = self.spare.pop().unwrap_or_default();
        let pushed = self.full.push(std::mem::replace(&mut self.batch, next));
        assert!(pushed.is_ok(), "only this thread fills the ring");
        self.receiver.iter().for_each(|bell| bell.ring());
        true
    }

    /// Whether [`Sender::flush`] would send something. If only room is lacking, this thread's bell
    /// rings once there is some.
    pub fn can_flush(&self) -> bool {
        let must_wait = || self.full.is_full() && self.room.register(|| !self.full.is_full());
        !self.batch.is_empty() && !must_wait()
    }
}

impl<T: Batch> Receiver<T> {
    pub fn is_empty(&self) -> bool {
        self.full.is_empty()
    }

    /// The number of batches waiting.
    pub fn depth(&self) -> usize {
        self.full.slots()
    }

    pub fn receive(&mut self) -> Option<Box<T>> {
        let batch = self.full.pop().ok()?;
        if let Some(bell) = &self.sender
            && self.room.claim()
        {
            bell.ring();
        }
        Some(batch)
    }

    pub fn give_back(&mut self, mut batch: Box<T>) {
        batch.recycle();
        // With spares enough, the batch is simply freed.
        let _ = self.spare.push(batch);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// With no timeout, a lost wake-up would hang the test.
    fn sleep(bell: &Bell, has_work: impl FnOnce() -> bool) {
        if bell.may_sleep(has_work) {
            bell.wait(Duration::MAX);
            bell.awake();
        }
    }

    #[test]
    fn a_sender_that_sleeps_on_an_unflushed_batch_is_woken_by_room() {
        let bells = [(); 2].map(|()| Arc::new(Bell::new().unwrap()));
        let (mut sender, mut receiver) = pipe::<Vec<usize>>(&bells[0], &bells[1]);
        for number in 0..SLOTS {
            sender.batch.push(number);
            assert!(sender.flush());
        }
        sender.batch.push(SLOTS);
        assert!(bells[0].may_sleep(|| sender.can_flush()));
        receiver.receive();
        assert_eq!(rustix::io::read(&*bells[0], &mut [0; 8]), Ok(8));
    }

    #[test]
    fn everything_arrives_in_order_though_both_sides_sleep() {
        const COUNT: u32 = 20_000;
        let bells = [(); 2].map(|()| Arc::new(Bell::new().unwrap()));
        let (mut sender, mut receiver) = pipe::<Vec<u32>>(&bells[0], &bells[1]);
        let [sender_bell, receiver_bell] = bells;
        let sending = std::thread::spawn(move || {
            for number in 0..COUNT {
                sender.batch.push(number);
                while !sender.flush() {
                    sleep(&sender_bell, || sender.can_flush());
                }
            }
        });
        let mut received = Vec::new();
        while received.len() < COUNT as usize {
            sleep(&receiver_bell, || !receiver.is_empty());
            while let Some(batch) = receiver.receive() {
                received.extend_from_slice(&batch);
                receiver.give_back(batch);
            }
        }
        sending.join().unwrap();
        assert!(received.into_iter().eq(0..COUNT));
    }
}
