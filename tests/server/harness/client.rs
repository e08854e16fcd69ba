//! A small client that shows replies as short text:
//!
//! | Reply | Text | Reply | Text |
//! |---|---|---|---|
//! | status | `OK` | array | `[1, "a"]` |
//! | error | `-ERR why` | map | `{"a": 1}` |
//! | integer | `5` | set | `~["a"]` |
//! | bulk | `"a\x00"` | push | `>["a"]` |
//! | any null | `nil` | double | `,1.5` |

use std::io::{BufRead, BufReader, Read, Write};

use ringkv::text::split_words;
use socket2::Socket;

pub struct Client {
    pub stream: BufReader<Socket>,
}

impl Client {
    pub fn new(socket: Socket) -> Self {
        socket.set_read_timeout(Some(super::PATIENCE)).unwrap();
        socket.set_write_timeout(Some(super::PATIENCE)).unwrap();
        Self { stream: BufReader::new(socket) }
    }

    pub fn encode(args: &[impl AsRef<[u8]>]) -> Vec<u8> {
        let mut request = format!("*{}\r\n", args.len()).into_bytes();
        for arg in args.iter().map(AsRef::as_ref) {
            request.extend([format!("${}\r\n", arg.len()).as_bytes(), arg, b"\r\n"].concat());
        }
        request
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.stream.get_mut().write_all(bytes).unwrap();
    }

    /// Sends a command, quoted as for `redis-cli`, and does not wait for its reply.
    pub fn send(&mut self, command: &str) {
        self.write(&Self::encode(&split_words(command.as_bytes()).unwrap()));
    }

    pub fn run(&mut self, command: &str) -> String {
        self.send(command);
        self.reply()
    }

    #[track_caller]
    pub fn check(&mut self, script: &[(&str, &str)]) {
        for (command, expected) in script {
            assert_eq!(self.run(command), *expected, "in reply to {command}");
        }
    }

    pub fn reply(&mut self) -> String {
        let mut line = Vec::new();
        self.stream.read_until(b'\n', &mut line).unwrap();
        let line = line.strip_suffix(b"\r\n").expect("the connection closed");
        let text = String::from_utf8_lossy(&line[1..]).into_owned();
        match (line[0], text.parse::<usize>()) {
            (b'+' | b':', _) => text,
            (b'-' | b',', _) => format!("{}{text}", line[0] as char),
            (b'_', _) | (b'$' | b'*', Err(_)) => "nil".to_owned(),
            (b'$' | b'=', Ok(len)) => {
                let mut body = vec![0; len + 2];
                self.stream.read_exact(&mut body).unwrap();
                format!("\"{}\"", body[..len].escape_ascii())
            }
            (b'%', Ok(len)) => {
                let pairs: Vec<_> = (0..len).map(|_| self.reply() + ": " + &self.reply()).collect();
                format!("{{{}}}", pairs.join(", "))
            }
            (marker @ (b'*' | b'~' | b'>'), Ok(len)) => {
                let elements: Vec<_> = (0..len).map(|_| self.reply()).collect();
                format!(
                    "{}[{}]",
                    (marker as char).to_string().replace('*', ""),
                    elements.join(", ")
                )
            }
            _ => panic!("not RESP: {}", line.escape_ascii()),
        }
    }
}
