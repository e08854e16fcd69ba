//! Reads the certificates and keys that the settings name, and says whom to trust.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::{
    NoServerSessionStorage, ParsedCertificate, ServerSessionMemoryCache, WebPkiClientVerifier,
};
use rustls::version::{TLS12, TLS13};
use rustls::{
    ClientConfig, DigitallySignedStruct, RootCertStore, ServerConfig, SignatureScheme,
    SupportedProtocolVersion,
};

use crate::config::{ClientCertificates, Tls};

#[derive(Debug, thiserror::Error)]
#[error("{setting}: {reason}")]
pub struct IdentityError {
    pub setting: &'static str,
    pub reason: String,
}

type Result<T> = std::result::Result<T, IdentityError>;

fn blame<E: Display>(setting: &'static str) -> impl Fn(E) -> IdentityError {
    move |reason| IdentityError { setting, reason: reason.to_string() }
}

#[derive(Clone, Default)]
pub struct Identities {
    /// There is one if there is a TLS port.
    pub server: Option<Arc<ServerConfig>>,
    /// There is one if other servers are reached over TLS.
    pub client: Option<Arc<ClientConfig>>,
}

impl Identities {
    pub fn load(settings: &Tls) -> Result<Self> {
        Ok(Self {
            server: (settings.port != 0).then(|| as_server(settings).map(Arc::new)).transpose()?,
            client: settings.replication.then(|| as_client(settings).map(Arc::new)).transpose()?,
        })
    }
}

fn as_server(settings: &Tls) -> Result<ServerConfig> {
    let provider = provider(settings)?;
    let verifier = if settings.auth_clients == ClientCertificates::Ignored {
        WebPkiClientVerifier::no_client_auth()
    } else {
        let authorities = Arc::new(authorities(settings)?);
        let mut builder =
            WebPkiClientVerifier::builder_with_provider(authorities, provider.clone());
        if settings.auth_clients == ClientCertificates::Optional {
            builder = builder.allow_unauthenticated();
        }
        builder.build().map_err(blame("tls-ca-cert-file"))?
    };
    let (chain, key) = own_identity(settings)?;
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_protocol_versions(&versions(settings)?)
        .map_err(blame("tls-protocols"))?
        .with_client_cert_verifier(verifier)
        .with_single_cert(chain, key)
        .map_err(blame("tls-cert-file"))?;
    config.ignore_client_order = settings.prefer_server_ciphers;
    config.session_storage = match settings.session_cache_size {
        _ if !settings.session_caching => Arc::new(NoServerSessionStorage {}),
        0 => ServerSessionMemoryCache::new(Tls::default().session_cache_size),
        size => ServerSessionMemoryCache::new(size),
    };
    Ok(config)
}

fn as_client(settings: &Tls) -> Result<ClientConfig> {
    let provider = provider(settings)?;
    let (authorities, algorithms) =
        (authorities(settings)?, provider.signature_verification_algorithms);
    let (chain, key) = match settings.client_cert_file {
        Some(_) => (
            read("tls-client-cert-file", &settings.client_cert_file, certificates)?,
            read("tls-client-key-file", &settings.client_key_file, private_key)?,
        ),
        None => own_identity(settings)?,
    };
    ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(&versions(settings)?)
        .map_err(blame("tls-protocols"))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(AnyName { authorities, algorithms }))
        .with_client_auth_cert(chain, key)
        .map_err(blame("tls-client-cert-file"))
}

type Chain = Vec<CertificateDer<'static>>;
type Reading<T> = std::result::Result<T, String>;

fn own_identity(settings: &Tls) -> Result<(Chain, PrivateKeyDer<'static>)> {
    Ok((
        read("tls-cert-file", &settings.cert_file, certificates)?,
        read("tls-key-file", &settings.key_file, private_key)?,
    ))
}

fn read<T>(
    setting: &'static str,
    path: &Option<PathBuf>,
    reader: fn(&Path) -> Reading<T>,
) -> Result<T> {
    let path = path.as_deref().ok_or("TLS needs it, and it is not set").map_err(blame(setting))?;
    reader(path).map_err(|reason| blame(setting)(format!("{}: {reason}", path.display())))
}

fn certificates(file: &Path) -> Reading<Chain> {
    let chain = CertificateDer::pem_file_iter(file).and_then(Iterator::collect);
    let chain: Chain = chain.map_err(|error| error.to_string())?;
    if chain.is_empty() { Err("it holds no PEM certificate".into()) } else { Ok(chain) }
}

/// Such a directory usually holds other files too.
fn certificates_in(directory: &Path) -> Reading<Chain> {
    let files = directory.read_dir().map_err(|error| error.to_string())?.flatten();
    Ok(files.filter_map(|file| certificates(&file.path()).ok()).flatten().collect())
}

fn private_key(file: &Path) -> Reading<PrivateKeyDer<'static>> {
    PrivateKeyDer::from_pem_file(file)
        .map_err(|error| format!("cannot read an unencrypted PEM key: {error}"))
}

fn authorities(settings: &Tls) -> Result<RootCertStore> {
    let mut store = RootCertStore::empty();
    if settings.ca_cert_dir.is_some() {
        let found = read("tls-ca-cert-dir", &settings.ca_cert_dir, certificates_in)?;
        store.add_parsable_certificates(found);
    }
    if settings.ca_cert_file.is_some() || store.is_empty() {
        for certificate in read("tls-ca-cert-file", &settings.ca_cert_file, certificates)? {
            store.add(certificate).map_err(blame("tls-ca-cert-file"))?;
        }
    }
    Ok(store)
}

fn versions(settings: &Tls) -> Result<Vec<&'static SupportedProtocolVersion>> {
    let text = String::from_utf8_lossy(&settings.protocols).to_ascii_lowercase();
    let mut versions = Vec::new();
    for name in text.split_ascii_whitespace() {
        match name {
            "tlsv1.2" => versions.push(&TLS12),
            "tlsv1.3" => versions.push(&TLS13),
            // Allowing a version that is never offered does no harm.
            "tlsv1" | "tlsv1.1" => {}
            _ => return Err(blame("tls-protocols")("the versions are TLSv1.2 and TLSv1.3")),
        }
    }
    Ok(if text.trim().is_empty() { rustls::ALL_VERSIONS.to_vec() } else { versions })
}

fn provider(settings: &Tls) -> Result<Arc<CryptoProvider>> {
    let mut provider = aws_lc_rs::default_provider();
    let allowed = String::from_utf8_lossy(&settings.ciphersuites).replace("TLS_", "TLS13_");
    if !allowed.is_empty() {
        provider.cipher_suites.retain(|suite| {
            suite.tls13().is_none()
                || allowed.split(':').any(|name| suite.suite().as_str() == Some(name))
        });
    }
    if provider.cipher_suites.iter().all(|suite| suite.tls13().is_none()) {
        return Err(blame("tls-ciphersuites")("it names no suite that is supported"));
    }
    Ok(Arc::new(provider))
}

/// Trusts a server that an authority vouches for, whatever name its certificate bears. That is what
/// Redis does, and Sentinel tells a replica only its primary's address.
#[derive(Debug)]
struct AnyName {
    authorities: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

type Verdict<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        let (parsed, algorithms) = (ParsedCertificate::try_from(certificate)?, self.algorithms.all);
        verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &self.authorities,
            intermediates,
            now,
            algorithms,
        )
        .map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
