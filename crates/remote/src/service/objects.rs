//! What the object stores of the three clouds have in common.

use base64::prelude::{BASE64_STANDARD, Engine};
use terrane_backend::LockInfo;
use terrane_net::{Request, Response, Retry, Secret};

use crate::{Fault, MAX_STATE_BYTES, Stored, Version};

/// The ID of a lock that does not say what it is, by which it can still be broken.
pub(crate) const UNKNOWN_ID: &str = "unknown";

/// Headers that go with some requests.
#[derive(Clone, Default)]
pub(crate) struct Headers(pub Vec<(&'static str, String)>);

impl Headers {
    pub fn on(&self, request: Request) -> Request {
        self.0.iter().fold(request, |request, (name, value)| request.header(name, value))
    }
}

/// One attempt, whose answer may be as large as a state.
pub(crate) fn once(request: Request) -> Request {
    request.retry(Retry::NEVER).limit(MAX_STATE_BYTES)
}

pub(crate) fn version(response: &Response, header: &str) -> Option<Version> {
    response.header(header).map(|text| Version(text.to_owned()))
}

pub(crate) fn stored(response: Response, version_header: &str) -> Stored {
    Stored { version: version(&response, version_header), bytes: response.body }
}

/// Joins the parts of an object's name as the peers do, without empty, `.` or `..` segments.
pub(crate) fn object_name(parts: &[&str]) -> String {
    let mut segments = Vec::new();
    for segment in parts.iter().flat_map(|part| part.split('/')) {
        match segment {
            "" | "." => {}
            ".." if segments.last().is_some_and(|last| *last != "..") => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    segments.join("/")
}

/// A key of the customer's own for AES-256, from its base 64.
pub(crate) fn customer_key(name: &str, text: &Secret) -> Result<Vec<u8>, Fault> {
    let key = BASE64_STANDARD.decode(text.expose().trim()).ok().filter(|key| key.len() == 32);
    key.ok_or_else(|| Fault::Refused(format!("{name} must be 32 bytes in base 64")))
}

pub(crate) fn write_lock(info: &LockInfo, path: String) -> String {
    serde_json::to_string(&LockInfo { path, ..info.clone() }).expect("it is only strings")
}

pub(crate) fn read_lock(json: &[u8]) -> LockInfo {
    let info = serde_json::from_slice(json).ok().filter(|info: &LockInfo| !info.id.is_empty());
    info.unwrap_or_else(|| LockInfo { id: UNKNOWN_ID.into(), ..LockInfo::default() })
}

pub(crate) fn locked_by(holder: Option<LockInfo>) -> Fault {
    Fault::Locked(holder.map(Box::new))
}

/// Fails unless there is a lock, and it has this ID.
pub(crate) fn expect_lock(holder: Option<LockInfo>, id: &str) -> Result<(), Fault> {
    match holder {
        Some(holder) if holder.id == id => Ok(()),
        Some(holder) => Err(locked_by(Some(holder))),
        None => Err(Fault::Refused("it is not locked".into())),
    }
}
