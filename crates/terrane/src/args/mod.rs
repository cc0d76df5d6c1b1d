//! Reads the command line as Terraform and OpenTofu do.

pub mod addresses;
mod completion;
mod flags;
pub mod help;
#[cfg(test)]
mod manual;
pub mod mistyped;
mod parsed;
#[cfg(test)]
mod reference;
pub mod shell;
mod table;

use std::collections::VecDeque;
use std::path::PathBuf;

use terrane_diag::{Diagnostic, did_you_mean};
use terrane_value::parse_duration;

pub use completion::complete;
pub use flags::Flag;
use flags::Takes;
pub use parsed::Args;
use parsed::Setting;
pub use table::Command;
use table::{COMMANDS, CommandSpec, EVERYWHERE, GLOBAL_OPTIONS, REFUSED_COMMANDS};

#[derive(Debug)]
pub enum Request {
    Run(Args),
    Help(String),
    /// Installs completion in the user's shells, or removes it.
    SetUpShell {
        install: bool,
    },
    /// No command was given. Holds the list to choose from, and the peers' exit status.
    Incomplete(String, u8),
}

/// `variable` reads the environment, for `TF_CLI_ARGS` and its forms for each command.
pub fn parse(
    words: Vec<String>,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Request, Diagnostic> {
    let mut words = VecDeque::from(words);
    let mut globals = Globals::take(&mut words)?;
    if let Some(install) = globals.autocomplete {
        return Ok(Request::SetUpShell { install });
    }
    let mut name = match words.pop_front() {
        _ if globals.version => "version".to_owned(),
        Some(word) if word != "help" => word,
        None if !globals.help => return Ok(Request::Incomplete(help::overview(""), 127)),
        _ => return Ok(Request::Help(help::overview(""))),
    };
    if name.contains(' ') {
        let name = mistyped::shortened(&name);
        let detail = format!("{name:?} was given as one word. Remove the quotes around it.");
        return Err(Diagnostic::error("Unknown command", detail));
    }
    let group = format!("{name} ");
    if COMMANDS.iter().any(|spec| spec.answers_to(&group)) {
        globals.help |= words.front().is_some_and(|word| asks_for_help(word));
        match words.pop_front_if(|word| !word.starts_with('-')) {
            Some(word) => name = group + &word,
            // `providers` is a command too.
            None if find_command(&name).is_ok() => {}
            None if globals.help => return Ok(Request::Help(help::overview(&group))),
            None => return Ok(Request::Incomplete(help::overview(&group), 1)),
        }
    }
    let spec = find_command(&name)?;
    if globals.help || words.iter().any(|word| asks_for_help(word)) {
        return Ok(Request::Help(help::command(spec)));
    }
    let mut all = globals.passed_on;
    for name in [format!("TF_CLI_ARGS_{}", name.replace([' ', '-'], "_")), "TF_CLI_ARGS".into()] {
        all.extend(split_words(&name, &variable(&name).unwrap_or_default())?);
    }
    all.extend(words);
    let mut args = Args {
        command: spec.command,
        name,
        chdir: globals.chdir,
        operands: Vec::new(),
        settings: Vec::new(),
    };
    read_words(spec, all, &mut args)?;
    check_operands(spec, &args.operands)?;
    Ok(Request::Run(args))
}

/// What may come before the command.
#[derive(Default)]
struct Globals {
    chdir: Option<PathBuf>,
    help: bool,
    version: bool,
    autocomplete: Option<bool>,
    passed_on: Vec<String>,
}

impl Globals {
    fn take(words: &mut VecDeque<String>) -> Result<Self, Diagnostic> {
        let mut globals = Self::default();
        while let Some(word) = words.pop_front_if(|word| word.starts_with('-')) {
            match split_flag(&word) {
                Some(("chdir", value)) => {
                    let folder = value.map(str::to_owned).or_else(|| words.pop_front());
                    let folder = folder.filter(|folder| !folder.is_empty());
                    globals.chdir = Some(folder.ok_or_else(|| missing_value("-chdir=DIR"))?.into());
                }
                Some(("v" | "version", None)) => globals.version = true,
                Some(("install-autocomplete", None)) => globals.autocomplete = Some(true),
                Some(("uninstall-autocomplete", None)) => globals.autocomplete = Some(false),
                Some(("no-color", None)) => globals.passed_on.push(word),
                Some(("json", None)) if globals.version => globals.passed_on.push(word),
                _ if asks_for_help(&word) => globals.help = true,
                flag => {
                    let name = flag.map_or("", |(name, _)| name);
                    let options = GLOBAL_OPTIONS.iter().filter_map(|it| it.0.split('=').next());
                    let hint = did_you_mean(&format!("-{name}"), options);
                    let detail = format!(
                        "A command's options, such as -{name}, go after the command.{hint}"
                    );
                    return Err(Diagnostic::error("Unknown global option", detail));
                }
            }
        }
        Ok(globals)
    }
}

fn asks_for_help(word: &str) -> bool {
    matches!(split_flag(word), Some(("h" | "help", None)))
}

/// The name and value of `-name`, `--name`, `-name=value` or `--name=value`.
fn split_flag(word: &str) -> Option<(&str, Option<&str>)> {
    let flag =
        word.strip_prefix("--").or(word.strip_prefix('-')).filter(|flag| !flag.is_empty())?;
    Some(flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value))))
}

