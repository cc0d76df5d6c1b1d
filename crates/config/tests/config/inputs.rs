//! Root variables from every source.

use terrane_config::inputs::{Argument, collect_from};
use terrane_diag::Secrecy;
use terrane_syntax::Dialect;

use crate::{Loaded, files, show};

/// Arguments that start with `@` name files.
fn collect(text: &str, environment: &[(&str, &str)], arguments: &[&str]) -> (String, Loaded) {
    let mut loaded = Loaded::valid(text, Dialect::Terraform);
    let arguments = Vec::from_iter(arguments.iter().map(|text| match text.strip_prefix('@') {
        Some(path) => Argument::File(path.into()),
        None => Argument::Var(text.to_string()),
    }));
    let environment = |name: &str| Some(environment.iter().find(|it| it.0 == name)?.1.to_string());
    let Loaded { config, sources, diags } = &mut loaded;
    let inputs =
        collect_from(config.root(), &arguments, &environment, &files(text), sources, diags);
    let shown = inputs.iter().map(|(name, input)| format!("{name}={}", show(&input.value)));
    (Vec::from_iter(shown).join(" "), loaded)
}

#[test]
fn later_sources_win() {
    let text = r#"
        -- main.tf.json --
        { "variable": { "a": {}, "b": {}, "c": {}, "d": {}, "e": {}, "f": {}, "g": {}, "unset": {} } }
        -- terraform.tfvars --
        b = 1
        c = 1
        -- terraform.tfvars.json --
        { "c": 2, "d": 2 }
        -- 10.auto.tfvars --
        d = 3
        e = 3
        -- 9.auto.tfvars.json --
        { "e": 4, "f": 4, "g": 4 }
        -- sub/z.auto.tfvars --
        a = "never read"
        -- late.json --
        { "f": "${kept}", "g": 5 }
    "#;
    let environment =
        [("TF_VAR_a", "env"), ("TF_VAR_b", "env"), ("TF_VAR_UNSET", "x"), ("TF_VAR_other", "x")];
    let (values, loaded) = collect(text, &environment, &["f=flag", "@late.json", "g=x", "g=y=z"]);
    assert_eq!(values, r#"a="env" b=1 c=2 d=3 e=4 f="${kept}" g="y=z""#);
    assert_eq!(loaded.report(), "");
}

const TYPED: &str = r#"
-- main.tf --
variable "untyped" {}
variable "number" { type = number }
variable "any" { type = any }
variable "list" { type = list(string) }
-- stray.tfvars --
lsit = "hunter2"
-- broken.tfvars --
any = "hunter2
-- calls.tfvars --

any = upper("hunter2")
-- declares.tfvars --
variable "any" {}
"#;

#[test]
fn text_is_parsed_by_the_declared_type() {
    let (values, loaded) =
        collect(TYPED, &[], &["untyped=[1]", "number=1+1", "any={a=1+1}", "list=[", "list=[1]"]);
    assert_eq!(values, r#"any={a:2} list=[1] number="1+1" untyped="[1]""#);
    assert_eq!(loaded.report(), "");
}

#[test]
fn faults_are_located_and_never_quote_a_value() {
    let cases = [
        ("hunter2", "error"),
        ("any =hunter2", "error"),
        ("nobody=hunter2", "error"),
        ("any=hunter2", "error <value for var.any>:1"),
        ("list=[\"hunter2\"", "error <value for var.list>:1"),
        ("@absent.tfvars", "error"),
        ("@stray.tfvars", "warning"),
        ("@broken.tfvars", "error broken.tfvars:1"),
        ("@calls.tfvars", "error calls.tfvars:2"),
        ("@declares.tfvars", "error declares.tfvars:1"),
    ];
    for (argument, expected) in cases {
        let (_, loaded) = collect(TYPED, &[], &[argument]);
        assert_eq!(loaded.report(), expected, "{argument}");
        assert!(!format!("{:?}", loaded.diags).contains("hunter2"), "{:?}", loaded.diags);
        let mut quoted = loaded.diags.iter().filter_map(|it| it.span);
        assert!(quoted.all(|span| loaded.sources.get(span.file).secrecy == Secrecy::Secret));
    }
}
