//! Addresses in flags, operands and files.

use terrane_addr::{InstanceKey, Mode, Pattern, ResourceInstance, Target};
use terrane_config::{Disk, Files};
use terrane_diag::{Diagnostic, Diagnostics, Reported, Secrecy, Span};

use crate::args::Flag;
use crate::context::{Context, OrReport};
use crate::io_error;

pub fn target(text: &str) -> Result<Target, Diagnostic> {
    let is_stored = |it: &Target| !matches!(it.mode(), Some(Mode::Action | Mode::List));
    parse_if(text, is_stored, "This is not a resource or a module. To run an action, use -invoke.")
}

/// An address, or what only its `*` keeps from being one.
pub fn pattern(text: &str) -> Result<Pattern, Diagnostic> {
    match text.parse() {
        Ok(glob @ Pattern::Glob(_)) => Ok(glob),
        Err(error) if text.contains('*') => {
            Err(Diagnostic::error(format!("Invalid pattern {text:?}"), error.to_string()))
        }
        _ => target(text).map(Pattern::Address),
    }
}

pub fn action(text: &str) -> Result<Target, Diagnostic> {
    let is_action = |it: &Target| it.mode() == Some(Mode::Action);
    parse_if(text, is_action, "Name an action, as in action.TYPE.NAME.")
}

fn parse_if(text: &str, suits: fn(&Target) -> bool, otherwise: &str) -> Result<Target, Diagnostic> {
    let unsuitable = || Diagnostic::error(format!("Invalid address {text:?}"), otherwise);
    Some(parse(text)?).filter(suits).ok_or_else(unsuitable)
}

fn parse(text: &str) -> Result<Target, Diagnostic> {
    (text.parse::<Target>())
        .map_err(|error| Diagnostic::error(format!("Invalid address {text:?}"), error.to_string()))
}

pub fn instance(text: &str) -> Result<ResourceInstance, Diagnostic> {
    match target(text)? {
        Target::Instance(instance) => Ok(instance),
        Target::Resource(resource) => Ok(resource.instance(InstanceKey::None)),
        Target::Module(_) => Err(Diagnostic::error(
            format!("Invalid address {text:?}"),
            "This is a module, but one resource instance is needed.",
        )),
    }
}

pub fn managed_instance(text: &str) -> Result<ResourceInstance, Diagnostic> {
    Some(instance(text)?).filter(|instance| instance.resource.mode == Mode::Managed).ok_or_else(
        || {
            Diagnostic::error(
                format!("Invalid address {text:?}"),
                "This needs a managed resource, not a data source or an ephemeral one.",
            )
        },
    )
}

/// The addresses that a flag gives, and those in the files that another names.
pub fn targets(
    context: &Context,
    flag: Flag,
    file_flag: Flag,
    diags: &mut Diagnostics,
) -> Vec<Pattern> {
    let mut targets: Vec<_> =
        context.args.texts(flag).filter_map(|text| pattern(text).or_report(diags).ok()).collect();
    for path in context.args.texts(file_flag) {
        targets.extend(read_targets(context, path, diags).unwrap_or_default());
    }
    // An empty list of targets must not widen to everything.
    if targets.is_empty()
        && flag == Flag::Target
        && context.args.has(file_flag)
        && !diags.has_errors()
    {
        let detail = "-target-file names no address. To work on everything, leave the option out.";
        diags.push(Diagnostic::error("No targets", detail));
    }
    targets
}

/// One address a line; lines that start with `#` are comments.
fn read_targets(
    context: &Context,
    path: &str,
    diags: &mut Diagnostics,
) -> Result<Vec<Pattern>, Reported> {
    let bytes =
        Disk.read(path.as_ref()).map_err(|error| io_error("read", path, error)).or_report(diags)?;
    let file = terrane_syntax::read_source(context.sources, path, bytes, Secrecy::Quotable, diags)?;
    let mut targets = Vec::new();
    let mut start = 0;
    for line in file.text.split_inclusive(['\n', '\r']) {
        let span = Span { file: file.id, start, end: start + line.trim_end().len() as u32 };
        start += line.len() as u32;
        let text = line.trim_start_matches('\u{feff}').trim();
        if !text.is_empty() && !text.starts_with('#') {
            targets.extend(pattern(text).map_err(|error| error.at(span)).or_report(diags));
        }
    }
    Ok(targets)
}