fn split_words(variable: &str, text: &str) -> Result<Vec<String>, Diagnostic> {
    shlex::split(text).ok_or_else(|| {
        let detail =
            "It is split into words as a shell would, and a quote or escape is not closed.";
        Diagnostic::error(format!("Invalid {variable} environment variable"), detail)
    })
}

fn find_command(name: &str) -> Result<&'static CommandSpec, Diagnostic> {
    COMMANDS.iter().find(|spec| spec.names.contains(&name)).ok_or_else(|| {
        if let Some((_, reason)) = REFUSED_COMMANDS.iter().find(|refused| refused.0 == name) {
            return Diagnostic::error(format!("\"{name}\" is not supported"), *reason);
        }
        let (hint, name) = (similar_command(name), mistyped::shortened(name));
        let detail = format!("There is no command {name:?}.{hint} \"terrane -help\" lists them.");
        Diagnostic::error("Unknown command", detail)
    })
}

/// Also finds a command whose family was left out, as in `terrane pull`.
fn similar_command(name: &str) -> String {
    let names = || COMMANDS.iter().map(CommandSpec::name);
    let mut members = names().filter(|it| it.split_once(' ').is_some_and(|it| it.1 == name));
    match (members.next(), members.next()) {
        (Some(only), None) => format!(" Did you mean {only:?}?"),
        _ => did_you_mean(name, names().chain(names().filter_map(|it| it.split(' ').next()))),
    }
}

fn unsupported(what: &str) -> Diagnostic {
    Diagnostic::error(
        format!("\"{what}\" is not supported"),
        "Terrane does not have this, so it has done nothing. Terraform or OpenTofu can run it in the \
         same folder, on the same state.",
    )
}

fn missing_value(spelling: &str) -> Diagnostic {
    Diagnostic::error("Missing option value", format!("This option needs a value: {spelling}."))
}

/// Flags end at the first operand or at `--`, except for two that the peers take anywhere.
fn read_words(spec: &CommandSpec, words: Vec<String>, args: &mut Args) -> Result<(), Diagnostic> {
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        if word == "--" {
            args.operands.extend(words);
            break;
        }
        let Some((name, value)) = split_flag(&word) else {
            args.operands.push(word);
            continue;
        };
        let flag = find_flag(spec, name)?;
        if !args.operands.is_empty() && !EVERYWHERE.contains(&flag) {
            let detail = format!("Put -{name} before the operands: {}.", help::usage(spec));
            return Err(Diagnostic::error("Option after an operand", detail));
        }
        let value = match (value, flag.spec().takes) {
            (Some(value), _) => value.to_owned(),
            (None, Takes::Switch(_)) => "true".to_owned(),
            (None, _) => words.next().ok_or_else(|| missing_value(&help::spelling(flag)))?,
        };
        args.settings.push((flag, read_setting(flag, value)?));
    }
    Ok(())
}

fn find_flag(spec: &CommandSpec, name: &str) -> Result<Flag, Diagnostic> {
    spec.flags().find(|flag| flag.spec().name == name).ok_or_else(|| {
        let command = spec.name();
        if spec.refuses(name) {
            let refusal = unsupported(&format!("{command} -{name}"));
            let reason = table::REFUSED_FLAGS.iter().find(|refused| refused.0 == name);
            return Diagnostic { detail: reason.map_or(refusal.detail, |it| it.1.into()), ..refusal };
        }
        let names = spec.flags().map(|flag| format!("-{}", flag.spec().name));
        let hint = match name {
            "chdir" => " It goes before the command.".to_owned(),
            _ => did_you_mean(&format!("-{name}"), names),
        };
        let detail = format!(
            "The {command} command has no option -{name}.{hint} \"terrane {command} -help\" lists its options."
        );
        Diagnostic::error("Unknown option", detail)
    })
}

