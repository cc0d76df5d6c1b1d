//! Help, laid out from the table.

use super::flags::{Flag, Takes};
use super::table::{COMMANDS, CommandSpec};

/// The list of commands whose names start with `prefix`.
pub fn overview(prefix: &str) -> String {
    let commands = COMMANDS.iter().filter(|spec| spec.name().starts_with(prefix));
    let commands = columns(commands.map(|spec| (spec.name().to_owned(), spec.summary)).collect());
    let options = columns(vec![
        ("-chdir=DIR".into(), "Work in another folder. It goes before the command."),
        ("-help".into(), "Show this list, or a command's options."),
        ("-version".into(), "The same as the version command."),
    ]);
    format!(
        "Usage: terrane [-chdir=DIR] COMMAND [options] [operands]\n\n\
         Commands:\n{commands}\nGlobal options:\n{options}"
    )
}

pub fn usage(spec: &CommandSpec) -> String {
    format!("terrane {} [options] {}", spec.name(), spec.operands.join(" ")).trim_end().to_owned()
}

pub fn command(spec: &CommandSpec) -> String {
    let options = columns(spec.flags().map(|flag| (spelling(flag), flag.spec().help)).collect());
    format!("Usage: {}\n\n{}.\n\nOptions:\n{options}", usage(spec), spec.summary)
}

/// The flag as one would write it to change the default.
pub fn spelling(flag: Flag) -> String {
    let spec = flag.spec();
    let value = match spec.takes {
        Takes::Switch(false) => return format!("-{}", spec.name),
        Takes::Switch(true) => "false",
        Takes::Text(name) => name,
        Takes::Count => "N",
        Takes::Duration => "DURATION",
    };
    format!("-{}={value}", spec.name)
}

fn columns(rows: Vec<(String, &str)>) -> String {
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or_default();
    rows.iter().map(|(name, text)| format!("  {name:width$}  {text}\n")).collect()
}
