//! Completes a command line, which a shell passes in `COMP_LINE`.

use std::collections::BTreeSet;
use std::path::Path;

use super::flags::{Flag, Takes};
use super::table::{COMMANDS, CommandSpec, GLOBAL_OPTIONS};
use super::{find_command, find_flag, split_flag};

/// The words that could replace the last one of `line`, which ends at the cursor.
/// `workspaces` lists those of a folder.
pub fn complete(line: &str, workspaces: impl Fn(&Path) -> Vec<String>) -> BTreeSet<String> {
    let (before, typed) = line.rsplit_once(' ').unwrap_or((line, ""));
    // Within quotes, there is nothing to offer.
    let Some(words) = shlex::split(before) else { return BTreeSet::new() };
    let words = Vec::from_iter(words.iter().skip(1).map(String::as_str));
    let folder = words.iter().find_map(|word| word.strip_prefix("-chdir=")).unwrap_or(".");
    let completer = Completer { folder: Path::new(folder), workspaces: &workspaces };
    let mut all = completer.after(&words, typed);
    all.retain(|word| word.starts_with(typed) && !word.contains(char::is_control));
    all.into_iter().collect()
}

struct Completer<'a> {
    folder: &'a Path,
    workspaces: &'a dyn Fn(&Path) -> Vec<String>,
}

impl Completer<'_> {
    fn after(&self, words: &[&str], typed: &str) -> Vec<String> {
        let named = Vec::from_iter(words.iter().copied().skip_while(|word| word.starts_with('-')));
        let spec = [2, 1].into_iter().find_map(|n| find_command(&named.get(..n)?.join(" ")).ok());
        match (spec, typed.split_once('=')) {
            (_, Some((option, value))) => {
                let values = match spec.and_then(|spec| flag(spec, option)) {
                    Some(flag) => self.values(flag, value),
                    None if option == "-chdir" => self.fitting("DIR", value),
                    None => Vec::new(),
                };
                values.iter().map(|value| format!("{option}={value}")).collect()
            }
            (None, _) if typed.starts_with('-') => {
                GLOBAL_OPTIONS.iter().map(|(option, _)| up_to_value(option)).collect()
            }
            (None, _) => subcommands(&named),
            (Some(spec), _) if typed.starts_with('-') => {
                let options = spec.flags().map(|flag| match flag.spec().takes {
                    Takes::Switch(_) => super::help::spelling(flag),
                    _ => up_to_value(&super::help::spelling(flag)),
                });
                options.chain(["-help".to_owned()]).collect()
            }
            (Some(spec), _) => match named.last().and_then(|word| flag(spec, word)) {
                Some(flag) if !matches!(flag.spec().takes, Takes::Switch(_)) => {
                    self.values(flag, typed)
                }
                _ => {
                    let operands = spec.operands.iter().flat_map(|it| self.fitting(it, typed));
                    operands.chain(subcommands(&named)).collect()
                }
            },
        }
    }

    fn values(&self, flag: Flag, typed: &str) -> Vec<String> {
        match flag.spec().takes {
            Takes::Switch(_) => vec!["false".into(), "true".into()],
            Takes::OneOf(_, choices) => choices.iter().map(|&choice| choice.into()).collect(),
            Takes::Text(placeholder) => self.fitting(placeholder, typed),
            Takes::Count | Takes::Duration => Vec::new(),
        }
    }

    /// What help's name for a value stands for.
    fn fitting(&self, placeholder: &str, typed: &str) -> Vec<String> {
        match placeholder.trim_matches(['[', ']', '.']) {
            "WORKSPACE" => (self.workspaces)(self.folder),
            "DIR" => self.paths(typed).into_iter().filter(|path| path.ends_with('/')).collect(),
            "PATH" | "FILE" | "PLAN" | "NAME=VALUE|FILE" => self.paths(typed),
            _ => Vec::new(),
        }
    }

    fn paths(&self, typed: &str) -> Vec<String> {
        let (parent, start) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
        let entries = self.folder.join(parent).read_dir().into_iter().flatten().flatten();
        let shown = entries.filter_map(|entry| {
            let name = entry.file_name().into_string().ok()?;
            let end = if entry.path().is_dir() { "/" } else { "" };
            (start.starts_with('.') || !name.starts_with('.'))
                .then(|| format!("{parent}{name}{end}"))
        });
        shown.collect()
    }
}

fn flag(spec: &CommandSpec, word: &str) -> Option<Flag> {
    find_flag(spec, split_flag(word).filter(|(_, value)| value.is_none())?.0).ok()
}

fn up_to_value(spelling: &str) -> String {
    spelling.split_inclusive('=').next().unwrap_or_default().to_owned()
}

fn subcommands(named: &[&str]) -> Vec<String> {
    let next = COMMANDS.iter().filter_map(|spec| {
        let mut words = spec.name().split(' ');
        words.by_ref().take(named.len()).eq(named.iter().copied()).then(|| words.next())?
    });
    next.map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offers_what_may_come_next() {
        for (line, expected) in [
            ("tf p", "plan providers"),
            ("tf -chdir=x work", "workspace"),
            ("tf -ch", "-chdir="),
            ("tf -chdir=s", "-chdir=src/"),
            ("tf state p", "pull push"),
            ("tf providers s", "schema"),
            ("tf plan -lock", "-lock-timeout= -lock=false"),
            ("tf plan -lock=t", "-lock=true"),
            ("tf graph -type=plan-", "-type=plan-destroy -type=plan-refresh-only"),
            ("tf plan -var-file src/mai", "src/main.rs"),
            ("tf -chdir=src apply -json mai", "main.rs"),
            ("tf -chdir=live workspace select ", "live-blue"),
            ("tf workspace new ", ""),
            ("tf plan -var 'a ", ""),
            ("tf nonsense ", ""),
        ] {
            let found = complete(line, |folder| vec![format!("{}-blue", folder.display())]);
            assert_eq!(Vec::from_iter(found).join(" "), expected, "{line}");
        }
    }
}
