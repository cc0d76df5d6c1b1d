//! Text that must not reach a message or a log.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;

use crate::request::{FORM, Request};

/// How the names of headers that carry credentials end.
const CREDENTIAL_HEADERS: [&str; 5] =
    ["authorization", "token", "-key", "secret", "identity-header"];
/// How the names of such fields end, in a query or a form.
const CREDENTIAL_FIELDS: [&str; 6] =
    ["assertion", "password", "secret", "sig", "signature", "token"];
/// A shorter one would be found in a message by chance.
const SHORTEST_CREDENTIAL: usize = 8;

/// A token, password or key. It has no `Display`, and its `Debug` shows nothing.
#[derive(Clone, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("(secret)")
    }
}

/// A refusal may quote the request, as AWS does when a signature is wrong, and is then shown.
pub(crate) fn without_credentials(body: &[u8], sent: &Request) -> Vec<u8> {
    // A page in another encoding, or one cut off inside a character, is shown too.
    let mut text = String::from_utf8_lossy(body).into_owned();
    let in_headers = (sent.headers.iter())
        .filter(|(name, _)| CREDENTIAL_HEADERS.iter().any(|part| name.as_str().ends_with(part)))
        .filter_map(|(_, value)| value.to_str().ok()?.rsplit(' ').next());
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let password = sent.url.password().unwrap_or_default();
    let login = format!("{}:{}", decoded(sent.url.username()), decoded(password));
    let login = BASE64_STANDARD.encode(login);
    let is_form = sent.headers.get("content-type").is_some_and(|it| it == FORM);
    let form = str::from_utf8(&sent.body).ok().filter(|_| is_form);
    let is_credential =
        |name: &str| CREDENTIAL_FIELDS.iter().any(|end| name.to_lowercase().ends_with(end));
    let in_fields = (sent.url.query().into_iter().chain(form).flat_map(|it| it.split('&')))
        .filter_map(|pair| pair.split_once('=').filter(|it| is_credential(it.0)).map(|it| it.1));
    let credentials = in_headers.chain(in_fields).chain([password, &login]);
    for credential in credentials.filter(|it| it.len() >= SHORTEST_CREDENTIAL) {
        text = text.replace(credential, "(secret)").replace(&decoded(credential), "(secret)");
    }
    text.into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_keeps_the_name_of_a_key_but_not_a_key() {
        let sent = Request::get("http://localhost/".parse().unwrap())
            .header("x-amz-server-side-encryption-aws-kms-key-id", "alias/name")
            .header("x-goog-encryption-key", "0123456789");
        let body = without_credentials(b"alias/name, 0123456789", &sent);
        assert_eq!(body, b"alias/name, (secret)");
    }

    #[test]
    fn a_refusal_that_is_not_utf8_loses_its_credentials_too() {
        let sent = Request::get("http://localhost/".parse().unwrap()).bearer(&"0123456789".into());
        let body = without_credentials(b"refus\xe9: 0123456789", &sent);
        assert_eq!(body, "refus\u{fffd}: (secret)".as_bytes());
    }
}
