//! The results of conditions, validations and `check` blocks.

use serde::Serialize;
use terrane_addr::ResourceInstance;
use terrane_state::{CheckKind, CheckObject, CheckResult};
use terrane_value::{Str, Value};

use super::value::{self, Known};

#[derive(Serialize)]
pub(super) struct Check<'a> {
    address: Address<'a>,
    status: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    instances: Vec<Instance<'a>>,
}

#[derive(Serialize)]
struct Instance<'a> {
    address: Address<'a>,
    status: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    problems: Vec<Problem<'a>>,
}

#[derive(Serialize)]
struct Problem<'a> {
    message: &'a str,
}

/// A block's address has its kind and names; an instance's has only what sets it apart.
#[derive(Default, Serialize)]
struct Address<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    instance_key: Option<Known<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mode: Option<&'static str>,
    #[serde(skip_serializing_if = "String::is_empty")]
    module: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<Str>,
    to_display: &'a str,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    type_name: Option<Str>,
}

impl<'a> Address<'a> {
    fn parse(kind: CheckKind, to_display: &'a str) -> Self {
        let plain = Self { to_display, ..Self::default() };
        if kind != CheckKind::Resource {
            let mut parts = to_display.rsplitn(3, '.');
            let name = parts.next().map(Str::from);
            return Self { name, module: parts.nth(1).unwrap_or_default().to_owned(), ..plain };
        }
        let Ok(ResourceInstance { module, resource, key }) = to_display.parse() else {
            return plain;
        };
        Self {
            instance_key: value::key(&key),
            mode: Some(resource.mode.name()),
            module: module.to_string(),
            name: Some(resource.name),
            type_name: Some(resource.type_name),
            ..plain
        }
    }
}

pub(super) fn all(results: &[CheckResult]) -> Vec<Check<'_>> {
    let mut checks: Vec<Check> = results.iter().map(check).collect();
    checks.sort_by_key(|check| check.address.to_display);
    checks
}

fn check(result: &CheckResult) -> Check<'_> {
    let kind = if result.kind == CheckKind::Output { "output_value" } else { result.kind.name() };
    let mut instances: Vec<Instance> =
        result.objects.iter().map(|object| instance(result.kind, object)).collect();
    instances.sort_by_key(|instance| instance.address.to_display);
    let address = Address { kind: Some(kind), ..Address::parse(result.kind, &result.config_addr) };
    Check { address, status: result.status.name(), instances }
}

fn instance(kind: CheckKind, object: &CheckObject) -> Instance<'_> {
    let mut problems: Vec<Problem> =
        object.messages.iter().map(|message| Problem { message }).collect();
    problems.sort_by_key(|problem| problem.message);
    let address =
        Address { mode: None, name: None, type_name: None, ..Address::parse(kind, &object.addr) };
    Instance { address, status: object.status.name(), problems }
}
