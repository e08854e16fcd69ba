//! Listening sockets. Accepted sockets inherit their TCP options, which saves a few system calls
//! on every connection.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::net::{Shutdown, SocketAddr};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::io::Errno;
use socket2::{Domain, SockAddr, Socket, TcpKeepalive, Type};

use crate::config::Config;

/// A killed server's io_uring holds its addresses for some milliseconds after the process is gone.
const BIND_ATTEMPTS: u32 = 50;
const BIND_PAUSE: Duration = Duration::from_millis(10);

#[derive(Debug, thiserror::Error)]
pub enum ListenError {
    #[error("cannot listen on {0}: {1}")]
    Failed(String, io::Error),
    #[error("nowhere to listen: set a port and a bind address, or a unixsocket")]
    Nowhere,
}

pub struct Listener {
    pub(super) socket: Socket,
    pub(super) secure: bool,
    address: Address,
}

enum Address {
    Tcp(SocketAddr),
    Unix(PathBuf),
}

impl std::fmt::Display for Listener {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.address {
            Address::Tcp(address) if self.secure => write!(formatter, "{address} (TLS)"),
            Address::Tcp(address) => address.fmt(formatter),
            Address::Unix(path) => path.display().fmt(formatter),
        }
    }
}

impl Listener {
    /// Opens every socket that the configuration asks for.
    pub fn open_all(config: &Config) -> Result<Vec<Self>, ListenError> {
        let mut listeners = Vec::new();
        for (port, secure) in [(config.port, false), (config.tls.port, true)] {
            let opened = Self::open_port(config, port)?;
            listeners.extend(opened.into_iter().map(|listener| Self { secure, ..listener }));
        }
        if let Some(path) = &config.unixsocket {
            let failed = |error| ListenError::Failed(path.display().to_string(), error);
            listeners
                .push(Self::unix(path, backlog(config), config.unixsocketperm).map_err(failed)?);
        }
        if listeners.is_empty() { Err(ListenError::Nowhere) } else { Ok(listeners) }
    }

    /// Opens `port`, unless it is zero, on each `bind` address.
    pub fn open_port(config: &Config, port: u16) -> Result<Vec<Self>, ListenError> {
        let mut listeners = Vec::new();
        for bind in config.bind.iter().filter(|_| port != 0) {
            let address = SocketAddr::new(bind.ip, port);
            match Self::tcp(address, backlog(config), config.tcp_keepalive) {
                Ok(listener) => listeners.push(listener),
                Err(error) if bind.optional && is_unavailable(&error) => {}
                Err(error) => return Err(ListenError::Failed(address.to_string(), error)),
            }
        }
        Ok(listeners)
    }

    pub fn into_socket(self) -> Socket {
        self.socket
    }

    fn tcp(address: SocketAddr, backlog: i32, keepalive_seconds: u32) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        socket.set_reuse_address(true)?;
        socket.set_tcp_nodelay(true)?;
        if address.is_ipv6() {
            socket.set_only_v6(true)?;
        }
        bind_patiently(|| socket.bind(&address.into()))?;
        let listener = Self { socket, secure: false, address: Address::Tcp(address) };
        listener.set_keepalive(keepalive_seconds)?;
        listener.socket.listen(backlog)?;
        Ok(listener)
    }

    fn unix(path: &Path, backlog: i32, mode: u32) -> io::Result<Self> {
        let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
        let address = SockAddr::unix(path)?;
        bind_patiently(|| {
            let is_socket = fs::metadata(path).is_ok_and(|file| file.file_type().is_socket());
            if is_socket && is_abandoned(&address)? {
                fs::remove_file(path)?;
            }
            socket.bind(&address)
        })?;
        if mode != 0 {
            fs::set_permissions(path, Permissions::from_mode(mode))?;
        }
        socket.listen(backlog)?;
        Ok(Self { socket, secure: false, address: Address::Unix(std::path::absolute(path)?) })
    }

    /// Applies to connections accepted from now on. A dead peer is dropped after twice this time.
    pub(super) fn set_keepalive(&self, seconds: u32) -> io::Result<()> {
        const KERNEL_MAX_SECONDS: u32 = 32_767;
        match self.address {
            Address::Unix(_) => Ok(()),
            Address::Tcp(_) if seconds == 0 => self.socket.set_keepalive(false),
            Address::Tcp(_) => {
                let idle = Duration::from_secs(seconds.min(KERNEL_MAX_SECONDS).into());
                let interval = (idle / 3).max(Duration::from_secs(1));
                let probes = TcpKeepalive::new().with_time(idle).with_interval(interval);
                self.socket.set_tcp_keepalive(&probes.with_retries(3))
            }
        }
    }

    /// Frees the address at once, even though a pending accept still refers to the socket.
    pub(super) fn shut_down(&self) {
        // The process is about to exit, so there is nothing to do about a failure.
        let _ = self.socket.shutdown(Shutdown::Both);
        if let Address::Unix(path) = &self.address {
            let _ = fs::remove_file(path);
        }
    }
}

fn backlog(config: &Config) -> i32 {
    i32::try_from(config.tcp_backlog).unwrap_or(i32::MAX)
}

fn bind_patiently(bind: impl Fn() -> io::Result<()>) -> io::Result<()> {
    for _ in 1..BIND_ATTEMPTS {
        match bind() {
            Err(error) if error.kind() == ErrorKind::AddrInUse => std::thread::sleep(BIND_PAUSE),
            outcome => return outcome,
        }
    }
    bind()
}

/// Whether nobody listens on a Unix socket. A listener that is busy, or closed to us, still counts.
fn is_abandoned(address: &SockAddr) -> io::Result<bool> {
    let probe = Socket::new(Domain::UNIX, Type::STREAM.nonblocking(), None)?;
    Ok(probe.connect(address).is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused))
}

/// Whether the machine lacks the address or its whole family.
fn is_unavailable(error: &io::Error) -> bool {
    matches!(
        Errno::from_io_error(error),
        Some(Errno::ADDRNOTAVAIL | Errno::AFNOSUPPORT | Errno::PROTONOSUPPORT)
    )
}
