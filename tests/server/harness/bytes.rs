//! For tests that care about the very bytes on a connection, and about its end.

use std::io::{BufRead, ErrorKind, Read};
use std::time::Duration;

use super::Client;

impl Client {
    /// Reads exactly `expected`, and fails at the first byte that differs.
    #[track_caller]
    pub fn expect_bytes(&mut self, expected: &[u8]) {
        let start = |bytes: &[u8]| bytes[..bytes.len().min(200)].escape_ascii().to_string();
        let mut rest = expected;
        while !rest.is_empty() {
            let arrived = self.stream.fill_buf().unwrap();
            let count = arrived.len().min(rest.len());
            assert!(
                count > 0 && arrived[..count] == rest[..count],
                "at byte {}: expected \"{}\", got \"{}\"",
                expected.len() - rest.len(),
                start(rest),
                start(arrived)
            );
            self.stream.consume(count);
            rest = &rest[count..];
        }
    }

    /// Checks that the server closes the connection in good order, with nothing more to read.
    #[track_caller]
    pub fn expect_end(&mut self) {
        assert_eq!(self.stream.fill_buf().unwrap().escape_ascii().to_string(), "");
    }

    /// Reads until the connection ends, by a close or a reset, and returns how many bytes came.
    pub fn drain(&mut self) -> usize {
        let mut rest = Vec::new();
        if let Err(error) = self.stream.read_to_end(&mut rest) {
            assert_eq!(error.kind(), ErrorKind::ConnectionReset);
        }
        rest.len()
    }

    /// Makes dropping the client reset its connection, which also frees its port at once.
    pub fn reset_on_drop(self) -> Self {
        self.stream.get_ref().set_linger(Some(Duration::ZERO)).unwrap();
        self
    }

    pub fn store(&mut self, key: &[u8], value: &[u8]) {
        self.write(&Self::encode(&[b"set", key, value]));
        assert_eq!(self.reply(), "OK");
    }

    /// A field of INFO, or nothing if it is not there.
    pub fn info(&mut self, name: &str) -> String {
        let info = self.run("info");
        let value = info.split("\\r\\n").find_map(|line| line.strip_prefix(&format!("{name}:")));
        value.unwrap_or_default().to_owned()
    }

    #[track_caller]
    pub fn statistic(&mut self, name: &str) -> usize {
        self.info(name).parse().expect("a numeric field of INFO")
    }
}

/// `value` as a bulk string.
pub fn bulk(value: &[u8]) -> Vec<u8> {
    [format!("${}\r\n", value.len()).as_bytes(), value, b"\r\n"].concat()
}

/// Commands as a log holds them.
pub fn resp(commands: &[&str]) -> Vec<u8> {
    let encode = |command: &&str| Client::encode(&command.split(' ').collect::<Vec<_>>());
    commands.iter().flat_map(encode).collect()
}

/// Bytes of every value, in a pattern whose period is prime so that a misplaced run shows.
pub fn noise(len: usize) -> Vec<u8> {
    const PERIOD: usize = 8191;
    let mut period = [0; PERIOD];
    fastrand::Rng::with_seed(len as u64).fill(&mut period);
    let mut bytes = period.repeat(len.div_ceil(PERIOD));
    bytes.truncate(len);
    bytes
}
