//! Building URLs from users' text, and showing them.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::{Host, Url};

use crate::{Error, Result};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Reads an `http` or `https` URL. The error does not repeat the text, which may hold a password.
pub fn parse_url(text: &str) -> Result<Url> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
            Err(Error::Invalid("the URL must start with http:// or https://".into()))
        }
        Err(error) => Err(Error::Invalid(format!("the URL is not valid: {error}"))),
    }
}

/// Percent-encodes all but letters, digits and `-._~`.
pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// Appends path segments, each of which stays one segment whatever it holds.
pub fn join<S: AsRef<str>>(base: &Url, segments: impl IntoIterator<Item = S>) -> Result<Url> {
    let mut path = base.path().trim_end_matches('/').to_owned();
    for segment in segments {
        let segment = segment.as_ref();
        // No encoding protects these: URL parsers resolve `%2E%2E` too.
        if matches!(segment, "." | "..") {
            return Err(Error::Invalid(format!("{segment:?} cannot be part of a name in a URL")));
        }
        path.push('/');
        path.push_str(&encode(segment));
    }
    let mut url = base.clone();
    url.set_path(&path);
    Ok(url)
}

/// The URL without its user, password, query and fragment.
pub fn redact(url: &Url) -> String {
    let host = &url[url::Position::BeforeHost..url::Position::AfterPath];
    let slashes = if url.has_authority() { "//" } else { "" };
    format!("{}:{slashes}{host}", url.scheme())
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
