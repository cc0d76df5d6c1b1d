//! `metadata functions`.

use std::collections::BTreeMap;
use std::sync::Arc;

use terrane_diag::{Diagnostics, Reported};
use terrane_expr::{Accepts, Parameter, function_names, functions};
use terrane_provider::{FunctionParameter, FunctionSignature, ProviderSchema, builtin};
use terrane_render::json;
use terrane_syntax::Dialect;
use terrane_value::{Str, Type};

use crate::context::{Context, OrReport};
use crate::ui::terminal;

/// A line for each function: its name, and the rest of a sentence.
const DESCRIPTIONS: &str = include_str!("functions.txt");

pub fn run(context: &Context, diags: &mut Diagnostics) -> Result<(), Reported> {
    context.args.require_json().or_report(diags)?;
    // All of them work here, but an editor should offer only what the project's peer has too.
    let foreign = match context.dialect() {
        Dialect::Terraform => ["base64gunzip", "cidrcontains", "urldecode"].as_slice(),
        Dialect::OpenTofu => &["convert"],
    };
    let mut all = BTreeMap::new();
    for name in function_names().filter(|name| !foreign.contains(name)) {
        let mut signature = signature(name);
        // Terraform takes this one's argument as an expression, and so knows more of its result.
        if (name, context.dialect()) == ("templatestring", Dialect::Terraform) {
            signature.returns = Type::String;
        }
        all.extend([(format!("core::{name}"), signature.clone()), (name.to_owned(), signature)]);
    }
    terminal::print(json::function_signatures(&all));
    Ok(())
}

/// The built-in provider's schema, with the functions that the evaluator has on its behalf.
pub fn with_builtin_functions() -> Arc<ProviderSchema> {
    let mut schema = Arc::into_inner(builtin::schema()).expect("each call makes a schema");
    for name in ["decode_tfvars", "encode_expr", "encode_tfvars"] {
        schema.add_function(name.into(), move || Some(signature(name)));
    }
    Arc::new(schema)
}

fn signature(name: &str) -> FunctionSignature {
    let of_provider = functions::terraform_provider(name);
    let any = |name: &str, accepts| Parameter { name: name.into(), ty: Type::Dynamic, accepts };
    let plain = |name| any(name, Accepts::empty());
    let (parameters, variadic, returns) = match functions::builtin(name).or(of_provider.as_deref())
    {
        Some(it) => (it.parameters().to_vec(), it.variadic().cloned(), it.return_type()),
        None if name == "can" => (vec![plain("expression")], None, Type::Bool),
        None if name == "try" => (Vec::new(), Some(plain("expressions")), Type::Dynamic),
        None => (vec![any("value", Accepts::NULL), plain("type")], None, Type::Dynamic),
    };
    let parameter = |Parameter { name, ty, accepts }| FunctionParameter {
        name,
        ty,
        allow_null: accepts.contains(Accepts::NULL),
        allow_unknown: accepts.contains(Accepts::UNKNOWN),
        description: Str::new(),
    };
    let text = DESCRIPTIONS.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    FunctionSignature {
        parameters: parameters.into_iter().map(parameter).collect(),
        variadic: variadic.map(parameter),
        returns,
        summary: Str::new(),
        description: text.map(|text| format!("`{name}` {text}.").into()).unwrap_or_default(),
        deprecation_message: Str::new(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_function_is_described() {
        for name in terrane_expr::function_names() {
            assert!(!super::signature(name).description.is_empty(), "{name}");
        }
    }
}
