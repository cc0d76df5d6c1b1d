//! Replays the peers' recorded answers, and tests what is ours: limits, secrecy and growth.

use std::fmt::Write;
use std::sync::{Arc, LazyLock};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use terrane_diag::{Diagnostics, Reported, Secrecy, Sources, Span};
use terrane_syntax::{Dialect, Traversal, parse_expression};
use terrane_value::{Data, Marks, Type, Value};

use crate::{CallError, Environment, Function, Phase, Scope, evaluate};

static MANY: LazyLock<Value> =
    LazyLock::new(|| super::string_list((0..20_000).map(|n| n.to_string())));

/// Has `unknown.TYPE`, `ephemeral`, `dir` (of test files), `many` and the built-in provider.
struct TestScope(Environment);

impl Scope for TestScope {
    fn lookup(&self, name: &Traversal, _: &mut Diagnostics) -> Result<(Value, usize), Reported> {
        let types = [
            ("any", Type::Dynamic),
            ("bool", Type::Bool),
            ("number", Type::Number),
            ("string", Type::String),
            ("list", Type::list(Type::String)),
            ("set", Type::set(Type::String)),
            ("map", Type::map(Type::String)),
            ("tuple", Type::tuple([Type::String, Type::Number])),
            ("object", Type::object([("a".into(), Type::String), ("b".into(), Type::Number)])),
        ];
        let value = match name.root.as_str() {
            "unknown" => Value::object(types.map(|(name, ty)| (name.into(), Value::unknown(ty)))),
            "ephemeral" => Value::string("hunter2").with_marks(Marks::EPHEMERAL),
            "dir" => Value::string("src/functions/testdata/files"),
            "many" => MANY.clone(),
            other => panic!("no test value is named {other}"),
        };
        Ok((value, 0))
    }

    fn provider_function(
        &self,
        name: &str,
        _: Span,
        _: &mut Diagnostics,
    ) -> Result<Arc<Function>, Reported> {
        Ok(super::terraform_provider(name.trim_start_matches("terraform::")).unwrap())
    }

    fn environment(&self) -> &Environment {
        &self.0
    }
}

fn planning() -> Phase {
    Phase::Plan { timestamp: "2031-04-05T06:07:08.9Z".parse().unwrap() }
}

/// The value, or the first error's text.
fn run(source: &str, phase: Phase) -> Result<Value, String> {
    let (sources, mut diags) = (Sources::default(), Diagnostics::default());
    let expr = parse_expression(&sources.add("test", source.into(), Secrecy::Quotable), &mut diags);
    assert!(diags.is_empty(), "{source}: {diags:?}");
    let scope = TestScope(Environment::new(Dialect::Terraform, phase, sources));
    let value = evaluate(&expr, &scope, &mut diags);
    diags.first().map_or(Ok(value), |error| Err(error.detail.clone()))
}

fn quote(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' | '\n' => c.escape_default().to_string(),
        ' '..='~' => c.to_string(),
        _ => c.escape_unicode().to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn commas(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}

fn show_type(ty: &Type) -> String {
    let inner = || commas(ty.children().iter().map(show_type));
    match ty {
        Type::List(_) => format!("list({})", inner()),
        Type::Set(_) => format!("set({})", inner()),
        Type::Map(_) => format!("map({})", inner()),
        Type::Tuple(_) => format!("tuple({})", inner()),
        Type::Object(object) => {
            let attributes =
                object.iter().map(|(k, ty)| format!("{}: {}", quote(k), show_type(ty)));
            format!("object({})", commas(attributes))
        }
        _ => ty.to_string(),
    }
}

/// The notation of the tables, which leaves out nothing that a plan can record.
fn show(value: &Value) -> String {
    let ty = show_type(value.ty_ref());
    let kind = match value.ty_ref().is_collection() {
        true if value.children().is_empty() => &ty,
        true => ty.split('(').next().unwrap(),
        false => "",
    };
    match value.data() {
        _ if value.marks() == Marks::SENSITIVE => {
            format!("sensitive({})", show(&value.unmarked_deep()))
        }
        _ if !value.marks().is_empty() => format!("ephemeral({})", show(&value.unmarked())),
        Data::Null(Type::Dynamic) => "null".into(),
        Data::Null(_) => format!("null({ty})"),
        Data::Bool(truth) => truth.to_string(),
        Data::Number(number) => number.to_string(),
        Data::String(text) => quote(text),
        Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
            format!("{kind}[{}]", commas(items.iter().map(show)))
        }
        Data::Map(fields) | Data::Object(fields) => {
            let entries =
                fields.iter().map(|(key, value)| format!("{}: {}", quote(key), show(value)));
            format!("{kind}{{{}}}", commas(entries))
        }
        Data::Unknown(unknown) => {
            let known = unknown.refinement();
            let facts = [
                Some(ty),
                known.not_null.then(|| "not null".into()),
                (!known.prefix.is_empty()).then(|| format!("prefix {}", quote(&known.prefix))),
                known.lower.as_ref().map(|bound| format!("min {}", bound.value)),
                known.upper.as_ref().map(|bound| format!("max {}", bound.value)),
                (known.min_length > 0).then(|| format!("min {}", known.min_length)),
                known.max_length.map(|length| format!("max {length}")),
            ];
            format!("unknown({})", commas(facts.into_iter().flatten()))
        }
    }
}

