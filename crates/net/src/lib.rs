//! The one HTTP client. It knows no service: callers give it a [`Request`] and read a [`Response`].
//!
//! Making a [`Client`] costs nothing; connections and the system's roots wait for the first request.

mod client;
mod error;
#[cfg(fuzzing)]
pub mod fuzzing;
mod home;
mod program;
mod redirect;
mod request;
mod response;
mod retry;
mod secret;
mod tls;
mod urls;

pub use bytes::Bytes;
pub use client::{Client, Options, Proxy};
pub use error::{Error, Result};
pub use home::under_home;
pub use http::{HeaderMap, Method, StatusCode, header};
pub use program::run_program;
pub use request::{DEFAULT_LIMIT, Request};
pub use response::{Response, printable};
pub use retry::Retry;
pub use secret::Secret;
pub use tls::{Identity, Roots, Tls, Verify};
pub use url::Url;
pub use urls::{check_login, encode, is_loopback, join, parse_url, redact};

/// A server that never stops paging is given up on.
const MAX_PAGES: usize = 100_000;

/// Collects every page of a listing. `fetch` gets the marker of the page (none for the first), and
/// returns its items and the next marker.
pub async fn all_pages<T, M, E, F>(
    mut fetch: impl FnMut(Option<M>) -> F,
) -> std::result::Result<Vec<T>, E>
where
    M: Clone + PartialEq,
    E: From<Error>,
    F: Future<Output = std::result::Result<(Vec<T>, Option<M>), E>>,
{
    let (mut all, mut marker) = (Vec::new(), None);
    for _ in 0..MAX_PAGES {
        let (items, next) = fetch(marker.clone()).await?;
        all.extend(items);
        match next {
            None => return Ok(all),
            next if next == marker => break,
            next => marker = next,
        }
    }
    Err(Error::EndlessPages.into())
}
