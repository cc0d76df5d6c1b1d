//! Help, laid out from the table.

use super::flags::{Flag, Takes};
use super::table::{COMMANDS, CommandSpec, GLOBAL_OPTIONS};

/// The list of commands that have a name that starts with `prefix`.
pub fn overview(prefix: &str) -> String {
    let options = GLOBAL_OPTIONS.iter().map(|&(option, help)| (option.into(), help.into()));
    format!(
        "Usage: terrane [global options] COMMAND [options] [operands]\n\n\
         Commands:\n{}\nGlobal options:\n{}",
        commands(prefix),
        columns(options.collect())
    )
}

fn commands(prefix: &str) -> String {
    let listed = COMMANDS.iter().filter(|spec| spec.answers_to(prefix));
    columns(listed.map(|spec| (spec.name().into(), spec.summary.into())).collect())
}

pub fn usage(spec: &CommandSpec) -> String {
    format!("terrane {} [options] {}", spec.name(), spec.operands.join(" ")).trim_end().to_owned()
}

pub fn command(spec: &CommandSpec) -> String {
    let options = columns(spec.flags().map(|flag| (spelling(flag), meaning(flag))).collect());
    let text = format!("Usage: {}\n\n{}.\n\nOptions:\n{options}", usage(spec), spec.summary);
    match commands(&format!("{} ", spec.name())) {
        more if more.is_empty() => text,
        more => format!("{text}\nSubcommands:\n{more}"),
    }
}

/// The flag as one would write it to change the default.
pub fn spelling(flag: Flag) -> String {
    let spec = flag.spec();
    let value = match spec.takes {
        Takes::Switch(false) => return format!("-{}", spec.name),
        Takes::Switch(true) => "false",
        Takes::Text(name) | Takes::OneOf(name, _) => name,
        Takes::Count => "N",
        Takes::Duration => "DURATION",
    };
    format!("-{}={value}", spec.name)
}

pub fn meaning(flag: Flag) -> String {
    match flag.spec().takes {
        Takes::OneOf(_, choices) => format!("{}: {}.", flag.spec().help, choices.join(", ")),
        _ => flag.spec().help.to_owned(),
    }
}

fn columns(rows: Vec<(String, String)>) -> String {
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or_default();
    rows.iter().map(|(name, text)| format!("  {name:width$}  {text}\n")).collect()
}
