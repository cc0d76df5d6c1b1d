//! Files in, located diagnostics out.
//!
//! Each case starts at a `== TITLE` line, and runs in the OpenTofu dialect if that ends in
//! `[opentofu]`. Its `diagnostics` section is what `validate` reported in Terraform 1.15.5 or
//! OpenTofu 1.11.5. A `differences` section adds (`+`) or removes (`-`) lines, each with a reason.

use std::collections::BTreeSet;

use terrane_syntax::Dialect;

use crate::{Loaded, sections};

fn expected(case: &str) -> BTreeSet<String> {
    let sections = sections(case);
    let lines = |wanted: &'static str| {
        let bodies = sections.iter().filter(move |(name, _)| *name == wanted);
        bodies.flat_map(|(_, body)| body.lines()).filter(|line| !line.is_empty())
    };
    let mut expected: BTreeSet<_> = lines("diagnostics").map(String::from).collect();
    for line in lines("differences") {
        let (change, _reason) = line.split_once(" # ").expect("a difference has a reason");
        let changed = match change.split_at(2) {
            ("+ ", added) => expected.insert(added.into()),
            (_, removed) => expected.remove(removed),
        };
        assert!(changed, "{line} is no difference");
    }
    expected
}

fn run(table: &str) {
    let mut failures = Vec::new();
    for case in table.strip_prefix("== ").unwrap().split("\n== ") {
        let title = case.lines().next().unwrap();
        let is_tofu = title.ends_with("[opentofu]");
        let loaded = Loaded::of(case, if is_tofu { Dialect::OpenTofu } else { Dialect::Terraform });
        let (found, expected) = (loaded.located(), expected(case));
        if found != expected {
            let missing = Vec::from_iter(expected.difference(&found));
            let extra = Vec::from_iter(found.difference(&expected));
            failures.push(format!("{title}: missing {missing:?}, extra {extra:?}"));
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

#[test]
fn blocks() {
    run(include_str!("data/blocks.txt"));
}

#[test]
fn modules_and_providers() {
    run(include_str!("data/modules.txt"));
}
