//! The signature that every request carries. It covers neither the host nor the body.

use aws_lc_rs::hmac;
use base64::alphabet::URL_SAFE;
use base64::engine::general_purpose::NO_PAD;
use base64::engine::{DecodePaddingMode, Engine, GeneralPurpose};
use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use terrane_sdk::net::{Request, Secret, Url, encode};
use terrane_sdk::{Error, Result};

/// The service's decoder does not mind bits that are left over.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &URL_SAFE,
    NO_PAD
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub struct Signer {
    access_key: String,
    key: hmac::Key,
}

impl Signer {
    pub fn new(access_key: String, secret: &Secret) -> Result<Self> {
        // The decoder's own message would quote a part of the secret.
        let key = BASE64.decode(secret.expose().trim()).map_err(|_| {
            Error::new("The secret key is not in URL-safe Base64. Check that it was copied whole.")
        })?;
        Ok(Self { access_key, key: hmac::Key::new(hmac::HMAC_SHA256, &key) })
    }

    pub fn sign(&self, request: Request, now: Timestamp) -> Result<Request> {
        let stamp = format!("{now:.0}");
        let path = percent_decode_str(request.url.path()).decode_utf8_lossy();
        let query = canonical_query(&request.url)?;
        let message = format!("{path}\n{query}\n{}\n{stamp}\n", request.method);
        let signature = BASE64.encode(hmac::sign(&self.key, message.as_bytes()));
        let token = Secret::new(format!("1.0:{}:{signature}", self.access_key));
        Ok(request.header("x-crusoe-timestamp", stamp).bearer(&token))
    }
}

fn canonical_query(url: &Url) -> Result<String> {
    if url.query().is_some_and(|query| query.contains(';')) {
        return Err(Error::new("A URL whose query has a semicolon cannot be signed."));
    }
    let mut pairs: Vec<_> = url.query_pairs().collect();
    pairs.sort_by(|a, b| a.0.cmp(&b.0));
    let pairs = pairs.iter().map(|(key, value)| format!("{}={}", encode(key), encode(value)));
    Ok(pairs.collect::<Vec<_>>().join("&").replace("%20", "+"))
}

#[cfg(test)]
mod tests {
    use terrane_sdk::net::Method;

    use super::*;

    fn url(target: &str) -> Url {
        format!("http://localhost{target}").parse().unwrap()
    }

    #[test]
    fn signatures_are_those_of_the_official_client() {
        let signer = Signer::new("key".into(), &"ZHVtbXktc2VjcmV0".into()).unwrap();
        let vectors = [
            (
                Method::GET,
                "/v1/organizations/projects?project_name=my%20proj*~&org_id=o1",
                "X-dLCp9UhpBknBpPVX9Ka9H3C3MRKJzlg8P4atmmIA0",
            ),
            (
                Method::POST,
                "/v1/projects/p1/storage/disks",
                "J9d90pJ0tLfO1obAzXG0OowxI5ddTR1pMnrG4_s3CRg",
            ),
        ];
        for (method, target, signature) in vectors {
            let now = "2024-01-02T03:04:05.678Z".parse().unwrap();
            let headers = signer.sign(Request::new(method, url(target)), now).unwrap().headers;
            assert_eq!(headers["authorization"], format!("Bearer 1.0:key:{signature}"));
            assert_eq!(headers["x-crusoe-timestamp"], "2024-01-02T03:04:05Z");
        }
    }

    #[test]
    fn a_repeated_key_keeps_its_order_and_a_semicolon_is_refused() {
        let query = canonical_query(&url("/?b=2&a=%c3%a9+%2520&b=1&B")).unwrap();
        assert_eq!(query, "B=&a=%C3%A9+%2520&b=2&b=1");
        assert!(canonical_query(&url("/?a=1;b=2")).is_err());
    }

    #[test]
    fn a_damaged_secret_is_not_quoted() {
        let error = Signer::new("key".into(), &"hush!".into()).err().unwrap().to_string();
        assert!(error.contains("Base64") && !error.contains('!'), "{error}");
    }
}
