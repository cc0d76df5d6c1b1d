//! Mutual TLS with a plugin. Each side trusts exactly the one certificate that the other handed over at launch.

use std::sync::{Arc, LazyLock};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use rcgen::{CertificateParams, CertifiedKey, KeyPair};
use rustls::client::Resumption;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{
    WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, ServerName, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, DistinguishedName, ServerConfig,
    SignatureScheme,
};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::client::TlsStream;
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::error::AnyError;

const HOST: &str = "localhost";

/// One key serves every plugin of a run, and never leaves memory.
fn credentials() -> Result<&'static CertifiedKey<KeyPair>, AnyError> {
    static CREDENTIALS: LazyLock<Result<CertifiedKey<KeyPair>, rcgen::Error>> =
        LazyLock::new(|| {
            // Go checks this curve's signatures in assembly, and the larger ones' ten times slower.
            let signing_key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
            let cert = CertificateParams::new([HOST.to_owned()])?.self_signed(&signing_key)?;
            Ok(CertifiedKey { cert, signing_key })
        });
    Ok(CREDENTIALS.as_ref()?)
}

pub fn client_certificate_pem() -> Result<String, AnyError> {
    Ok(credentials()?.cert.pem())
}

pub async fn connect<S: AsyncRead + AsyncWrite + Unpin>(
    stream: S,
    server: Vec<u8>,
) -> Result<TlsStream<S>, AnyError> {
    let (ours, crypto) = (credentials()?, aws_lc_rs::default_provider());
    let verifier =
        Pinned { certificate: server.into(), algorithms: crypto.signature_verification_algorithms };
    let key = PrivatePkcs8KeyDer::from(ours.signing_key.serialize_der());
    let mut config = ClientConfig::builder_with_provider(Arc::new(crypto))
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_client_auth_cert(vec![ours.cert.der().clone()], key.into())?;
    config.alpn_protocols = vec![b"h2".to_vec()];
    config.resumption = Resumption::disabled();
    Ok(TlsConnector::from(Arc::new(config)).connect(ServerName::try_from(HOST)?, stream).await?)
}

/// As a plugin's handshake carries it.
pub fn certificate_base64() -> Result<String, AnyError> {
    Ok(STANDARD_NO_PAD.encode(credentials()?.cert.der()))
}

/// The plugin's side, which admits only the host with this certificate.
pub fn acceptor(host_pem: &str) -> Result<TlsAcceptor, AnyError> {
    let (ours, crypto) = (credentials()?, aws_lc_rs::default_provider());
    let certificate = CertificateDer::from_pem_slice(host_pem.as_bytes())?;
    let verifier = Pinned { certificate, algorithms: crypto.signature_verification_algorithms };
    let key = PrivatePkcs8KeyDer::from(ours.signing_key.serialize_der());
    let mut config = ServerConfig::builder_with_provider(Arc::new(crypto))
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(Arc::new(verifier))
        .with_single_cert(vec![ours.cert.der().clone()], key.into())?;
    config.alpn_protocols = vec![b"h2".to_vec()];
    config.send_tls13_tickets = 0;
    Ok(TlsAcceptor::from(Arc::new(config)))
}

/// Plugins and hosts flag their certificate as an authority's, which the usual verifiers refuse in a peer.
#[derive(Debug)]
struct Pinned {
    certificate: CertificateDer<'static>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Pinned {
    fn check(&self, presented: &CertificateDer) -> Result<(), rustls::Error> {
        (*presented == self.certificate).then_some(()).ok_or(CertificateError::UnknownIssuer.into())
    }
}

/// The methods that both of rustls's verifier traits have.
macro_rules! check_signatures {
    () => {
        fn verify_tls12_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, rustls::Error> {
            verify_tls12_signature(message, certificate, signature, &self.algorithms)
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, rustls::Error> {
            verify_tls13_signature(message, certificate, signature, &self.algorithms)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            self.algorithms.supported_schemes()
        }
    };
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        self.check(presented).map(|()| ServerCertVerified::assertion())
    }

    check_signatures!();
}

impl ClientCertVerifier for Pinned {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        presented: &CertificateDer,
        _: &[CertificateDer],
        _: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        self.check(presented).map(|()| ClientCertVerified::assertion())
    }

    check_signatures!();
}

/// Without TLS, any local process that reaches a plugin's socket can use the plugin.
pub fn is_wanted() -> bool {
    std::env::var_os("TF_DISABLE_PLUGIN_TLS").is_none_or(|text| text.is_empty())
}
