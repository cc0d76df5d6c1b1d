//! `output`.

use std::collections::BTreeMap;

use terrane_diag::{Diagnostic, Diagnostics, Reported, did_you_mean};
use terrane_render::{human, json};
use terrane_state::OutputValue;
use terrane_value::{Str, Type, Value, convert};

use crate::args::{Args, Flag};
use crate::backend;
use crate::context::{Context, OrReport};
use crate::ui::terminal;

type Outputs = BTreeMap<Str, OutputValue>;

pub fn run(context: &Context, diags: &mut Diagnostics) -> Result<(), Reported> {
    let args = context.args;
    args.exclusive(&[Flag::Raw], &[Flag::Json]).or_report(diags)?;
    let name = args.operands.first();
    if args.is_on(Flag::Raw) && name.is_none() {
        let detail = "-raw writes one value, so it needs a name: terrane output -raw NAME.";
        return Err(diags.fail(Diagnostic::error("Output name required", detail)));
    }
    let state = backend::read(context, diags)?.map(|it| it.state).unwrap_or_default();
    // The peers succeed here even when a name is given, and scripts depend on that.
    if state.outputs.is_empty() && !args.is_on(Flag::Json) {
        let detail =
            "The state has no outputs. Those of a new configuration appear after an apply.";
        diags.push(Diagnostic::warning("No outputs found", detail));
        return Ok(());
    }
    let print: fn(String) =
        if args.is_on(Flag::Raw) { terminal::print_verbatim } else { terminal::print };
    print(match name {
        Some(name) => one(args, &state.outputs, name).or_report(diags)?,
        None if args.is_on(Flag::Json) => json::outputs(&state.outputs),
        None => human::outputs(&state, context.view.style),
    });
    Ok(())
}

/// Asking for a sensitive output by name shows it.
fn one(args: &Args, outputs: &Outputs, name: &str) -> Result<String, Diagnostic> {
    let Some(OutputValue { value, .. }) = outputs.get(name) else {
        let detail = format!(
            "The state has no such output.{} A new output appears after an apply, and a null one never does.",
            did_you_mean(name, outputs.keys())
        );
        return Err(Diagnostic::error(format!("Output {name:?} not found"), detail));
    };
    if args.is_on(Flag::Raw) {
        raw(name, value)
    } else if args.is_on(Flag::Json) {
        Ok(json::value(value))
    } else {
        Ok(human::value(value) + "\n")
    }
}

fn raw(name: &str, value: &Value) -> Result<String, Diagnostic> {
    let text = convert(value, &Type::String).ok().and_then(|text| Some(text.as_str()?.to_string()));
    text.ok_or_else(|| {
        let found = if value.is_null() {
            "null".to_owned()
        } else {
            format!("of type {}", value.ty().friendly_name())
        };
        let detail =
            format!("-raw writes a string, number or bool, but {name:?} is {found}. Use -json.");
        Diagnostic::error("Unsupported value for raw output", detail)
    })
}