/// Each line is `EXPRESSION  => ANSWER`. An answer of `error TEXT` wants that text in the message.
fn replay(table: &'static str) {
    let rows = table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let check = move || {
        let mut report = String::new();
        for (source, wanted) in rows.map(|row| row.split_once("  => ").unwrap()) {
            let found = run(source, planning()).map(|value| show(&value));
            let agrees = match (&found, wanted.strip_prefix("error")) {
                (Err(message), Some(part)) => message.contains(part.trim()),
                _ => found.as_deref() == Ok(wanted),
            };
            if !agrees {
                let found = found.unwrap_or_else(|message| format!("error {message}"));
                writeln!(report, "{source}\n  wanted {wanted}\n  found  {found}").unwrap();
            }
        }
        report
    };
    let thread = std::thread::Builder::new().stack_size(256 << 20).spawn(check).unwrap();
    let report = thread.join().unwrap();
    assert!(report.is_empty(), "{report}");
}

#[test]
fn agrees_with_terraform() {
    replay(include_str!("testdata/terraform.txt"));
}

#[test]
fn treats_each_kind_of_argument_as_terraform_does() {
    replay(include_str!("testdata/arguments.txt"));
}

#[test]
fn agrees_with_opentofu() {
    replay(include_str!("testdata/opentofu.txt"));
}

#[test]
fn keeps_its_own_promises() {
    replay(include_str!("testdata/ours.txt"));
}

#[test]
fn impure_functions_wait_for_apply() {
    let Phase::Plan { timestamp } = planning() else { unreachable!() };
    let applied = |source| show(&run(source, Phase::Apply { plan_timestamp: timestamp }).unwrap());
    assert_eq!(applied("plantimestamp()"), "\"2031-04-05T06:07:08Z\"");
    assert_eq!(
        applied("[length(timestamp()), length(uuid()), uuid() == uuid()]"),
        "[20, 36, false]"
    );
    assert_eq!(show(&run("plantimestamp()", Phase::Validate).unwrap()), "unknown(string)");
    let hash = applied("bcrypt(\"word\", 4)");
    assert!(hash.starts_with("\"$2a$04$"));
    assert!(bcrypt::verify("word", hash.trim_matches('"')).unwrap());
}

#[test]
fn no_error_repeats_a_marked_argument() {
    let secret = Value::string("/hunter2(%${hunter2/");
    let shapes = [
        secret.clone(),
        Value::tuple(vec![secret.clone(), Value::null(Type::String)]),
        Value::object([("hunter2 ".into(), Value::null(Type::Dynamic))]),
    ];
    let others = [Value::string("10.0.0.0/8"), Value::number(7), Value::object([])];
    let environment = Environment::new(Dialect::Terraform, planning(), Sources::default());
    let quote_back =
        |args: &[Value]| Err(CallError { argument: None, message: format!("{args:?}") });
    let external = Function::external(vec![], Some(super::any("all")), Type::Bool, quote_back);
    let mut hidden = 0;
    for function in super::names().map(|name| super::builtin(name).unwrap()).chain([&external]) {
        let count = function.parameters().len() + usize::from(function.variadic().is_some());
        for (shape, other) in shapes.iter().flat_map(|s| others.iter().map(move |o| (s, o))) {
            for (at, marks) in (0..count).flat_map(|at| Marks::all().iter().map(move |m| (at, m))) {
                let mut args = vec![other.clone(); count];
                args[at] = shape.with_marks(marks);
                if let Err(CallError { message, .. }) = function.call(&environment, args) {
                    assert!(!message.contains("hunter2"), "{message}");
                    hidden += usize::from(message.contains("hidden"));
                }
            }
        }
    }
    assert!(hidden > 500, "only {hidden} calls had anything to hide");
}

