//! The settings about hosts: their services, their tokens, and how patiently they are asked.

use std::time::Duration;

use serde_json::Value;
use terrane_diag::Diagnostic;
use terrane_hosts::{Helper, Host, StoredToken};

use super::Reader;
use super::syntax::{Item, Node};

impl Reader<'_> {
    pub(super) fn host(&mut self, block: &Item) -> Result<(), Diagnostic> {
        let services = block.find("services")?.map(Item::members).transpose()?.unwrap_or_default();
        let table = services.into_iter().map(|item| (item.key.clone(), to_json(&item.value)));
        self.hosts.services.insert(host_name(block)?, table.collect());
        Ok(())
    }

    pub(super) fn credentials(&mut self, block: &Item) -> Result<(), Diagnostic> {
        let host = host_name(block)?;
        if let Some(token) = block.find("token")? {
            let stored = StoredToken { token: token.text()?.into(), file: self.file.clone() };
            self.hosts.tokens.insert(host, stored);
        }
        Ok(())
    }

    pub(super) fn credentials_helper(&mut self, block: &Item) -> Result<(), Diagnostic> {
        let args = block.find("args")?.map(Item::texts).transpose()?.unwrap_or_default();
        let helper = Helper {
            name: block.key.clone(),
            args: args.into_iter().map(String::from).collect(),
            folders: self.places.helper_folders(),
        };
        match self.hosts.helper.replace(helper) {
            Some(_) => Err(block.invalid("There may be only one credentials_helper block.")),
            None => Ok(()),
        }
    }

    /// The environment's values have been read already, and stay.
    pub(super) fn registry_protocols(&mut self, block: &Item) -> Result<(), Diagnostic> {
        block.allow_only(&["retry_count", "request_timeout_seconds"])?;
        let count = |name| block.find(name)?.map(Item::count).transpose();
        self.hosts.retries = self.hosts.retries.or(count("retry_count")?);
        self.hosts.timeout = self.hosts.timeout.or(timeout(count("request_timeout_seconds")?));
        Ok(())
    }
}

pub(super) fn timeout(seconds: Option<u32>) -> Option<Duration> {
    seconds.filter(|&seconds| seconds > 0).map(|seconds| Duration::from_secs(seconds.into()))
}

fn host_name(block: &Item) -> Result<Host, Diagnostic> {
    Host::parse(&block.key).map_err(|error| block.invalid(format!("{error}.")))
}

/// A service is a URL, except for `login.v1`, which is an object with a list of port numbers.
fn to_json(node: &Node) -> Value {
    match node {
        Node::Text(text) => text.parse::<u16>().map_or_else(|_| text.as_str().into(), Value::from),
        Node::List(nodes) => nodes.iter().map(to_json).collect(),
        Node::Object(items) => {
            items.iter().map(|item| (item.key.clone(), to_json(&item.value))).collect()
        }
    }
}
