//! TLS on a connection. Once the handshake is over it only turns bytes into other bytes.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::sync::Arc;

use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore};

pub struct Session {
    tls: ClientConnection,
    /// The outcome of the latest call.
    converted: Vec<u8>,
}

impl Session {
    /// Blocks until the handshake is over. `authority` is a file with the certificates to trust.
    pub fn open(mut socket: &TcpStream, host: &str, authority: &Path) -> io::Result<Self> {
        let mut roots = RootCertStore::empty();
        for certificate in CertificateDer::pem_file_iter(authority).map_err(io::Error::other)? {
            roots.add(certificate.map_err(io::Error::other)?).map_err(io::Error::other)?;
        }
        let config = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .with_root_certificates(roots)
            .with_no_client_auth();
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        let mut tls = ClientConnection::new(Arc::new(config), name).map_err(io::Error::other)?;
        tls.set_buffer_limit(None);
        socket.set_nonblocking(false)?;
        tls.complete_io(&mut socket)?;
        socket.set_nonblocking(true)?;
        Ok(Self { tls, converted: Vec::new() })
    }

    pub fn encrypt(&mut self, plain: &[u8]) -> io::Result<&[u8]> {
        self.converted.clear();
        self.tls.writer().write_all(plain)?;
        while self.tls.wants_write() {
            self.tls.write_tls(&mut self.converted)?;
        }
        Ok(&self.converted)
    }

    pub fn decrypt(&mut self, mut records: &[u8]) -> io::Result<&[u8]> {
        self.converted.clear();
        while !records.is_empty() && self.tls.read_tls(&mut records)? > 0 {
            self.tls.process_new_packets().map_err(io::Error::other)?;
            match self.tls.reader().read_to_end(&mut self.converted) {
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
                _ => {}
            }
        }
        Ok(&self.converted)
    }
}
