//! Stands between a replica and its primary, to cut their link at a chosen byte.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;

#[derive(Default)]
struct Controls {
    /// The bytes from the primary that may still pass before a cut.
    allowance: AtomicUsize,
    /// After a cut, what the allowance starts at again.
    refill: AtomicUsize,
    cuts: AtomicUsize,
    ended: AtomicBool,
}

pub struct Relay {
    pub port: u16,
    controls: Arc<Controls>,
}

impl Relay {
    pub fn to(primary: u16) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let relay = Self { port: listener.local_addr().unwrap().port(), controls: Arc::default() };
        relay.mend();
        let controls = relay.controls.clone();
        thread::spawn(move || {
            for replica in
                listener.incoming().flatten().take_while(|_| !controls.ended.load(SeqCst))
            {
                if let Ok(primary) = TcpStream::connect((Ipv4Addr::LOCALHOST, primary)) {
                    join(replica, primary, controls.clone());
                }
            }
        });
        relay
    }

    /// Cuts the link after so many more bytes, and lets the next one through.
    pub fn cut_after(&self, bytes: usize) {
        self.controls.allowance.store(bytes, SeqCst);
    }

    /// Cuts every link after so many bytes.
    pub fn always_cut_after(&self, bytes: usize) {
        self.controls.refill.store(bytes, SeqCst);
        self.cut_after(bytes);
    }

    pub fn mend(&self) {
        self.always_cut_after(usize::MAX);
    }

    pub fn cuts(&self) -> usize {
        self.controls.cuts.load(SeqCst)
    }
}

fn join(mut replica: TcpStream, mut primary: TcpStream, controls: Arc<Controls>) {
    let (mut from, mut to) = (replica.try_clone().unwrap(), primary.try_clone().unwrap());
    thread::spawn(move || {
        let _ = std::io::copy(&mut from, &mut to);
        let _ = to.shutdown(Shutdown::Both);
    });
    thread::spawn(move || {
        let mut buffer = [0; 16 * 1024];
        while let Ok(count @ 1..) = primary.read(&mut buffer) {
            let spend =
                |left: usize| Some(left.checked_sub(count).unwrap_or(controls.refill.load(SeqCst)));
            let allowed =
                controls.allowance.fetch_update(SeqCst, SeqCst, spend).unwrap().min(count);
            if replica.write_all(&buffer[..allowed]).is_err() || allowed < count {
                controls.cuts.fetch_add(1, SeqCst);
                break;
            }
        }
        let _ = replica.shutdown(Shutdown::Both);
    });
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.controls.ended.store(true, SeqCst);
        let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
    }
}
