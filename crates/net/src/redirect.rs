//! Following a redirect without giving anything away.

use http::{Method, StatusCode, header};
use url::Url;

use crate::{Error, Request, Response, Result};

pub(crate) const MAX_REDIRECTS: usize = 10;

/// The only headers that another host gets. Any other could be a credential.
const HARMLESS: [header::HeaderName; 3] = [header::ACCEPT, header::RANGE, header::USER_AGENT];

/// The request that `response` sends us on to, if any.
pub(crate) fn follow(request: &Request, response: &Response) -> Result<Option<Request>> {
    let is_read = matches!(request.method, Method::GET | Method::HEAD);
    let is_redirect = match response.status {
        StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT => true,
        // Following these turns a write into a read, whose success would pass for the write's.
        StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND | StatusCode::SEE_OTHER => is_read,
        _ => false,
    };
    let location = response.header("location").filter(|_| is_redirect && request.follows_redirects);
    let Some(location) = location else { return Ok(None) };

    let refuse = |reason| Error::Redirect { request: request.describe(), reason };
    let mut next = request.clone();
    next.url = request.url.join(location).map_err(|_| refuse("its target is not a URL"))?;
    if next.url.scheme() != "https" && next.url.scheme() != request.url.scheme() {
        return Err(refuse("its target is not an https URL"));
    }
    if is_same_server(&request.url, &next.url) {
        if next.url.username().is_empty() && next.url.password().is_none() {
            // Both fail only for a URL without a host.
            let _ = next.url.set_username(request.url.username());
            let _ = next.url.set_password(request.url.password());
        }
    } else if request.body.is_empty() {
        let harmless = request.headers.iter().filter(|(name, _)| HARMLESS.contains(name));
        next.headers = harmless.map(|(name, value)| (name.clone(), value.clone())).collect();
    } else {
        return Err(refuse("it would send the request's content to another host"));
    }
    Ok(Some(next))
}

/// Moving from http to https on the usual ports stays on the server.
fn is_same_server(from: &Url, to: &Url) -> bool {
    from.host() == to.host() && from.port() == to.port()
}
