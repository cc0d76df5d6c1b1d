//! Text that must not reach a message or a log.

use std::fmt;

use http::HeaderMap;

/// How the names of headers that carry credentials end.
const CREDENTIAL_HEADERS: [&str; 4] = ["authorization", "token", "-key", "secret"];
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
pub(crate) fn without_credentials(body: Vec<u8>, sent: &HeaderMap) -> Vec<u8> {
    let mut text = match String::from_utf8(body) {
        Ok(text) => text,
        Err(error) => return error.into_bytes(),
    };
    let credentials = sent
        .iter()
        .filter(|(name, _)| CREDENTIAL_HEADERS.iter().any(|part| name.as_str().ends_with(part)))
        .filter_map(|(_, value)| value.to_str().ok()?.rsplit(' ').next());
    for credential in credentials.filter(|it| it.len() >= SHORTEST_CREDENTIAL) {
        text = text.replace(credential, "(secret)");
    }
    text.into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_keeps_the_name_of_a_key_but_not_a_key() {
        let mut sent = HeaderMap::new();
        sent.insert("x-amz-server-side-encryption-aws-kms-key-id", "alias/name".parse().unwrap());
        sent.insert("x-goog-encryption-key", "0123456789".parse().unwrap());
        let body = without_credentials(b"alias/name, 0123456789".into(), &sent);
        assert_eq!(body, b"alias/name, (secret)");
    }
}
