//! Answers a shell's request for completions, and sets shells up to ask.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use terrane_diag::Diagnostic;

use crate::ui::terminal;
use crate::{args, environment, io_error};

const LINE: &str = "COMP_LINE";

/// Prints the completions, if a shell is asking for them.
pub fn complete() -> Option<()> {
    let line = environment::text(LINE)?;
    let cursor = environment::text("COMP_POINT").and_then(|text| text.parse().ok());
    let line: String = line.chars().take(cursor.unwrap_or(usize::MAX)).collect();
    let typed = line.rsplit(' ').next().unwrap_or_default();
    // Bash breaks words at "=" and ":" too, names the piece that it will replace, and inserts
    // the answer as it is.
    let piece = env::args_os().nth(2).and_then(|piece| piece.into_string().ok());
    let kept = piece.as_ref().and_then(|piece| typed.strip_suffix(piece));
    for word in args::complete(&line, workspaces) {
        terminal::print_line(match kept {
            Some(kept) if word.ends_with(['=', '/']) => escaped(&word[kept.len()..]),
            Some(kept) => escaped(&word[kept.len()..]) + " ",
            None => word,
        });
    }
    Some(())
}

fn escaped(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_=./:@+,".contains(c);
    word.chars().flat_map(|c| (!is_plain(c)).then_some('\\').into_iter().chain([c])).collect()
}

fn workspaces(folder: &Path) -> Vec<String> {
    let listing = env::current_exe().and_then(|program| {
        Command::new(program)
            .args(["workspace", "list"])
            .current_dir(folder)
            .env_remove(LINE)
            .output()
    });
    let text = listing.map(|listing| listing.stdout).unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    let names = text.lines().filter_map(|line| line.strip_prefix("* ").or(line.strip_prefix("  ")));
    names.map(str::to_owned).collect()
}

/// Adds completion for the name that we were started under to each shell that has a start-up
/// file, or takes it out again.
pub fn set_up(program: &Path, install: bool) -> Result<(), Diagnostic> {
    let mut changed = false;
    for (path, line) in hooks(program)? {
        if edit(&path, &line, install).map_err(|error| io_error("change", &path, error))? {
            terminal::print_line(format!("Changed {}. New shells will read it.", path.display()));
            changed = true;
        }
    }
    if !changed {
        terminal::print_line(match install {
            true => "Completion is installed already.",
            false => "Completion is not installed.",
        });
    }
    Ok(())
}

/// Each shell's file, and the one line that it needs.
fn hooks(program: &Path) -> Result<Vec<(PathBuf, String)>, Diagnostic> {
    let refusal = |detail: &str| Diagnostic::error("Cannot set up completion", detail);
    let home = env::home_dir().ok_or_else(|| refusal("There is no home folder."))?;
    let executable = env::current_exe().map_err(|error| io_error("find", program, error))?;
    let name = escaped(&program.file_name().unwrap_or_default().to_string_lossy());
    let command = escaped(&executable.to_string_lossy());
    // Bash and zsh read the command again when they run it.
    let rule = format!("complete -o nospace -C {} {name}", escaped(&command));

    let bash = [".bashrc", ".bash_profile"].map(|file| home.join(file));
    let zsh = environment::path("ZDOTDIR").unwrap_or_else(|| home.clone()).join(".zshrc");
    let fish = environment::path("XDG_CONFIG_HOME").unwrap_or(home.join(".config")).join("fish");
    let mut hooks = Vec::new();
    hooks.extend(bash.into_iter().find(|file| file.exists()).map(|file| (file, rule.clone())));
    if zsh.exists() {
        let system = "(( $+functions[compdef] )) || { autoload -U compinit && compinit }";
        hooks.push((zsh, format!("{system}; autoload -U +X bashcompinit && bashcompinit; {rule}")));
    }
    if fish.exists() {
        let ask = format!("function __complete_{name}; {LINE}=(commandline -cp) {command}; end");
        let line = format!("{ask}; complete -f -c {name} -a '(__complete_{name})'");
        hooks.push((fish.join(format!("completions/{name}.fish")), line));
    }
    match hooks.is_empty() {
        true => Err(refusal("There is no ~/.bashrc, ~/.zshrc or ~/.config/fish. Create one.")),
        false => Ok(hooks),
    }
}

/// Whether the file changed. Its other lines stay as they are, whatever their encoding.
fn edit(path: &Path, line: &str, wanted: bool) -> io::Result<bool> {
    let old = terrane_diag::input::if_exists(fs::read(path))?.unwrap_or_default();
    let lines = old.split_inclusive(|&byte| byte == b'\n');
    let others = lines.filter(|other| other.trim_ascii() != line.as_bytes());
    let mut new: Vec<u8> = others.flatten().copied().collect();
    if (new != old) == wanted {
        return Ok(false);
    }
    if wanted {
        new.extend(new.last().is_some_and(|&last| last != b'\n').then_some(b'\n'));
        new.extend(line.bytes().chain(*b"\n"));
    }
    path.parent().map(fs::create_dir_all).transpose()?;
    // In place, since start-up files are often links.
    fs::write(path, new).map(|()| true)
}
