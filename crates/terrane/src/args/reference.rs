//! Holds the table against the reference page, and against the peers' own help.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use super::table::{COMMANDS, CommandSpec, GLOBAL_OPTIONS, REFUSED_COMMANDS};
use super::{find_command, find_flag, help};

fn page() -> String {
    let row =
        |option: &str, meaning: &str| format!("| `{}` | {meaning} |\n", option.replace('|', "\\|"));
    let mut page = String::from(
        "# Reference\n\nEvery command and option. [Commands](README.md) has the rules that they \
         share.\nTo write this page from the command table, run `UPDATE=1 cargo test --bin terrane current`.\n\n\
         | Before the command | Meaning |\n| --- | --- |\n",
    );
    page.extend(GLOBAL_OPTIONS.iter().map(|(option, meaning)| row(option, meaning)));
    for spec in COMMANDS {
        page += &format!("\n## {}\n\n    {}\n\n{}.", spec.name(), help::usage(spec), spec.summary);
        page.extend(spec.names[1..].iter().map(|alias| format!(" Also `{alias}`.")));
        page.extend(spec.refused.iter().map(|name| format!(" `-{name}` is refused.")));
        let rows = spec.own_flags().map(|flag| row(&help::spelling(flag), &help::meaning(flag)));
        page += &match String::from_iter(rows) {
            rows if rows.is_empty() => "\n".to_owned(),
            rows => format!("\n\n| Option | Meaning |\n| --- | --- |\n{rows}"),
        };
    }
    page += "\n## Refused commands\n\n| Command | Why |\n| --- | --- |\n";
    page.extend(REFUSED_COMMANDS.iter().map(|(name, reason)| row(name, reason)));
    page
}

/// Holds a file of the repository against what the table gives, or with `UPDATE` rewrites it.
pub(super) fn require_current(name: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(name);
    if std::env::var_os("UPDATE").is_some() {
        fs::write(&path, text).unwrap();
    }
    let is_current = fs::read_to_string(path).unwrap() == text;
    assert!(is_current, "Run `UPDATE=1 cargo test --bin terrane current`.");
}

#[test]
fn the_page_is_current() {
    require_current("docs/commands/reference.md", &page());
}

/// `tests/peer-flags.sh` records the list.
#[test]
fn every_command_and_flag_of_the_peers_is_taken_or_refused_by_name() {
    let is_known = |spec: &CommandSpec, name| find_flag(spec, name).is_ok() || spec.refuses(name);
    // The peers have no such command.
    let mut seen = BTreeSet::from(["cache prune", "explain"]);
    for line in include_str!("../../tests/peer-flags.txt").lines() {
        let (command, flags) = line.split_once(' ').unwrap().1.split_once(':').unwrap();
        if REFUSED_COMMANDS.iter().any(|(name, _)| *name == command) {
            continue;
        }
        let spec = find_command(command).unwrap();
        seen.insert(spec.name());
        for flag in flags.split_whitespace() {
            assert!(is_known(spec, &flag[1..]), "{line}: {flag}");
        }
    }
    assert_eq!(seen, COMMANDS.iter().map(CommandSpec::name).collect());
}

#[test]
fn no_command_has_two_flags_of_one_name() {
    for spec in COMMANDS {
        let mut names = BTreeSet::new();
        for name in spec.flags().map(|flag| flag.spec().name).chain(spec.refused.iter().copied()) {
            assert!(names.insert(name), "{} -{name}", spec.name());
        }
    }
}
