//! The functions that decode text. The input is their arguments, with NUL bytes between them.
#![no_main]

use terrane_expr::functions::{builtin, terraform_provider};
use terrane_expr::{Environment, Function};
use terrane_syntax::Dialect;
use terrane_value::{Number, Type, Value, json};

const DECODERS: &str = "base64decode base64gunzip cidrcontains cidrhost cidrnetmask cidrsubnet \
    cidrsubnets csvdecode format formatdate formatlist parseint regex regexall replace \
    textdecodebase64 textencodebase64 timeadd timecmp tonumber urldecode yamldecode";

/// A further argument of any type is read as JSON, to give `format` more than strings.
fn call(function: &Function, environment: &Environment, fields: &[&str]) -> Option<Value> {
    let fixed = function.parameters().len();
    let (first, rest) = fields.split_at_checked(fixed)?;
    let mut arguments: Vec<_> = first.iter().copied().map(Value::string).collect();
    if let Some(parameter) = function.variadic() {
        arguments.extend(rest.iter().map(|&field| match json::decode_implied(field) {
            Ok(value) if parameter.ty == Type::Dynamic => value,
            _ => Value::string(field),
        }));
    }
    function.call(environment, arguments).ok()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let mut fields: Vec<_> = text.split('\0').collect();
    if fields.len() == 1 {
        fields.push("");
    }
    let environment = terrane_fuzz::environment(Dialect::OpenTofu);
    for name in DECODERS.split(' ') {
        call(builtin(name).unwrap(), &environment, &fields);
    }
    call(&terraform_provider("decode_tfvars").unwrap(), &environment, &fields);

    let original = Value::string(fields[0]);
    for codec in [["base64gzip", "base64gunzip"], ["yamlencode", "yamldecode"]] {
        let step = |value, name| builtin(name).unwrap().call(&environment, vec![value]).unwrap();
        assert_eq!(codec.into_iter().fold(original.clone(), step), original, "{codec:?}");
    }
    if let Some(number) = Number::parse(fields[0]) {
        assert_eq!(Number::parse(&number.to_string()), Some(number));
    }
});
