//! Mutual TLS with a plugin. Each side trusts exactly the one certificate that the other handed over at launch.

use std::sync::{Arc, LazyLock};

use rcgen::{CertificateParams, CertifiedKey, KeyPair};
use rustls::client::Resumption;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{
    WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, SignatureScheme};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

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

/// Plugins flag their certificate as an authority's, which the usual verifier refuses in a server.
#[derive(Debug)]
struct Pinned {
    certificate: CertificateDer<'static>,
    algorithms: WebPkiSupportedAlgorithms,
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
        let is_pinned = *presented == self.certificate;
        is_pinned.then(ServerCertVerified::assertion).ok_or(CertificateError::UnknownIssuer.into())
    }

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
}

/// Without TLS, any local process that reaches a plugin's socket can use the plugin.
pub fn is_wanted() -> bool {
    std::env::var_os("TF_DISABLE_PLUGIN_TLS").is_none_or(|text| text.is_empty())
}
