//! The expected texts, orders and selections were recorded from Terraform 1.15.5.

use terrane_diag::Diagnostics;
use terrane_syntax::{Dialect, parse_traversal};

use crate::*;

#[test]
fn instances_print_as_read_and_sort_as_listed() {
    let listed = [
        "data.null_data_source.d",
        "null_resource.n",
        "terraform_data.a[2]",
        "terraform_data.a[10]",
        r#"terraform_data.z["10"]"#,
        r#"terraform_data.z["9"]"#,
        r#"terraform_data.z["a\"<é$${x}\n\u001b\u00a0"]"#,
        "module.b.terraform_data.r",
        "module.m[9].terraform_data.r",
        "module.m[10].terraform_data.r",
        r#"module.a["k"].module.a.data.t.r[0]"#,
    ];
    let mut parsed: Vec<ResourceInstance> =
        listed.iter().rev().map(|a| a.parse().unwrap()).collect();
    parsed.sort();
    assert_eq!(parsed.iter().map(ToString::to_string).collect::<Vec<_>>(), listed);
}

#[test]
fn malformed_addresses_are_refused() {
    for text in
        ["", "a", "data.a", "module", "module[0]", "a.b.c", "a.b[0][1]", "a.b[1.5]", "a[0].b"]
    {
        assert!(text.parse::<Target>().is_err(), "{text}");
    }
    assert!("module.a[0].t.n".parse::<ConfigResource>().is_err());
    assert!("module.a".parse::<ResourceInstance>().is_err());
    assert!("+1234567".parse::<DeposedKey>().is_err());
}

#[test]
fn targets_select_instances() {
    for (target, instance, selected) in [
        ("t.a", "t.a[1]", true),
        ("t.a[0]", "t.a[1]", false),
        ("t.a", "data.t.a", false),
        ("t.a", "module.m.t.a", false),
        ("module.m", "module.m[1].module.n.t.a", true),
        ("module.m[0]", "module.m[1].t.a", false),
        ("module.m.module.n", "module.m[1].module.n.t.a", false),
        ("module.m.t.a", "module.m[1].t.a", false),
    ] {
        let found = target.parse::<Target>().unwrap().contains(&instance.parse().unwrap());
        assert_eq!(found, selected, "{target} and {instance}");
    }
}

#[test]
fn provider_sources_are_completed_and_normalised() {
    let parse = |text| ProviderAddr::parse_source(text, Dialect::OpenTofu).map(|a| a.to_string());
    assert_eq!(parse("aws").unwrap(), "registry.opentofu.org/hashicorp/aws");
    assert_eq!(parse("DataDog/datadog").unwrap(), "registry.opentofu.org/datadog/datadog");
    assert_eq!(parse("Example.com:443/a/b").unwrap(), "example.com/a/b");
    for text in ["", "a/b/c/d", "a/b_c", "../a/b", "a/terraform-provider-b", "a//b"] {
        assert!(parse(text).is_err(), "{text}");
    }
    // In lower case, as a state would hold them, these could not be read back.
    for text in ["a/Terraform-b", "a/İ", "İ.com/a/b"] {
        assert!(parse(text).is_err(), "{text}");
    }
    let config = r#"module.m.provider["example.com/a/b"].west"#;
    assert_eq!(config.parse::<ProviderConfig>().unwrap().to_string(), config);
}

#[test]
fn references_consume_only_their_subject() {
    let parse =
        |text| Reference::parse(&parse_traversal(text).unwrap(), &mut Diagnostics::default());
    for (text, subject, consumed) in [
        ("var.a.b", "var.a", 1),
        ("t.n[0].id", "t.n", 1),
        ("resource.t.n", "t.n", 2),
        ("data.t.n.id", "data.t.n", 2),
        ("module.m[0]", "module.m", 1),
        ("module.m[0].out.x", "module.m[0].out", 3),
        ("tofu.workspace", "terraform.workspace", 1),
        ("self.id", "self", 0),
    ] {
        let reference = parse(text).unwrap();
        assert_eq!(
            (reference.subject.to_string().as_str(), reference.consumed),
            (subject, consumed)
        );
    }
    for text in ["var", "web", "data.t", "each.index", "var[\"a\"]", "module.m[0][1]", "lazy.a"] {
        assert!(parse(text).is_err(), "{text}");
    }
}

#[test]
fn constraints_normalise_and_select() {
    let available = ["1.0.0", "1.2.0", "1.2.5", "1.3.0-beta1", "1.3.0", "2.0.0", "2.1.0-rc1"];
    for (written, normal, chosen) in [
        ("~> 1", "~> 1.0", Some("1.3.0")),
        ("~>1.2.0", "~> 1.2.0", Some("1.2.5")),
        ("1.2", "1.2.0", Some("1.2.0")),
        ("= 1.3.0-beta1", "1.3.0-beta1", Some("1.3.0-beta1")),
        (">= 1.3.0-beta1, < 2", ">= 1.3.0-beta1, < 2.0.0", Some("1.3.0")),
        (">= 01.2", ">= 1.2.0", Some("2.0.0")),
        ("> 2", "> 2.0.0", None),
        ("1.0.0+x", "1.0.0+x", None),
        (
            "> 1.2, >= 1.2, 1.2.0, ~>1.2, ~>1.2.0, <=1.2, <1.2.5, !=1.2.5",
            "> 1.2.0, >= 1.2.0, 1.2.0, ~> 1.2.0, ~> 1.2, <= 1.2.0, < 1.2.5, != 1.2.5",
            None,
        ),
    ] {
        let constraints: Constraints = written.parse().unwrap();
        assert_eq!(constraints.to_string(), normal);
        let versions = available.iter().map(|version| version.parse().unwrap());
        let newest = versions.filter(|version| constraints.allows(version)).max();
        assert_eq!(newest.map(|version| version.to_string()).as_deref(), chosen, "{written}");
    }
    for text in ["", "1.2.*", "^1.0", ">= 1.0 < 2.0", "=> 1", "1.2.0.0"] {
        assert!(text.parse::<Constraints>().is_err(), "{text}");
    }
    assert!("~> 0".parse::<Constraints>().unwrap().allows_tool(&"1.15.5".parse().unwrap()));
}
