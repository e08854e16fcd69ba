//! As much HTTP as a scraper needs: one GET on each connection.
//!
//! A slow or silent client holds up no other. Each has a deadline, and when there are too many the
//! oldest makes room.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

const MOST_CONNECTIONS: usize = 16;
const LONGEST_REQUEST: usize = 8 * 1024;
const DEADLINE: Duration = Duration::from_secs(10);
/// How long to leave the listeners alone when out of descriptors or memory.
const BACK_OFF: Duration = Duration::from_millis(100);

pub fn serve(listeners: &[TcpListener], mut page: impl FnMut() -> Option<Arc<str>>) -> ! {
    let mut exchanges = VecDeque::new();
    loop {
        wait(listeners, &exchanges);
        for listener in listeners {
            match Exchange::accept(listener) {
                Ok(exchange) => exchanges.push_back(exchange),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Err(_) => std::thread::sleep(BACK_OFF),
            }
        }
        exchanges.retain_mut(|exchange| {
            let outcome = exchange.advance(&mut page);
            outcome.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
                && exchange.opened.elapsed() < DEADLINE
        });
        exchanges.drain(..exchanges.len().saturating_sub(MOST_CONNECTIONS));
    }
}

/// Sleeps until a socket is ready, or the oldest exchange has run out of time.
fn wait(listeners: &[TcpListener], exchanges: &VecDeque<Exchange>) {
    let listening = listeners.iter().map(|listener| PollFd::new(listener, PollFlags::IN));
    let exchanging = exchanges.iter().map(|exchange| {
        let wanted = if exchange.unsent.is_some() { PollFlags::OUT } else { PollFlags::IN };
        PollFd::new(&exchange.stream, wanted)
    });
    let left = exchanges.front().map(|oldest| DEADLINE.saturating_sub(oldest.opened.elapsed()));
    let timeout = left.and_then(|left| Timespec::try_from(left).ok());
    // Waking for nothing, as on a signal, does no harm.
    _ = poll(&mut listening.chain(exchanging).collect::<Vec<_>>(), timeout.as_ref());
}

struct Exchange {
    stream: TcpStream,
    opened: Instant,
    request: Vec<u8>,
    /// What is left of the response, once there is one.
    unsent: Option<VecDeque<u8>>,
}

impl Exchange {
    fn accept(listener: &TcpListener) -> io::Result<Self> {
        let (stream, _) = listener.accept()?;
        stream.set_nonblocking(true)?;
        Ok(Self { stream, opened: Instant::now(), request: Vec::new(), unsent: None })
    }

    /// Goes on until the exchange is over, or would have to wait.
    fn advance(&mut self, page: &mut impl FnMut() -> Option<Arc<str>>) -> io::Result<()> {
        loop {
            match &mut self.unsent {
                Some(unsent) if unsent.is_empty() => return Ok(()),
                Some(unsent) => _ = unsent.drain(..self.stream.write(unsent.as_slices().0)?),
                None => {
                    let mut chunk = [0; LONGEST_REQUEST];
                    let count @ 1.. = self.stream.read(&mut chunk)? else { return Ok(()) };
                    self.request.extend(&chunk[..count]);
                    self.unsent = respond(&self.request, &mut *page).map(VecDeque::from);
                }
            }
        }
    }
}

/// `None` while the request is incomplete.
fn respond(request: &[u8], page: impl FnOnce() -> Option<Arc<str>>) -> Option<Vec<u8>> {
    let has = |end: &[u8]| memchr::memmem::find(request, end).is_some();
    let mut words = request.split(|byte| b" ?\r\n".contains(byte));
    let (method, path) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let (status, body): (_, Arc<str>) = match (method, path) {
        _ if request.len() > LONGEST_REQUEST => ("431 Request Header Fields Too Large", "".into()),
        _ if !has(b"\n\r\n") && !has(b"\n\n") => return None,
        (b"GET" | b"HEAD", b"/metrics") => match page() {
            Some(page) => ("200 OK", page),
            None => ("503 Service Unavailable", "The worker is busy.\n".into()),
        },
        (b"GET" | b"HEAD", _) => ("404 Not Found", "The metrics are at /metrics.\n".into()),
        _ => ("405 Method Not Allowed", "".into()),
    };
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n\
         Content-Length: {}\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n",
        body.len()
    );
    Some([head.as_str(), if method == b"HEAD" { "" } else { &body }].concat().into_bytes())
}
