//! Gives the `reqsign` libraries our HTTP client, environment and cryptography.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;

use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use aws_lc_rs::{digest, hmac, rand};
use reqsign_core::crypto::CryptoProvider;
use reqsign_core::{CommandExecute, CommandOutput, Context, Env, FileRead, HttpSend, SignRequest};
use terrane_net::{Bytes, Client, Request, parse_url};

use crate::program::{self, Command};
use crate::{Environment, Error, Result};

pub(crate) fn context(environment: &Environment, client: &Client) -> Context {
    Context::new()
        .with_env(environment.clone())
        .with_file_read(environment.clone())
        .with_command_execute(environment.clone())
        .with_http_send(Transport(client.clone()))
        .with_crypto(Crypto)
}

/// Adds the headers of a signature.
pub(crate) async fn sign<S: SignRequest>(
    mut request: Request,
    signer: S,
    credential: &S::Credential,
) -> Result<Request> {
    let head = http::Request::builder().method(request.method.clone()).uri(request.url.as_str());
    let (mut head, ()) = head.body(()).map_err(reqsign_core::Error::from)?.into_parts();
    head.headers = std::mem::take(&mut request.headers);
    let context = Context::new().with_crypto(Crypto);
    signer.sign_request(&context, &mut head, Some(credential), None).await?;
    request.headers = head.headers;
    Ok(request)
}

pub(crate) fn pem_key(text: impl AsRef<[u8]>) -> Result<Vec<u8>> {
    let key = pem::parse(text).map_err(|_| Error::refused("the private key is not PEM text"))?;
    Ok(key.into_contents())
}

/// RS256, with a private key in PKCS #8 or PKCS #1 form.
pub(crate) fn sign_with_rsa(key: &[u8], message: &[u8]) -> Result<Vec<u8>> {
    let unusable = || Error::refused("the private key is not an RSA key of at least 2048 bits");
    let key = RsaKeyPair::from_pkcs8(key).or_else(|_| RsaKeyPair::from_der(key));
    let key = key.map_err(|_| unusable())?;
    let mut signature = vec![0; key.public_modulus_len()];
    key.sign(&RSA_PKCS1_SHA256, &rand::SystemRandom::new(), message, &mut signature)
        .map_err(|_| unusable())?;
    Ok(signature)
}

impl From<Error> for reqsign_core::Error {
    fn from(error: Error) -> Self {
        Self::unexpected(error.message).set_retryable(error.is_transient)
    }
}

impl Env for Environment {
    fn var(&self, name: &str) -> Option<String> {
        self.get(name)
    }

    /// No source that we use lists the variables.
    fn vars(&self) -> HashMap<String, String> {
        HashMap::new()
    }

    fn home_dir(&self) -> Option<PathBuf> {
        self.get("HOME").map(PathBuf::from)
    }
}

impl FileRead for Environment {
    async fn file_read(&self, path: &str) -> reqsign_core::Result<Vec<u8>> {
        Ok(self.read(path)?)
    }
}

impl CommandExecute for Environment {
    async fn command_execute<'a>(
        &'a self,
        program: &'a str,
        arguments: &'a [&'a str],
    ) -> reqsign_core::Result<CommandOutput> {
        let mut command = Command::new(program);
        command.args(arguments);
        let stdout = program::run(command, Some(&[])).await?;
        Ok(CommandOutput { status: 0, stdout, stderr: Vec::new() })
    }
}

struct Transport(Client);

impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Transport")
    }
}

impl HttpSend for Transport {
    async fn http_send(
        &self,
        request: http::Request<Bytes>,
    ) -> reqsign_core::Result<http::Response<Bytes>> {
        let (head, body) = request.into_parts();
        let url = parse_url(&head.uri.to_string()).map_err(Error::from)?;
        let mut request = Request::new(head.method, url).body(body).repeatable();
        request.headers = head.headers;
        let response = self.0.send(request).await.map_err(Error::from)?;
        let mut answer = http::Response::new(response.body);
        (*answer.status_mut(), *answer.headers_mut()) = (response.status, response.headers);
        Ok(answer)
    }
}

#[derive(Debug)]
struct Crypto;

fn sized<const N: usize>(bytes: impl AsRef<[u8]>) -> reqsign_core::Result<[u8; N]> {
    Ok(bytes.as_ref().try_into().expect("each digest has a fixed size"))
}

impl CryptoProvider for Crypto {
    fn sha1(&self, input: &[u8]) -> reqsign_core::Result<[u8; 20]> {
        sized(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, input))
    }

    fn sha256(&self, input: &[u8]) -> reqsign_core::Result<[u8; 32]> {
        sized(digest::digest(&digest::SHA256, input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> reqsign_core::Result<[u8; 20]> {
        sized(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key), input))
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> reqsign_core::Result<[u8; 32]> {
        sized(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), input))
    }

    fn rsa_pkcs1v15_sha256_sign(&self, key: &[u8], input: &[u8]) -> reqsign_core::Result<Vec<u8>> {
        Ok(sign_with_rsa(&pem_key(key)?, input)?)
    }
}
