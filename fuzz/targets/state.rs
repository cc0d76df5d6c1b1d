//! Addresses, versions, version constraints and the state file.
#![no_main]

use std::fmt::{Debug, Display};
use std::str::FromStr;

use terrane_addr::{
    AbsResource, ConfigResource, Constraints, DeposedKey, InstanceKey, ModuleInstance, ModulePath,
    ProviderAddr, ProviderConfig, Resource, ResourceInstance, Target, Version,
};
use terrane_state::file;
use terrane_syntax::Dialect;

fn reads_what_it_prints<T: FromStr<Err: Debug> + Display + PartialEq + Debug>(text: &str) {
    if let Ok(parsed) = text.parse::<T>() {
        assert_eq!(parsed.to_string().parse::<T>().unwrap(), parsed);
    }
}

fn addresses(text: &str) {
    reads_what_it_prints::<AbsResource>(text);
    reads_what_it_prints::<ConfigResource>(text);
    reads_what_it_prints::<DeposedKey>(text);
    reads_what_it_prints::<InstanceKey>(text);
    reads_what_it_prints::<ModuleInstance>(text);
    reads_what_it_prints::<ModulePath>(text);
    reads_what_it_prints::<ProviderAddr>(text);
    reads_what_it_prints::<ProviderConfig>(text);
    reads_what_it_prints::<Resource>(text);
    reads_what_it_prints::<ResourceInstance>(text);
    reads_what_it_prints::<Target>(text);
    let _ = ProviderConfig::parse_instance(text);
    if let Ok(provider) = ProviderAddr::parse_source(text, Dialect::Terraform) {
        assert_eq!(provider.to_string().parse::<ProviderAddr>().unwrap(), provider);
    }
}

/// The first line is the constraints, and the last a version to hold against them.
fn versions(text: &str) {
    reads_what_it_prints::<Version>(text);
    let Some(Ok(constraints)) = text.lines().next().map(Constraints::from_str) else { return };
    let printed: Constraints = constraints.to_string().parse().unwrap();
    if let Some(Ok(version)) = text.lines().last().map(Version::from_str) {
        assert_eq!(printed.allows(&version), constraints.allows(&version));
        constraints.allows_tool(&version);
    }
}

fn state_file(bytes: &[u8]) {
    let Ok(snapshot) = file::decode(bytes) else { return };
    for dialect in [Dialect::Terraform, Dialect::OpenTofu] {
        let written = file::encode(&snapshot, dialect);
        let read = file::decode(&*written).unwrap();
        assert_eq!(read.state.objects().count(), snapshot.state.objects().count());
        assert_eq!(str::from_utf8(&file::encode(&read, dialect)), str::from_utf8(&written));
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    addresses(&text);
    versions(&text);
    state_file(bytes);
});
