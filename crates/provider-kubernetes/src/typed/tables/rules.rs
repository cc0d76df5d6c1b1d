//! What arguments must look like, so that a slip is found before anything is applied.

use std::net::IpAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use terrane_sdk::Value;
use terrane_sdk::check::{self, Verdict, text};
use terrane_sdk::net::Url;

use crate::typed::quantity::Quantity;

pub trait Rule: Fn(&Value) -> Verdict + Send + Sync + 'static {}
impl<T: Fn(&Value) -> Verdict + Send + Sync + 'static> Rule for T {}

pub fn no_nulls(collection: &Value) -> Verdict {
    match collection.children().iter().any(Value::is_null) {
        true => Err("cannot hold null".to_owned()),
        false => Ok(()),
    }
}

/// Letters and digits, with any of `marks` between them.
fn is_word(text: &str, marks: &[char]) -> bool {
    let is_plain = |it: char| it.is_ascii_alphanumeric();
    text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text.chars().all(|it| is_plain(it) || marks.contains(&it))
}

fn is_lower_word(text: &str) -> bool {
    is_word(text, &['-']) && !text.contains(|it: char| it.is_ascii_uppercase())
}

fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && is_lower_word(text)
}

fn is_dns_name(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_lower_word)
}

fn is_label_word(text: &str) -> bool {
    text.len() <= 63 && is_word(text, &['-', '_', '.'])
}

fn is_key(text: &str) -> bool {
    match text.split_once('/') {
        Some((prefix, name)) => is_dns_name(prefix) && is_label_word(name),
        None => is_label_word(text),
    }
}

const KEY: &str = "at most 63 letters, digits, \"-\", \"_\" and \".\", with a letter or digit at \
                   each end, after an optional prefix such as \"example.com/\"";

pub fn labels() -> impl Rule {
    let keys = check::keys(text(KEY, is_key));
    let values = check::each(text(
        "at most 63 letters, digits, \"-\", \"_\" and \".\", with a letter or digit at each end",
        |it| it.is_empty() || is_label_word(it),
    ));
    move |labels| keys(labels).and_then(|()| values(labels))
}

pub fn annotations() -> impl Rule {
    check::keys(text(KEY, |key| is_key(&key.to_ascii_lowercase())))
}

pub fn dns_name() -> impl Rule {
    text("a DNS name: at most 253 lower-case letters, digits, \"-\" and \".\"", is_dns_name)
}

pub fn dns_label() -> impl Rule {
    text("a DNS label: at most 63 lower-case letters, digits and \"-\"", is_dns_label)
}

pub fn name_prefix() -> impl Rule {
    text("the start of a DNS label: at most 63 lower-case letters, digits and \"-\"", |it| {
        it.len() <= 63 && is_lower_word(it.trim_end_matches('-'))
    })
}

pub fn path_segment() -> impl Rule {
    text("a name without \"/\" or \"%\", and not \".\" or \"..\"", |it| {
        !matches!(it, "." | "..") && !it.contains(['/', '%'])
    })
}

pub fn relative_path() -> impl Rule {
    text("a relative path without \"..\"", |it| {
        !it.starts_with('/') && !it.starts_with("..") && !it.split('/').any(|part| part == "..")
    })
}

pub fn port() -> impl Rule {
    check::between(1, 65535)
}

pub fn port_or_name() -> impl Rule {
    let wanted =
        "a port from 1 to 65535, or a name of at most 15 lower-case letters, digits and \"-\"";
    text(wanted, |it| match it.parse::<i64>() {
        Ok(number) => (1..=65535).contains(&number),
        Err(_) => it.len() <= 15 && is_lower_word(it) && !it.contains("--"),
    })
}

pub fn numeral() -> impl Rule {
    text("a whole number", |it| it.is_empty() || it.parse::<i64>().is_ok())
}

pub fn number_or_share() -> impl Rule {
    text("a whole number, or a percentage such as \"25%\"", |it| {
        it.is_empty() || it.strip_suffix('%').unwrap_or(it).parse::<u32>().is_ok()
    })
}

pub fn quantity() -> impl Rule {
    text("a quantity such as \"2\", \"500m\" or \"1.5Gi\"", |it| Quantity::parse(it).is_some())
}

pub fn base64() -> impl Rule {
    text("Base64", |it| STANDARD.decode(it.replace(['\r', '\n'], "")).is_ok())
}

pub fn address() -> impl Rule {
    text("an IP address", |it| it.parse::<IpAddr>().is_ok())
}

pub fn cluster_address() -> impl Rule {
    text("an IP address or \"None\"", |it| it == "None" || it.parse::<IpAddr>().is_ok())
}

pub fn network() -> impl Rule {
    text("a network such as \"10.0.0.0/8\"", |it| {
        let (address, length) = it.split_once('/').unwrap_or_default();
        let bits = address.parse().map(|it: IpAddr| if it.is_ipv4() { 32 } else { 128 });
        matches!((length.parse::<u8>(), bits), (Ok(length), Ok(bits)) if length <= bits)
    })
}

pub fn webhook_url() -> impl Rule {
    text("an https URL with no user, query or fragment", |it| {
        Url::parse(it).is_ok_and(|url| {
            let is_bare = url.username().is_empty() && url.password().is_none();
            url.scheme() == "https" && is_bare && url.query().or(url.fragment()).is_none()
        })
    })
}

/// The server judges the fields themselves.
pub fn schedule() -> impl Rule {
    text("a schedule of five fields, or a word such as \"@daily\"", |it| {
        let mut fields = it.split_whitespace().skip_while(|it| it.contains("TZ=")).peekable();
        fields.peek().is_some_and(|first| first.starts_with('@')) || fields.count() == 5
    })
}
