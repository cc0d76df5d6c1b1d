//! Checks a request's signature, by other means than those that the provider signs with.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use sha2::{Digest, Sha256};
use terrane_testkit::http::Received;

pub const ACCESS_KEY: &str = "fake-access-key";
pub const SECRET: &str = "ZHVtbXktc2VjcmV0";
/// What `SECRET` encodes.
const KEY: &[u8] = b"dummy-secret";
const MAX_SKEW_SECONDS: u64 = 300;

pub fn is_valid(request: &Received) -> bool {
    let stamp = request.header("x-crusoe-timestamp").unwrap_or_default();
    let is_fresh = stamp.parse::<Timestamp>().is_ok_and(|time| {
        time.as_second().abs_diff(Timestamp::now().as_second()) <= MAX_SKEW_SECONDS
    });
    let query = request.target.split_once('?').map_or("", |(_, query)| query);
    let path = percent_decode_str(request.path()).decode_utf8_lossy();
    let message = format!("{path}\n{}\n{}\n{stamp}\n", canonical(query), request.method);
    let due = format!("Bearer 1.0:{ACCESS_KEY}:{}", BASE64_URL_SAFE_NO_PAD.encode(hmac(&message)));
    is_fresh
        && stamp.len() == "2024-01-02T03:04:05Z".len()
        && !query.contains(';')
        && request.header("authorization") == Some(&due)
}

fn canonical(query: &str) -> String {
    let mut pairs: Vec<_> = url::form_urlencoded::parse(query.as_bytes()).collect();
    pairs.sort_by(|a, b| a.0.cmp(&b.0));
    let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    // The only two characters on which HTML forms and the API disagree.
    form.replace('*', "%2A").replace("%7E", "~")
}

/// RFC 2104, for a key shorter than a block.
fn hmac(message: &str) -> Vec<u8> {
    let keyed = |pad: u8| {
        let block: Vec<u8> = (0..64).map(|index| KEY.get(index).unwrap_or(&0) ^ pad).collect();
        Sha256::new().chain_update(block)
    };
    keyed(0x5c).chain_update(keyed(0x36).chain_update(message).finalize()).finalize().to_vec()
}