fn read_setting(flag: Flag, value: String) -> Result<Setting, Diagnostic> {
    let one_of;
    let (setting, wanted) = match flag.spec().takes {
        Takes::Text(_) => return Ok(Setting::Text(value)),
        Takes::OneOf(_, choices) => {
            one_of = format!("one of {}", choices.join(", "));
            (choices.contains(&value.as_str()).then(|| Setting::Text(value.clone())), &*one_of)
        }
        Takes::Switch(_) => (parse_bool(&value).map(Setting::Switch), "true or false"),
        Takes::Count => {
            let count = value.parse().ok().filter(|&count| count > 0);
            (count.map(Setting::Count), "a whole number, 1 or more")
        }
        Takes::Duration => {
            (parse_duration(&value).map(Setting::Duration), "a duration such as 30s or 1m30s")
        }
    };
    setting.ok_or_else(|| {
        let value = mistyped::shortened(&value);
        let detail = format!("-{} needs {wanted}, not {value:?}.", flag.spec().name);
        Diagnostic::error("Invalid option value", detail)
    })
}

pub fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

fn check_operands(spec: &CommandSpec, given: &[String]) -> Result<(), Diagnostic> {
    let least = spec.operands.iter().filter(|operand| !operand.starts_with('[')).count();
    let repeats = spec.operands.iter().any(|operand| operand.contains("..."));
    let usage = format!("Usage: {}", help::usage(spec));
    match given.get(spec.operands.len()) {
        _ if given.len() < least => Err(Diagnostic::error("Missing operand", usage)),
        Some(extra) if !repeats => {
            let is_folder = std::path::Path::new(extra).is_dir();
            let hint = if is_folder {
                "\n\nTo work in another folder, put -chdir=DIR before the command."
            } else {
                ""
            };
            Err(Diagnostic::error("Too many operands", usage + hint))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn request(line: &str, env: &[(&str, &str)]) -> Result<Request, Diagnostic> {
        let variable =
            |name: &str| env.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into());
        parse(shlex::split(line).unwrap(), variable)
    }

    fn args(line: &str, env: &[(&str, &str)]) -> Args {
        match request(line, env) {
            Ok(Request::Run(args)) => args,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn reads_every_spelling() {
        let line = "-chdir=a apply --lock=f -var x=1 --var=y=2 -lock-timeout 1m30s p -no-color";
        let args = args(line, &[]);
        assert_eq!(
            (args.chdir.as_deref(), &args.operands[..]),
            (Some("a".as_ref()), &["p".to_owned()][..])
        );
        assert_eq!(Vec::from_iter(args.texts(Flag::Var)), ["x=1", "y=2"]);
        assert_eq!(args.duration(Flag::LockTimeout), Some(Duration::from_secs(90)));
        assert!(args.is_on(Flag::NoColor) && args.is_on(Flag::Refresh) && !args.is_on(Flag::Lock));
    }

    #[test]
    fn typed_flags_come_after_those_of_the_environment() {
        let env = [("TF_CLI_ARGS", "-id=b"), ("TF_CLI_ARGS_state_list", "-id 'a a'")];
        let args = args("state list -id=c", &env);
        assert_eq!(Vec::from_iter(args.texts(Flag::Id)), ["a a", "b", "c"]);
    }

    #[test]
    fn says_what_is_wrong() {
        for (line, expected) in [
            ("plna", "Did you mean \"plan\"?"),
            ("state lsit", "Did you mean \"state list\"?"),
            ("apply -auto-aprove", "Did you mean \"-auto-approve\"?"),
            ("stacks list", "\"stacks\" is not supported"),
            ("test -cloud-run=x", "\"test -cloud-run\" is not supported"),
            ("providers shema", "Did you mean \"providers schema\"?"),
            ("pull", "Did you mean \"state pull\"?"),
            ("graph -type=nonsense", "one of plan, "),
            ("-chdr=x plan", "Did you mean \"-chdir\"?"),
            ("plan -chdir=x", "before the command"),
            ("-json plan", "after the command"),
            ("plan -out", "-out=PATH"),
            ("plan -parallelism=0", "1 or more"),
            ("plan -lock=maybe", "true or false"),
            ("plan -lock-timeout=5", "a duration"),
            ("plan -lock-timeout=5minutes", "a duration"),
            ("state rm a -dry-run", "before the operands"),
            ("state mv a", "Missing operand"),
            ("plan .", "-chdir"),
        ] {
            let error = request(line, &[]).unwrap_err();
            let text = format!("{} {}", error.summary, error.detail);
            assert!(text.contains(expected), "{line}: {text}");
        }
    }
}
