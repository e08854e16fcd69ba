//! The settings of TLS.

use std::path::PathBuf;

use smart_default::SmartDefault;

use super::format::{Format, INT_MAX, integer, one_of, optional_path, verbatim, yes_no};
use super::setting::Setting;

/// The settings whose names start with `tls-`.
#[derive(Clone, Debug, PartialEq, SmartDefault)]
pub struct Tls {
    /// Zero turns TLS off for clients.
    pub port: u16,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    pub client_cert_file: Option<PathBuf>,
    pub client_key_file: Option<PathBuf>,
    pub ca_cert_file: Option<PathBuf>,
    pub ca_cert_dir: Option<PathBuf>,
    pub auth_clients: ClientCertificates,
    pub replication: bool,
    pub protocols: Vec<u8>,
    pub ciphersuites: Vec<u8>,
    pub prefer_server_ciphers: bool,
    #[default(true)]
    pub session_caching: bool,
    #[default(20 * 1024)]
    pub session_cache_size: usize,
    /// How often CONFIG SET has named one of these. Setting a path to what it was already is how
    /// a renewed certificate is loaded.
    pub edits: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ClientCertificates {
    #[default]
    Required,
    Optional,
    Ignored,
}

fn no_password() -> Format<()> {
    let refusal = "encrypted keys are not supported; decrypt the key with 'openssl pkey'";
    Format::new("\"\"", |text, _| text.is_empty().then_some(()).ok_or(refusal.into()), |_| "")
}

pub(super) fn settings() -> Vec<Setting> {
    let file = |name, field| Setting::new(name, field, optional_path());
    let client_certificates = one_of(&[
        ("no", ClientCertificates::Ignored),
        ("yes", ClientCertificates::Required),
        ("optional", ClientCertificates::Optional),
    ]);
    let password =
        |name| Setting::without_effect(name, (), no_password()).help("Keys must not be encrypted.");
    vec![
        Setting::new("tls-port", |c| &mut c.tls.port, integer(0, 65_535))
            .immutable()
            .help("TCP port for TLS, on the `bind` addresses. 0 for none."),
        file("tls-cert-file", |c| &mut c.tls.cert_file).help("The server's certificates, as PEM."),
        file("tls-key-file", |c| &mut c.tls.key_file).help("The server's private key, as PEM."),
        file("tls-client-cert-file", |c| &mut c.tls.client_cert_file)
            .help("The certificates shown to other servers. Empty for `tls-cert-file`."),
        file("tls-client-key-file", |c| &mut c.tls.client_key_file)
            .help("The private key of `tls-client-cert-file`."),
        file("tls-ca-cert-file", |c| &mut c.tls.ca_cert_file)
            .help("The authorities that vouch for clients and other servers, as PEM."),
        file("tls-ca-cert-dir", |c| &mut c.tls.ca_cert_dir).help("A directory of more such files."),
        Setting::new("tls-auth-clients", |c| &mut c.tls.auth_clients, client_certificates)
            .help("Whether clients must show a certificate."),
        Setting::new("tls-replication", |c| &mut c.tls.replication, yes_no())
            .help("Use TLS to reach a primary, and for MIGRATE."),
        Setting::new("tls-protocols", |c| &mut c.tls.protocols, verbatim("VERSIONS"))
            .help("`TLSv1.2`, `TLSv1.3`, or both in one quoted value. Empty for both."),
        Setting::new("tls-ciphersuites", |c| &mut c.tls.ciphersuites, verbatim("LIST"))
            .help("The cipher suites of TLS 1.3 to allow, joined by colons. Empty for all."),
        Setting::new("tls-prefer-server-ciphers", |c| &mut c.tls.prefer_server_ciphers, yes_no())
            .help("Choose the cipher suite by the server's order, not the client's."),
        Setting::new("tls-session-caching", |c| &mut c.tls.session_caching, yes_no())
            .help("Let clients resume sessions."),
        Setting::new(
            "tls-session-cache-size",
            |c| &mut c.tls.session_cache_size,
            integer(0, 1 << 20),
        )
        .help("Most sessions kept for resuming, up to 1048576. 0 for the default."),
        Setting::without_effect("tls-session-cache-timeout", 300, integer(0, INT_MAX))
            .help("A session is kept until newer ones displace it."),
        Setting::without_effect("tls-ciphers", Vec::new(), verbatim("LIST"))
            .help("TLS 1.2 offers only ECDHE with AES-GCM or ChaCha20-Poly1305."),
        Setting::without_effect("tls-dh-params-file", None, optional_path())
            .help("Finite-field Diffie-Hellman is not offered."),
        Setting::without_effect("tls-cluster", false, yes_no()).help("There is no cluster bus."),
        password("tls-key-file-pass"),
        password("tls-client-key-file-pass"),
    ]
}
