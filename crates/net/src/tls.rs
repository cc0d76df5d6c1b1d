//! Whom to trust, and how to prove who we are. Protocols other than HTTP use this too.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, InconsistentKeys, RootCertStore,
    SignatureScheme,
};

use crate::{Error, Result, Secret};

#[derive(Clone, Debug, Default)]
pub struct Tls {
    pub roots: Roots,
    pub identity: Option<Identity>,
    pub verify: Verify,
    /// The name that the certificate must have, where it is not the host's.
    pub server_name: Option<String>,
}

/// Certificates are given as PEM text.
#[derive(Clone, Debug, Default)]
pub enum Roots {
    /// The system's, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`.
    #[default]
    System,
    SystemAnd(String),
    Only(String),
}

/// A client certificate with its chain, and its key, as PEM text.
#[derive(Clone, Debug, PartialEq)]
pub struct Identity {
    pub certificate: String,
    pub key: Secret,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Verify {
    #[default]
    Full,
    /// The issuer, but not the name.
    Issuer,
    Nothing,
}

impl Tls {
    pub fn config(&self) -> Result<ClientConfig> {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let given = match &self.roots {
            Roots::System => Vec::new(),
            Roots::SystemAnd(pem) | Roots::Only(pem) => certificates(pem, "CA certificate")?,
        };
        let name = self.server_name.clone().map(ServerName::try_from).transpose();
        let verifier = Verifier {
            given,
            uses_system: !matches!(self.roots, Roots::Only(_)),
            trusted: OnceLock::new(),
            verify: self.verify,
            name: name.map_err(|_| Error::Invalid("the TLS server name is not valid".into()))?,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(|error| Error::Invalid(error.to_string()))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        Ok(match &self.identity {
            None => builder.with_no_client_auth(),
            Some(identity) => {
                let key = SingleCertAndKey::from(identity.load(&provider)?);
                builder.with_client_cert_resolver(Arc::new(key))
            }
        })
    }
}

impl Identity {
    fn load(&self, provider: &CryptoProvider) -> Result<CertifiedKey> {
        let key = PrivateKeyDer::from_pem_slice(without_mark(self.key.expose())).ok();
        let key = key.and_then(|key| provider.key_provider.load_private_key(key).ok());
        let key = key.ok_or_else(|| {
            Error::Invalid("the client key is not an unencrypted private key in PEM form".into())
        })?;
        let pair = CertifiedKey::new(certificates(&self.certificate, "client certificate")?, key);
        // Other failures mean a certificate that only the server needs to understand.
        if pair.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
            return Err(Error::Invalid("the client key does not belong to the certificate".into()));
        }
        Ok(pair)
    }
}

fn without_mark(pem: &str) -> &[u8] {
    pem.trim_start_matches('\u{feff}').as_bytes()
}

fn certificates(pem: &str, what: &str) -> Result<Vec<CertificateDer<'static>>> {
    let all: Option<Vec<_>> =
        CertificateDer::pem_slice_iter(without_mark(pem)).map(|item| item.ok()).collect();
    all.filter(|all| !all.is_empty())
        .ok_or_else(|| Error::Invalid(format!("the {what} is not a certificate in PEM form")))
}

fn system_roots() -> &'static [CertificateDer<'static>] {
    static ROOTS: OnceLock<Vec<CertificateDer<'static>>> = OnceLock::new();
    ROOTS.get_or_init(|| {
        let mut roots = rustls_native_certs::load_native_certs().certs;
        // For the peers, SSL_CERT_FILE replaces the system's bundle but not its folder.
        if std::env::var_os("SSL_CERT_FILE").is_some() && std::env::var_os("SSL_CERT_DIR").is_none()
        {
            let folder = Path::new("/etc/ssl/certs");
            roots.extend(rustls_native_certs::load_certs_from_paths(None, Some(folder)).certs);
        }
        roots
    })
}

#[derive(Debug)]
struct Verifier {
    given: Vec<CertificateDer<'static>>,
    uses_system: bool,
    /// Filled at the first handshake, because reading the system's roots takes milliseconds.
    trusted: OnceLock<RootCertStore>,
    verify: Verify,
    name: Option<ServerName<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn roots(&self) -> impl Iterator<Item = &CertificateDer<'static>> {
        self.given.iter().chain(if self.uses_system { system_roots() } else { &[] })
    }

    /// `openssl req -x509` flags a self-signed certificate as an authority's, which is refused in a
    /// server after its dates have passed the check. The peers accept it if it is itself a root.
    fn excuse(&self, presented: &CertificateDer, error: rustls::Error) -> Checked<()> {
        match &error {
            rustls::Error::InvalidCertificate(CertificateError::Other(other))
                if matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity)) =>
            {
                let is_root = self.roots().any(|root| root.as_ref() == presented.as_ref());
                is_root.then_some(()).ok_or(CertificateError::UnknownIssuer.into())
            }
            _ => Err(error),
        }
    }
}

type Checked<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        chain: &[CertificateDer],
        host: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Checked<ServerCertVerified> {
        if self.verify == Verify::Nothing {
            return Ok(ServerCertVerified::assertion());
        }
        let trusted = self.trusted.get_or_init(|| {
            let mut store = RootCertStore::empty();
            store.add_parsable_certificates(self.roots().cloned());
            store
        });
        let parsed = ParsedCertificate::try_from(presented)?;
        verify_server_cert_signed_by_trust_anchor(
            &parsed,
            trusted,
            chain,
            now,
            self.algorithms.all,
        )
        .or_else(|error| self.excuse(presented, error))?;
        if self.verify == Verify::Full {
            verify_server_name(&parsed, self.name.as_ref().unwrap_or(host))?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        signer: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        match self.verify {
            Verify::Nothing => Ok(HandshakeSignatureValid::assertion()),
            _ => crypto::verify_tls12_signature(message, signer, signed, &self.algorithms),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        signer: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        match self.verify {
            Verify::Nothing => Ok(HandshakeSignatureValid::assertion()),
            _ => crypto::verify_tls13_signature(message, signer, signed, &self.algorithms),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
