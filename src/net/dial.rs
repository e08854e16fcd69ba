//! A blocking connection to another server: a primary, or the target of MIGRATE.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, Stream};

pub struct Dialled {
    pub socket: TcpStream,
    tls: Option<ClientConnection>,
}

/// `timeout` applies to each of the host's addresses, and then to each read and write.
pub fn dial(
    host: &str,
    port: u16,
    timeout: Duration,
    tls: Option<&Arc<ClientConfig>>,
) -> io::Result<Dialled> {
    let mut outcome = Err(io::Error::other("the host has no address"));
    for address in (host, port).to_socket_addrs()? {
        outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, timeout));
    }
    let mut socket = outcome?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(timeout))?;
    socket.set_write_timeout(Some(timeout))?;
    let Some(config) = tls else { return Ok(Dialled { socket, tls: None }) };

    let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
    let mut session = ClientConnection::new(config.clone(), name).map_err(io::Error::other)?;
    while session.is_handshaking() {
        session.complete_io(&mut socket)?;
    }
    Ok(Dialled { socket, tls: Some(session) })
}

impl Read for Dialled {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.tls {
            Some(session) => Stream::new(session, &mut self.socket).read(buffer),
            None => self.socket.read(buffer),
        }
    }
}

impl Write for Dialled {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.tls {
            Some(session) => Stream::new(session, &mut self.socket).write(bytes),
            None => self.socket.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        let session = self.tls.as_mut();
        session.map_or(Ok(()), |session| Stream::new(session, &mut self.socket).flush())
    }
}
