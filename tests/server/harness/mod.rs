//! Starts servers for a test, and stops them when it ends.

mod authority;
mod bytes;
mod client;
mod data;
mod procfs;
mod seccomp;
mod state;
mod writes;

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

pub use authority::Authority;
pub use bytes::{bulk, noise, resp};
pub use client::Client;
pub use data::{Data, files_under};
pub use seccomp::with_calls_failing;
pub use state::{assert_holds, state};
use tempfile::TempDir;
pub use writes::{WRITES, commands, run_all};

/// Long enough that only a fault, never a busy machine, runs into it.
pub const PATIENCE: Duration = Duration::from_secs(30);

pub const SETUPS: [[&str; 4]; 4] = [
    ["--io-backend", "uring", "--net-cores", "0"],
    ["--io-backend", "uring", "--net-cores", "2"],
    ["--io-backend", "epoll", "--net-cores", "0"],
    ["--io-backend", "epoll", "--net-cores", "2"],
];

/// Runs `test` against a fresh server in each setup.
pub fn each_setup(test: impl Fn(&mut Server)) {
    each_setup_with(&[], test);
}

pub fn each_setup_with(flags: &[&str], test: impl Fn(&mut Server)) {
    for setup in SETUPS {
        println!("with {}", setup.join(" "));
        let mut server = Server::start(&[&setup, flags].concat());
        test(&mut server);
        assert!(!server.log().contains("panicked"));
    }
}

/// Runs a script of commands and their replies, on one connection, in each setup.
pub fn check(script: &[(&str, &str)]) {
    each_setup(|server| server.connect().check(script));
}

/// Waits until `condition` holds.
#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "the condition never held");
        std::thread::sleep(Duration::from_millis(2));
    }
}

pub fn free_port() -> u16 {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port()
}

pub struct Server {
    pub process: Child,
    pub port: u16,
    /// The server's working directory, which also holds its log.
    pub dir: TempDir,
}

impl Server {
    pub fn start(flags: &[&str]) -> Self {
        Self::start_with(|command| _ = command.args(flags))
    }

    /// Starts from a configuration file, which has to come before the flags.
    pub fn start_from(file: &str) -> Self {
        let wrapper = ["sh", "-c", r#"exec "$0" "$FILE" "$@""#];
        Self::start_under(&wrapper, |command| _ = command.env("FILE", file))
    }

    /// `prepare` may add to the command line, or change how the process is started.
    pub fn start_with(prepare: impl Fn(&mut Command)) -> Self {
        Self::start_under(&[], prepare)
    }

    /// `wrapper` is a command that replaces itself with the command line that follows it.
    pub fn start_under(wrapper: &[&str], prepare: impl Fn(&mut Command)) -> Self {
        loop {
            let mut server = Self::spawn_under(wrapper, &prepare);
            let ready = |server: &Self| server.log().contains("Ready to accept connections");
            eventually(|| ready(&server) || server.process.try_wait().unwrap().is_some());
            if ready(&server) {
                return server;
            }
            // Another test can take the port between its choice and its use.
            assert!(server.log().contains("Address already in use"), "the server did not start");
        }
    }

    /// Starts the process and does not wait for it.
    pub fn spawn(prepare: impl Fn(&mut Command)) -> Self {
        Self::spawn_under(&[], prepare)
    }

    fn spawn_under(wrapper: &[&str], prepare: impl Fn(&mut Command)) -> Self {
        let port = free_port();
        let dir = TempDir::new().unwrap();
        let log = File::create(dir.path().join("log")).unwrap();
        let words = [wrapper, &[env!("CARGO_BIN_EXE_ringkv")]].concat();
        let mut command = Command::new(words[0]);
        command.args(&words[1..]);
        command.args(["--port", &port.to_string(), "--bind", "127.0.0.1", "--save", ""]);
        command.current_dir(dir.path()).stdout(log.try_clone().unwrap()).stderr(log);
        prepare(&mut command);
        Self { process: command.spawn().unwrap(), port, dir }
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.dir.path().join("log")).unwrap()).into_owned()
    }

    pub fn connect(&self) -> Client {
        Client::new(TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).unwrap().into())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if std::thread::panicking() {
            println!("server log:\n{}", self.log());
        }
    }
}
