//! The fuzz targets' way in to what reads URLs and answers. Nothing is sent.

use http::{HeaderValue, StatusCode};
use percent_encoding::percent_decode_str;

use crate::secret::without_credentials;
use crate::{Request, Response, Secret, Url, join, parse_url, redact, redirect};

const TOKEN: &str = "0123456789";

/// The first line is the URL that was asked for, and the second the value of each header.
pub fn answer(bytes: &[u8]) -> Option<Response> {
    let mut parts = bytes.splitn(3, |byte| *byte == b'\n');
    let [url, header, body] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let url = parse_url(str::from_utf8(url).ok()?).ok()?;
    check_url(&url, &String::from_utf8_lossy(header));
    let request = Request::get(url.clone()).bearer(&Secret::new(TOKEN));
    let header = HeaderValue::from_bytes(header).ok()?;
    let names = ["location", "retry-after", "x-ms-error-code"];
    let response = Response {
        status: StatusCode::FOUND,
        headers: names.map(|name| (name.parse().unwrap(), header.clone())).into_iter().collect(),
        body: without_credentials(body, &request).into(),
        url,
        was_repeated: false,
        request: request.describe(),
    };
    assert!(!String::from_utf8_lossy(&response.body).contains(TOKEN));
    if let Ok(Some(next)) = redirect::follow(&request, &response) {
        let (from, to) = (&request.url, &next.url);
        assert!(to.scheme() == "https" || to.scheme() == from.scheme());
        assert!(to.host() == from.host() || !next.headers.contains_key("authorization"));
    }
    Some(response)
}

fn check_url(url: &Url, segment: &str) {
    let mut other = url.clone();
    other.set_username("user").unwrap();
    other.set_password(url.password().and(Some("password"))).unwrap();
    other.set_query(Some("query"));
    other.set_fragment(None);
    assert_eq!(redact(&other), redact(url));
    if let Ok(joined) = join(url, [segment]) {
        let (before, last) = joined.path().rsplit_once('/').unwrap();
        assert_eq!(before, url.path().trim_end_matches('/'));
        assert_eq!(percent_decode_str(last).decode_utf8().unwrap(), segment);
    }
}
