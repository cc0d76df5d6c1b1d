//! Paths as text: they need not exist, and links in them are not followed.

use std::io;
use std::path::PathBuf;

use super::{Declarations, text_function};
use crate::function::{Fault, Outcome};

pub(super) fn declarations() -> Declarations {
    vec![
        ("abspath", text_function("path", |path| absolute(path, working_folder))),
        ("basename", text_function("path", |path| Ok(basename(path).into()))),
        ("dirname", text_function("path", |path| Ok(clean(path.trim_end_matches(|c| c != '/'))))),
        ("pathexpand", text_function("path", expand_home)),
    ]
}

fn basename(path: &str) -> &str {
    let last = path.rsplit('/').find(|name| !name.is_empty());
    last.unwrap_or(if path.is_empty() { "." } else { "/" })
}

/// The shortest path to the same place, if no part of it is a link.
pub fn clean(path: &str) -> String {
    let rooted = path.starts_with('/');
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." if rooted || names.last().is_some_and(|&last| last != "..") => drop(names.pop()),
            _ => names.push(name),
        }
    }
    match (rooted, names.join("/")) {
        (true, path) => format!("/{path}"),
        (false, path) if path.is_empty() => ".".into(),
        (false, path) => path,
    }
}

/// The working folder by the name that the shell has for it, which may pass through links.
pub fn working_folder() -> io::Result<PathBuf> {
    let real = std::env::current_dir()?;
    let is_alias = |pwd: &PathBuf| pwd.is_absolute() && pwd.canonicalize().is_ok_and(|p| p == real);
    Ok(std::env::var_os("PWD").map(PathBuf::from).filter(is_alias).unwrap_or(real))
}

pub(super) fn absolute(path: &str, folder: fn() -> io::Result<PathBuf>) -> Outcome<String> {
    if path.starts_with('/') {
        return Ok(clean(path));
    }
    let folder =
        folder().map_err(|error| Fault::new("the working folder cannot be found").with(error))?;
    Ok(clean(&format!("{}/{path}", folder.display())))
}

/// As `pathexpand` gives it. A path that it cannot expand stays as it is.
pub fn from_home(path: &str) -> std::path::PathBuf {
    expand_home(path).unwrap_or_else(|_| path.into()).into()
}

pub(super) fn expand_home(path: &str) -> Outcome<String> {
    let Some(rest) = path.strip_prefix('~') else { return Ok(path.into()) };
    if !rest.is_empty() && !rest.starts_with(['/', '\\']) {
        return Err(Fault::at(0, "~ stands only for your own home folder").quoting(path));
    }
    let home =
        std::env::home_dir().ok_or_else(|| Fault::new("there is no home folder; set HOME"))?;
    Ok(clean(&format!("{}/{rest}", home.display())))
}
