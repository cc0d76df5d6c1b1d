//! Building URLs from users' text, and showing them.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::{Host, Url};

use crate::{Error, Result};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Reads an `http` or `https` URL. The error does not repeat the text, which may hold a password.
pub fn parse_url(text: &str) -> Result<Url> {
    check_login(text)?;
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
            Err(Error::Invalid("the URL must start with http:// or https://".into()))
        }
        Err(error) => Err(Error::Invalid(format!("the URL is not valid: {error}"))),
    }
}

/// Refuses a URL whose password holds a character that ends the host, so that the rest of the
/// password would be sent, and shown, as a path.
pub fn check_login(text: &str) -> Result<()> {
    let takes_password = |scheme: &str| !scheme.contains(['/', '?']) && !scheme.ends_with("ssh");
    let rest = text.split_once("://").filter(|it| takes_password(it.0)).unwrap_or_default().1;
    let (authority, after) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let host = authority.rsplit(['@', ']']).next().unwrap_or_default();
    let (Some((_, port)), Some((rest, _))) = (host.split_once(':'), after.split_once('@')) else {
        return Ok(());
    };
    // A password's first digits pass for a port. A path may then hold an `@`, and so may a query's value.
    let is_no_query = rest.contains('#') || rest.contains('?') && !rest.contains('=');
    if port.parse::<u16>().is_err() || is_no_query {
        let advice = "its password is cut short: write / as %2F, ? as %3F and # as %23";
        return Err(Error::Invalid(format!("the URL is not valid, as {advice}")));
    }
    Ok(())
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
    // What seems to be a port and a path may be a password with a slash in it.
    let may_be_cut = url.port().is_some() || url.password().is_some();
    if let Some((_, after)) = url.path().rsplit_once('@').filter(|_| may_be_cut) {
        return format!("{}://...@{after}", url.scheme());
    }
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