#[test]
fn fileset_follows_links_but_not_round_a_loop_for_ever() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().join(name);
    std::fs::create_dir_all(at("real")).unwrap();
    std::fs::create_dir_all(at("site")).unwrap();
    std::fs::write(at("real/a"), "").unwrap();
    for (link, target) in [("site/link", "../real"), ("real/loop", "."), ("site/gone", "nowhere")] {
        std::os::unix::fs::symlink(target, at(link)).unwrap();
    }
    let found = run(&format!("fileset({:?}, \"**\")", at("site")), planning());
    assert_eq!(show(&found.unwrap()), "set[\"link/a\"]");
}

fn call(name: &str, args: &[&Value]) -> Result<Value, CallError> {
    let environment = Environment::new(Dialect::Terraform, planning(), Sources::default());
    super::builtin(name).unwrap().call(&environment, args.iter().copied().cloned().collect())
}

/// Text made of the pieces that the parsers and writers here treat specially.
fn awkward_text() -> impl Strategy<Value = Value> {
    let pieces = "\n|\n  |\r|\t| |: |- |? |#|\"|'|\\|\\'|[|]|{|}|(|)|,|&a|*a|!|!!str|>|>+|%|---|...\
                  |$|^|.|+|0|1e3|é|\u{feff}|\u{85}|\u{2028}|🌋|a word|\\x|\\Q|\\p|(?|[:|d|s|P|T";
    let piece = prop::sample::select(pieces.split('|').chain(["|"]).collect::<Vec<_>>());
    prop::collection::vec(piece, 0..12).prop_map(|pieces| Value::string(pieces.concat()))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 512,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn decoders_undo_encoders(text in awkward_text()) {
        for (encode, decode) in [("base64gzip", "base64gunzip"), ("urlencode", "urldecode")] {
            assert_eq!(call(decode, &[&call(encode, &[&text]).unwrap()]).as_ref(), Ok(&text));
        }
        let nested = Value::object([(text.as_str().unwrap().clone(), Value::tuple(vec![text]))]);
        assert_eq!(call("yamldecode", &[&call("yamlencode", &[&nested]).unwrap()]), Ok(nested));
    }

    #[test]
    fn parsers_answer_or_refuse_in_printable_words(text in awkward_text()) {
        let time = Value::string("2030-01-31T23:59:00Z");
        let results = [
            call("yamldecode", &[&text]),
            call("csvdecode", &[&text]),
            call("urldecode", &[&text]),
            call("cidrnetmask", &[&text]),
            call("format", &[&text, &text]),
            call("regexall", &[&text, &text]),
            call("formatdate", &[&text, &time]),
            call("timeadd", &[&time, &text]),
            call("fileset", &[&Value::string("/nonexistent"), &text]),
        ];
        for error in results.into_iter().filter_map(Result::err) {
            assert!(!error.message.contains(char::is_control), "{error:?}");
        }
    }
}

#[test]
fn yaml_gives_back_every_short_string_of_awkward_characters() {
    let environment = Environment::new(Dialect::Terraform, Phase::Validate, Sources::default());
    let call = |value, name| super::builtin(name).unwrap().call(&environment, vec![value]).unwrap();
    let mut texts = vec![String::new()];
    for _ in 0..4 {
        let alphabet = "a \n\u{2028}\u{2029}\u{301}\u{feff}#\\'";
        texts =
            texts.iter().flat_map(|t| alphabet.chars().map(move |c| format!("{t}{c}"))).collect();
        for original in texts.iter().map(|text| Value::string(text.as_str())) {
            assert_eq!(call(call(original.clone(), "yamlencode"), "yamldecode"), original);
        }
    }
}
