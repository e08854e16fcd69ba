//! A certificate authority for one test, and TLS connections that trust it.

use std::io;
use std::process::Command;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use ringkv::config::Tls;
use ringkv::net::{Dialled, Identities, dial};
use tempfile::TempDir;

/// Its directory holds `ca.pem`, and `cert.pem` and `key.pem` for any server or client.
pub struct Authority(TempDir);

impl Authority {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let params = CertificateParams::new(["ringkv.test".to_owned()]).unwrap();
        let certificate = params.signed_by(&key, &issuer).unwrap();

        let authority = Self(TempDir::new().unwrap());
        for (name, pem) in
            [("ca", issuer.pem()), ("cert", certificate.pem()), ("key", key.serialize_pem())]
        {
            std::fs::write(authority.file(name), pem).unwrap();
        }
        authority
    }

    pub fn file(&self, name: &str) -> String {
        format!("{}/{name}.pem", self.0.path().display())
    }

    /// Has a server take TLS connections on a port of its own.
    pub fn equip(&self, command: &mut Command) {
        command.args(["--tls-port", &super::free_port().to_string()]);
        for (setting, name) in [("cert", "cert"), ("key", "key"), ("ca-cert", "ca")] {
            command.args([format!("--tls-{setting}-file"), self.file(name)]);
        }
    }

    /// Connects as a client that trusts this authority, and is vouched for by `issuer`.
    pub fn dial(&self, port: u16, issuer: &Self) -> io::Result<Dialled> {
        let settings = Tls {
            replication: true,
            ca_cert_file: Some(self.file("ca").into()),
            cert_file: Some(issuer.file("cert").into()),
            key_file: Some(issuer.file("key").into()),
            ..Tls::default()
        };
        let config = Identities::load(&settings).unwrap().client;
        dial("127.0.0.1", port, super::PATIENCE, config.as_ref())
    }
}

impl super::Server {
    pub fn tls_port(&self) -> u16 {
        let log = self.log();
        let before = log.split_once(" (TLS)").expect("a TLS address").0;
        before.rsplit_once(':').unwrap().1.parse().unwrap()
    }
}
