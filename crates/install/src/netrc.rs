//! `.netrc`: the user names and passwords for downloads.

use std::collections::BTreeMap;
use std::path::Path;

use terrane_net::{Request, Secret};

/// By host. A `default` entry is passed over, since it would go to whichever host a package names.
#[derive(Default)]
pub(crate) struct Netrc(BTreeMap<String, (String, Secret)>);

impl Netrc {
    pub fn read(path: Option<&Path>) -> Self {
        let text = path.and_then(|path| std::fs::read_to_string(path).ok()).unwrap_or_default();
        let lines = text.trim_start_matches('\u{feff}').lines();
        let lines = lines.filter(|line| !line.trim_start().starts_with('#'));
        let mut words = lines.flat_map(str::split_whitespace).map(unquoted);
        let mut entries = Vec::<(String, (String, Secret))>::new();
        while let Some(word) = words.next() {
            let mut value = || words.next().unwrap_or_default();
            match (word, entries.last_mut()) {
                ("machine", _) => entries.push((value().to_lowercase(), Default::default())),
                ("default", _) => entries.push(Default::default()),
                ("login", Some((_, (user, _)))) => *user = value().into(),
                ("password", Some((_, (_, password)))) => *password = value().into(),
                _ => {}
            }
        }
        // The first entry for a host wins.
        Self(entries.into_iter().rev().collect())
    }

    /// Leaves alone a request that has credentials already.
    pub fn sign(&self, request: Request) -> Request {
        let url = &request.url;
        let host = url.host_str().unwrap_or_default();
        let with_port = url.port().and_then(|port| self.0.get(&format!("{host}:{port}")));
        let is_anonymous =
            url.username().is_empty() && !request.headers.contains_key("authorization");
        match with_port.or(self.0.get(host)).filter(|_| is_anonymous) {
            Some((user, password)) => request.basic(user, password),
            None => request,
        }
    }
}

fn unquoted(word: &str) -> &str {
    word.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(word)
}
