//! Packs a folder for upload, without what `.terraformignore` names.

use std::io;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use regex::Regex;
use terrane_diag::input;

const IGNORE_FILE: &str = ".terraformignore";

/// These come before the file's rules. The last keeps our journals at home.
const DEFAULT_RULES: &str = ".git/\n.terraform/\n!.terraform/modules/\n.*.recovery/\n";

struct Rule {
    pattern: Regex,
    is_exception: bool,
}

/// The last rule that matches a path decides. Only a rule that ends in a slash reaches into folders.
pub(crate) struct Rules {
    rules: Vec<Rule>,
}

impl Rules {
    pub fn parse(file: &str) -> io::Result<Self> {
        let lines =
            DEFAULT_RULES.lines().chain(file.trim_start_matches('\u{feff}').split(['\n', '\r']));
        let lines = lines.map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let rule = |line: &str| {
            let glob = line.strip_prefix('!');
            let pattern = Regex::new(&translate(glob.unwrap_or(line))).map_err(|_| {
                io::Error::other(format!("{IGNORE_FILE} has the invalid pattern {line:?}"))
            })?;
            Ok(Rule { pattern, is_exception: glob.is_some() })
        };
        Ok(Self { rules: lines.map(rule).collect::<io::Result<_>>()? })
    }

    pub fn ignores(&self, path: &str) -> bool {
        let last = self.rules.iter().rfind(|rule| rule.pattern.is_match(path));
        last.is_some_and(|rule| !rule.is_exception)
    }

    /// Whether nothing inside a folder could be kept, so that it need not be listed.
    pub fn ignores_all_in(&self, folder: &str) -> bool {
        let mut after_exceptions = self.rules.iter().rev().take_while(|rule| !rule.is_exception);
        let inside = format!("{folder}/");
        after_exceptions
            .any(|rule| rule.pattern.as_str().ends_with(".*$") && rule.pattern.is_match(&inside))
    }
}

fn translate(glob: &str) -> String {
    let glob = if glob.ends_with('/') { format!("{glob}**") } else { glob.to_owned() };
    let (mut pattern, mut rest) = match glob.strip_prefix('/') {
        Some(rest) => ("(?s)^".to_owned(), rest),
        None => ("(?s)^(.*/)?".to_owned(), glob.as_str()),
    };
    const WILDCARDS: [(&str, &str); 4] =
        [("**/", "(.*/)?"), ("**", ".*"), ("*", "[^/]*"), ("?", "[^/]")];
    while let Some(first) = rest.chars().next() {
        let class = rest.strip_prefix('[').and_then(|inside| inside.find(']'));
        let length =
            if let Some((token, meaning)) = WILDCARDS.iter().find(|it| rest.starts_with(it.0)) {
                pattern += meaning;
                token.len()
            } else if let Some(end) = class {
                pattern += &rest[..end + 2];
                end + 2
            } else {
                let escaped = rest.strip_prefix('\\').and_then(|after| after.chars().next());
                pattern += &regex::escape(&escaped.unwrap_or(first).to_string());
                first.len_utf8() + escaped.map_or(0, char::len_utf8)
            };
        rest = &rest[length..];
    }
    pattern + "$"
}

struct Packer {
    root: PathBuf,
    rules: Rules,
    archive: tar::Builder<GzEncoder<Vec<u8>>>,
    /// The real paths of the folders being listed, by which a loop of links is found.
    open: Vec<PathBuf>,
}

/// A gzipped tar file of `root`.
pub(super) fn pack(root: &Path) -> io::Result<Vec<u8>> {
    let file = input::if_exists(input::read(root.join(IGNORE_FILE)))
        .map_err(|error| io::Error::other(format!("cannot read {IGNORE_FILE}: {error}")))?
        .unwrap_or_default();
    let mut packer = Packer {
        root: root.canonicalize()?,
        rules: Rules::parse(&String::from_utf8_lossy(&file))?,
        archive: tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast())),
        open: Vec::new(),
    };
    packer.add_folder(Path::new(""))?;
    packer.archive.into_inner()?.finish()
}

impl Packer {
    fn add_folder(&mut self, folder: &Path) -> io::Result<()> {
        let real = self.root.join(folder).canonicalize()?;
        if self.open.contains(&real) {
            return Err(io::Error::other("its links form a loop"));
        }
        let entries = real.read_dir()?.map(|entry| Ok(folder.join(entry?.file_name())));
        let mut names = entries.collect::<io::Result<Vec<_>>>()?;
        names.sort();
        self.open.push(real);
        for name in names {
            let named = |error: io::Error| io::Error::other(format!("{}: {error}", name.display()));
            if self.add(&name).map_err(named)? {
                self.add_folder(&name)?;
            }
        }
        self.open.pop();
        Ok(())
    }

    /// Returns whether this is a folder that is to be entered.
    fn add(&mut self, name: &Path) -> io::Result<bool> {
        let (path, text) = (self.root.join(name), name.to_string_lossy());
        let is_ignored = self.rules.ignores(&text);
        log::trace!("{} {text}", if is_ignored { "ignoring" } else { "uploading" });
        if let Ok(target) = path.read_link() {
            if is_ignored {
                return Ok(false);
            }
            // A link that leaves the folder would dangle on the server, so its target is copied.
            let leaves = target.is_absolute()
                || path.canonicalize().is_ok_and(|real| !real.starts_with(&self.root));
            if !leaves {
                let mut header = tar::Header::new_gnu();
                header.set_metadata(&path.symlink_metadata()?);
                return self.archive.append_link(&mut header, name, target).map(|()| false);
            }
        }
        let kind = path.metadata()?.file_type();
        let is_kept = !is_ignored
            && (kind.is_file() || (kind.is_dir() && !self.rules.ignores(&format!("{text}/"))));
        if is_kept {
            self.archive.append_path_with_name(&path, name)?;
        }
        Ok(kind.is_dir() && !self.rules.ignores_all_in(&text))
    }
}

#[cfg(test)]
mod tests {
    use super::Rules;

    #[test]
    fn ignore_rules() {
        let file =
            "\u{feff}*.log\r\n # note\r/top\r\nbuild/\r\n!build/keep\r\na/**/z\r\nv[0-9]+\r\n";
        let rules = Rules::parse(file).unwrap();
        for path in [
            ".git/x",
            "m/.terraform/p",
            "x.log",
            "d/é.log",
            "top",
            "d/build/x",
            "a/z",
            "a/b/z",
            "v1+",
        ] {
            assert!(rules.ignores(path), "{path}");
        }
        for path in
            [".terraform/modules/m", ".gitignore", "xlog", "d/top", "build/keep", "build", "v1"]
        {
            assert!(!rules.ignores(path), "{path}");
        }
        assert!(!rules.ignores_all_in("build"));
    }
}
