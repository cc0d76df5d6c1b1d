//! Keeps the value of a mistyped `-var NAME=VALUE` out of messages, where it is taken for a file,
//! an address or a command.

use std::path::Path;

use terrane_diag::Diagnostic;

use super::{Args, Command, Flag};

/// A word without the value that it seems to assign.
pub(super) fn shortened(word: &str) -> String {
    assigned_name(word).map_or_else(|| word.to_owned(), |name| format!("{name}=..."))
}

/// An address has an equals sign only within its brackets.
fn assigned_name(word: &str) -> Option<&str> {
    word.split_once('=').map(|(name, _)| name).filter(|name| !name.contains('['))
}

/// Call it in the working folder.
pub fn check(args: &Args) -> Result<(), Diagnostic> {
    use Command::*;
    let is_missing = |word: &&str| !Path::new(word).exists();
    let operands = args.operands.iter().map(String::as_str);
    // The other operands are names that may hold an equals sign.
    let read = match args.command {
        Import => 1,
        Output | ForceUnlock | ProvidersMirror => 0,
        WorkspaceNew | WorkspaceSelect | WorkspaceDelete => 0,
        _ => usize::MAX,
    };
    let options = [Flag::VarFile, Flag::Target, Flag::Replace].map(|flag| args.texts(flag));
    let words = operands.clone().take(read).chain(options.into_iter().flatten());
    if let Some(word) = words.filter(|word| assigned_name(word).is_some()).find(is_missing) {
        let detail = format!(
            "{:?} is neither a file nor an address. To set a variable, write -var NAME=VALUE, with \
             a -var for each.",
            shortened(word)
        );
        return Err(Diagnostic::error("Misplaced assignment", detail));
    }
    let takes_plan = matches!(args.command, Apply | Destroy | Show);
    if takes_plan && args.has(Flag::Var) && operands.take(1).any(|word| is_missing(&word)) {
        let detail = "The word after the options is not the name of a file. If it is part of a \
                      -var option, put that NAME=VALUE in quotes.";
        return Err(Diagnostic::error("No such plan file", detail));
    }
    Ok(())
}
