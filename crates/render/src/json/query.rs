//! The events of `query -json`.

use std::collections::BTreeMap;

use serde::Serialize;
use terrane_addr::ResourceInstance;
use terrane_plan::{Listing, QueryEvent};
use terrane_value::{Marks, Value};

use super::Stream;
use super::stream::info;
use super::value::Known;

#[derive(Serialize)]
struct Body<'a, T> {
    address: String,
    resource_type: &'a str,
    #[serde(flatten)]
    details: T,
}

#[derive(Serialize)]
struct Start {
    #[serde(skip_serializing_if = "Option::is_none")]
    input_config: Option<Known<Value>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sensitive_attribute_paths: Vec<String>,
}

#[derive(Serialize)]
struct Hit<'a> {
    display_name: &'a str,
    identity: Known<&'a Value>,
    identity_version: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    resource_object: Option<Known<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    config: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    import_config: Option<&'a str>,
}

impl Stream {
    pub fn query(&self, event: QueryEvent) -> String {
        match event {
            QueryEvent::Started { addr, config } => {
                let paths = config.iter().flat_map(|config| config.marked_paths(Marks::SENSITIVE));
                let start = Start {
                    input_config: config.map(redacted).map(Known),
                    sensitive_attribute_paths: paths.map(|path| path.to_string()).collect(),
                };
                self.list_line("list_start", addr, "Starting query...", start)
            }
            QueryEvent::Finished(listing) => self.listing(listing),
        }
    }

    fn listing(&self, Listing { addr, identity_version, found }: &Listing) -> String {
        let results = found.iter().map(|found| {
            let result = Hit {
                display_name: &found.display_name,
                identity: Known(&found.identity),
                identity_version: *identity_version,
                resource_object: found.object.as_ref().map(redacted).map(Known),
                config: found.generated.as_ref().map(|blocks| blocks.resource.as_str()),
                import_config: found.generated.as_ref().map(|blocks| blocks.import.as_str()),
            };
            self.list_line("list_resource_found", addr, "Result found", result)
        });
        let total = BTreeMap::from([("total", found.len())]);
        results.collect::<String>() + &self.list_line("list_complete", addr, "List complete", total)
    }

    fn list_line(
        &self,
        kind: &'static str,
        addr: &ResourceInstance,
        news: &str,
        details: impl Serialize,
    ) -> String {
        let body =
            Body { address: addr.to_string(), resource_type: &addr.resource.type_name, details };
        info(self.dialect, kind, &format!("{addr}: {news}"), BTreeMap::from([(kind, body)]))
    }
}

/// Streams end up in logs, so what is sensitive or ephemeral is null.
fn redacted(value: &Value) -> Value {
    match value.marks().is_empty() {
        true => value.map_children(|_, child| redacted(child)),
        false => Value::null(value.ty()),
    }
}
