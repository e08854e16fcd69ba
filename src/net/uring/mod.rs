//! The io_uring driver. Accepts and receives are multishot, and one system call per turn submits
//! every send and waits for more input.
//!
//! Closing a socket does not stop its operations. So a finished connection's operations are
//! cancelled, and its slot and output are released only after their last completions. That is also
//! why a slot number is enough to identify a completion.

mod buffers;

use std::collections::VecDeque;
use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd};
use std::sync::Arc;
use std::time::Duration;

use buffers::Buffers;
use io_uring::types::{Fd, Napi, SubmitArgs, Timespec};
use io_uring::{EnterFlags, IoUring, cqueue, opcode, squeue};
use rustix::io::Errno;
use socket2::Socket;

use super::Driver;
use super::connection::Connection;
use super::connections::{Connections, Slot};
use crate::link::Bell;

const SUBMISSIONS: u32 = 512;
const COMPLETIONS: u32 = 4096;

#[derive(Clone, Copy, strum::FromRepr)]
#[repr(u8)]
enum Operation {
    Receive,
    Send,
    Accept,
    Bell,
    Cancel,
}

impl Operation {
    /// The user data for this operation on a connection's slot, or on a listener's index.
    fn on(self, index: usize) -> u64 {
        (index as u64) << 8 | self as u64
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Flight {
    #[default]
    Idle,
    Pending,
    Cancelling,
}

/// A send of several runs of bytes. The kernel reads this while the send is pending.
struct Gather {
    header: libc::msghdr,
    slices: Vec<libc::iovec>,
}

#[derive(Default)]
struct State {
    receive: Flight,
    /// Its receive has ended for want of buffers, and waits for its turn to be armed again.
    starved: bool,
    /// Whether its receive has had a buffer since it was armed.
    fed: bool,
    send: Flight,
    gather: Option<Box<Gather>>,
}

pub struct Uring {
    queue: Queue,
    buffers: Buffers,
    states: Vec<State>,
    /// Arming them all at once would only have most of them fail again.
    starved: VecDeque<Slot>,
    /// Those of this turn that had some first. They queue last, or a bulk sender would take all
    /// buffers in every turn.
    starved_after_feeding: Vec<Slot>,
    /// For each listener, whether its accept is armed.
    accepting: Vec<bool>,
    bell: Arc<Bell>,
    bell_armed: bool,
    #[expect(clippy::vec_box, reason = "the kernel needs their addresses to stay the same")]
    spare_gathers: Vec<Box<Gather>>,
}

/// Checks that io_uring is allowed here and has all that the driver needs. Deferred task running
/// is the newest of those features (Linux 6.1).
pub fn probe() -> io::Result<()> {
    Buffers::register(&Queue::new()?.ring).map(drop)
}

struct Queue {
    ring: IoUring,
    enter_flags: EnterFlags,
    /// Entries that found the submission queue full.
    overflow: VecDeque<squeue::Entry>,
}

impl Queue {
    fn new() -> io::Result<Self> {
        let ring = IoUring::builder()
            .setup_single_issuer()
            .setup_defer_taskrun()
            .setup_submit_all()
            .setup_cqsize(COMPLETIONS)
            .dontfork()
            .build(SUBMISSIONS)?;
        let mut enter_flags = EnterFlags::GETEVENTS | EnterFlags::EXT_ARG;
        // Without this an idle server shows up as waiting for disk.
        enter_flags.set(EnterFlags::NO_IOWAIT, ring.params().is_feature_no_iowait());
        Ok(Self { ring, enter_flags, overflow: Default::default() })
    }

    /// # Safety
    /// All that `entry` points to stays valid until its last completion.
    #[inline]
    unsafe fn push(&mut self, entry: squeue::Entry) {
        // SAFETY: the caller's promise.
        if !self.overflow.is_empty() || unsafe { self.ring.submission().push(&entry) }.is_err() {
            self.overflow.push_back(entry);
        }
    }

    /// Submits, lets the kernel run its deferred work, and waits up to `timeout` for a completion.
    fn enter(&mut self, timeout: Duration) {
        let mut submission = self.ring.submission();
        // SAFETY: `push` was promised that these entries stay valid.
        while self.overflow.front().is_some_and(|entry| unsafe { submission.push(entry) }.is_ok()) {
            self.overflow.pop_front();
        }
        let count = submission.len() as u32;
        drop(submission);

        let wait = !timeout.is_zero() && self.overflow.is_empty();
        let timespec = Timespec::from(timeout);
        let mut args = SubmitArgs::new();
        if wait && timeout < Duration::MAX {
            args = args.timespec(&timespec);
        }
        // SAFETY: `SubmitArgs` is the argument that `EXT_ARG` announces, and outlives the call.
        let outcome = unsafe {
            self.ring.submitter().enter(count, wait.into(), self.enter_flags.bits(), Some(&args))
        };
        // All of these mean: reap what is there, and call again.
        let passing = [Errno::TIME, Errno::INTR, Errno::BUSY, Errno::AGAIN];
        if let Err(error) = outcome
            && !Errno::from_io_error(&error).is_some_and(|errno| passing.contains(&errno))
        {
            panic!("io_uring failed: {error}");
        }
    }

    fn cancel(&mut self, flight: &mut Flight, user_data: u64) {
        if *flight == Flight::Pending {
            *flight = Flight::Cancelling;
            let entry = opcode::AsyncCancel::new(user_data).build();
            // SAFETY: it points to nothing.
            unsafe { self.push(entry.user_data(Operation::Cancel.on(0))) };
        }
    }
}

impl Uring {
    pub fn new(bell: Arc<Bell>) -> io::Result<Self> {
        let queue = Queue::new()?;
        Ok(Self {
            buffers: Buffers::register(&queue.ring)?,
            queue,
            states: Vec::new(),
            starved: VecDeque::new(),
            starved_after_feeding: Vec::new(),
            accepting: Vec::new(),
            bell,
            bell_armed: false,
            spare_gathers: Vec::new(),
        })
    }

    #[inline]
    fn reconcile_one(&mut self, connections: &mut Connections, slot: Slot) {
        if self.states.len() <= slot {
            self.states.resize_with(slot + 1, State::default);
        }
        let Some(connection) = connections.get(slot) else { return };
        if connection.wants_output() && self.states[slot].send == Flight::Idle {
            self.send(slot, connection);
        }
        let state = &mut self.states[slot];
        if !connection.wants_input() {
            self.queue.cancel(&mut state.receive, Operation::Receive.on(slot));
        } else if state.receive == Flight::Idle && !state.starved {
            (state.receive, state.fed) = (Flight::Pending, false);
            let entry = opcode::RecvMulti::new(Fd(connection.socket.as_raw_fd()), buffers::GROUP);
            // SAFETY: it writes only to provided buffers, which live for ever.
            unsafe { self.queue.push(entry.build().user_data(Operation::Receive.on(slot))) };
        }
        if connection.is_finished() {
            self.queue.cancel(&mut state.send, Operation::Send.on(slot));
            if state.receive == Flight::Idle && state.send == Flight::Idle {
                connections.release(slot);
            }
        }
    }

    #[inline]
    fn send(&mut self, slot: Slot, connection: &mut Connection) {
        let (socket, mut slices) = connection.next_output();
        let (state, fd) = (&mut self.states[slot], Fd(socket.as_raw_fd()));
        let (Some(first), second) = (slices.next(), slices.next()) else { return };
        let entry = if let Some(second) = second {
            let gather = state.gather.insert(self.spare_gathers.pop().unwrap_or_else(|| {
                // SAFETY: all zeroes is an empty message header.
                Box::new(Gather { header: unsafe { std::mem::zeroed() }, slices: Vec::new() })
            }));
            gather.slices.clear();
            gather.slices.extend([first, second].into_iter().chain(slices).map(|slice| {
                libc::iovec { iov_base: slice.as_ptr().cast_mut().cast(), iov_len: slice.len() }
            }));
            gather.header.msg_iov = gather.slices.as_mut_ptr();
            gather.header.msg_iovlen = gather.slices.len() as _;
            opcode::SendMsg::new(fd, &gather.header).flags(libc::MSG_NOSIGNAL as u32).build()
        } else {
            let len = first.len().min(i32::MAX as usize) as u32;
            opcode::Send::new(fd, first.as_ptr(), len).flags(libc::MSG_NOSIGNAL).build()
        };
        state.send = Flight::Pending;
        // SAFETY: output stays put until it is reported sent or the connection is released, and
        // both wait for this send's completion, as does the reuse of `gather`.
        unsafe { self.queue.push(entry.user_data(Operation::Send.on(slot))) };
    }

    fn starve(&mut self, slot: Slot) {
        self.buffers.ran_out();
        self.states[slot].starved = true;
        if self.states[slot].fed {
            self.starved_after_feeding.push(slot);
        } else {
            self.starved.push_back(slot);
        }
    }

    fn arm_starved(&mut self, connections: &mut Connections) {
        self.starved.extend(self.starved_after_feeding.drain(..));
        for _ in 0..self.buffers.receives() {
            let Some(slot) = self.starved.pop_front() else { break };
            self.states[slot].starved = false;
            self.reconcile_one(connections, slot);
        }
    }

    fn arm_listeners_and_bell(&mut self, connections: &Connections) {
        let listeners = connections.arrivals.listeners();
        self.accepting.resize(listeners.len(), false);
        for (index, listener) in listeners.iter().enumerate() {
            if connections.arrivals.is_accepting() && !self.accepting[index] {
                self.accepting[index] = true;
                let entry = opcode::AcceptMulti::new(Fd(listener.socket.as_raw_fd()));
                let entry = entry.flags(libc::SOCK_CLOEXEC).build();
                // SAFETY: it points to nothing.
                unsafe { self.queue.push(entry.user_data(Operation::Accept.on(index))) };
            }
        }
        if !std::mem::replace(&mut self.bell_armed, true) {
            let entry =
                opcode::PollAdd::new(Fd(self.bell.as_fd().as_raw_fd()), libc::POLLIN as u32);
            // SAFETY: it points to nothing.
            unsafe { self.queue.push(entry.multi(true).build().user_data(Operation::Bell.on(0))) };
        }
    }

    #[inline]
    fn complete(&mut self, connections: &mut Connections, completion: &cqueue::Entry) {
        let (index, flags) = ((completion.user_data() >> 8) as usize, completion.flags());
        let outcome = usize::try_from(completion.result())
            .map_err(|_| Errno::from_raw_os_error(-completion.result()));
        match Operation::from_repr(completion.user_data() as u8).expect("our own user data") {
            Operation::Receive => {
                match (outcome, cqueue::buffer_select(flags)) {
                    // SAFETY: each completion is handled once.
                    (Ok(len), Some(id)) => unsafe {
                        self.states[index].fed = true;
                        self.buffers
                            .consume(id, len, |input| connections.received(index, Ok(input)));
                    },
                    (Ok(_), None) => connections.received(index, Ok(&[])),
                    (Err(Errno::NOBUFS), _) => self.starve(index),
                    (Err(Errno::CANCELED), _) => {}
                    (Err(errno), _) => connections.received(index, Err(errno.into())),
                }
                if !cqueue::more(flags) {
                    self.states[index].receive = Flight::Idle;
                    connections.review(index);
                }
            }
            Operation::Send => {
                let state = &mut self.states[index];
                state.send = Flight::Idle;
                self.spare_gathers.extend(state.gather.take());
                connections.sent(index, outcome.map_err(Errno::into));
            }
            Operation::Accept => {
                self.accepting[index] = cqueue::more(flags);
                // SAFETY: the descriptor is new, and nothing else owns it.
                let socket = outcome.map(|fd| unsafe { Socket::from_raw_fd(fd as i32) });
                connections.arrivals.accepted(index, socket.map_err(Errno::into));
            }
            Operation::Bell => self.bell_armed = cqueue::more(flags),
            Operation::Cancel => {}
        }
    }
}

impl Driver for Uring {
    fn enable_napi(&self, micros: u32) -> io::Result<()> {
        let mut napi = Napi::new().set_busy_poll_timeout(micros).set_prefer_busy_poll(true);
        self.queue.ring.submitter().register_napi(&mut napi)
    }

    fn reconcile(&mut self, connections: &mut Connections) {
        self.arm_starved(connections);
        connections.for_each_changed(|connections, slot| self.reconcile_one(connections, slot));
        self.arm_listeners_and_bell(connections);
    }

    fn has_work(&self) -> bool {
        !self.queue.overflow.is_empty() || !self.starved.is_empty()
    }

    fn poll(&mut self, connections: &mut Connections, timeout: Duration) -> bool {
        self.queue.enter(timeout);
        let mut active = false;
        loop {
            let Some(completion) = self.queue.ring.completion().next() else { return active };
            self.complete(connections, &completion);
            active = true;
        }
    }
}
