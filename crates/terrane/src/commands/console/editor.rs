//! Line editing, history and completion for the interactive console.

use std::path::PathBuf;

use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Context};

const HISTORY_LENGTH: usize = 1000;

pub struct Editor<'a> {
    lines: rustyline::Editor<Assistant<'a>, FileHistory>,
    history: Option<PathBuf>,
}

impl<'a> Editor<'a> {
    /// `complete` gives the ways to finish a partly typed name, such as `var.reg`.
    pub fn new(
        complete: &'a dyn Fn(&str) -> Vec<String>,
        history: Option<PathBuf>,
    ) -> rustyline::Result<Self> {
        let config = Config::builder()
            .completion_type(CompletionType::List)
            .auto_add_history(true)
            .history_ignore_space(true)
            .max_history_size(HISTORY_LENGTH)?;
        let mut lines = rustyline::Editor::with_config(config.build())?;
        lines.set_helper(Some(Assistant(complete)));
        if let Some(path) = &history {
            // There is no history before the first session.
            let _ = lines.load_history(path);
        }
        Ok(Self { lines, history })
    }

    /// The next entry, or `None` when the user leaves. Ctrl-C drops what was typed.
    pub fn read(&mut self) -> rustyline::Result<Option<String>> {
        match self.lines.readline("> ") {
            Ok(entry) => {
                if let Some(path) = &self.history {
                    // The console works as well without a history file.
                    let _ = self.lines.append_history(path);
                }
                Ok(Some(entry))
            }
            Err(ReadlineError::Interrupted) => Ok(Some(String::new())),
            Err(ReadlineError::Eof) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

struct Assistant<'a>(&'a dyn Fn(&str) -> Vec<String>);

impl rustyline::Helper for Assistant<'_> {}
impl rustyline::highlight::Highlighter for Assistant<'_> {}
impl rustyline::hint::Hinter for Assistant<'_> {
    type Hint = String;
}

impl Completer for Assistant<'_> {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let name = name_at_end(&line[..cursor]);
        Ok((cursor - name.len(), self.0(name)))
    }
}

impl Validator for Assistant<'_> {
    fn validate(&self, context: &mut ValidationContext<'_>) -> rustyline::Result<ValidationResult> {
        let mut nesting = Nesting::default();
        context.input().lines().for_each(|line| nesting.read_line(line));
        // An empty line ends an entry whose brackets will never balance.
        let continues = nesting.is_open() && !context.input().ends_with('\n');
        Ok(if continues { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

/// The reference that `text` ends with, including closed index brackets.
pub(super) fn name_at_end(text: &str) -> &str {
    let mut in_index = false;
    let before = text.trim_end_matches(|character: char| {
        let belongs = in_index || character.is_alphanumeric() || "_-.]".contains(character);
        in_index = character == ']' || (in_index && character != '[');
        belongs
    });
    &text[before.len()..]
}

/// Tracks open brackets, so that an expression can go on over several lines.
#[derive(Default)]
pub struct Nesting(Vec<Opener>);

#[derive(PartialEq)]
enum Opener {
    Bracket,
    Quote,
}

impl Nesting {
    pub fn is_open(&self) -> bool {
        self.0.last() == Some(&Opener::Bracket)
    }

    pub fn read_line(&mut self, line: &str) {
        let mut rest = line.as_bytes();
        while !rest.is_empty() {
            let mut length = 1;
            match (self.0.last() == Some(&Opener::Quote), rest) {
                (true, [b'\\', _, ..] | [b'$', b'$', ..] | [b'%', b'%', ..]) => length = 2,
                (true, [b'$' | b'%', b'{', ..]) => {
                    self.0.push(Opener::Bracket);
                    length = 2;
                }
                (true, [b'"', ..]) | (false, [b')' | b']' | b'}', ..]) => drop(self.0.pop()),
                (false, [b'"', ..]) => self.0.push(Opener::Quote),
                (false, [b'(' | b'[' | b'{', ..]) => self.0.push(Opener::Bracket),
                (false, [b'#', ..] | [b'/', b'/', ..]) => return,
                _ => {}
            }
            rest = &rest[length..];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_brackets_keep_an_entry_open() {
        for (line, open) in [
            ("[1,", true),
            ("f({a = 1})", false),
            (r#""(\"[""#, false),
            (r#""${upper("}"#, false),
            (r#""${upper("}")"#, true),
            (r#""$${""#, false),
            ("1 # (", false),
        ] {
            let mut nesting = Nesting::default();
            nesting.read_line(line);
            assert_eq!(nesting.is_open(), open, "{line}");
        }
    }

    #[test]
    fn completes_the_last_reference() {
        assert_eq!(name_at_end("upper(var.ré"), "var.ré");
        assert_eq!(name_at_end(r#"[1, a.b["x y"].c"#), r#"a.b["x y"].c"#);
        assert_eq!(name_at_end("a[lo"), "lo");
    }
}
