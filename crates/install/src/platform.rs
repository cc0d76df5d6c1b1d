//! The systems that providers are built for.

use std::env::consts::{ARCH, OS};
use std::fmt;
use std::str::FromStr;

/// In Go's names: `linux_amd64`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Platform {
    pub(crate) os: String,
    pub(crate) arch: String,
}

/// This machine.
pub fn platform() -> Platform {
    let os = if OS == "macos" { "darwin" } else { OS };
    let arch = match ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        other => other,
    };
    Platform { os: os.into(), arch: arch.into() }
}

impl FromStr for Platform {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_word = |word: &str| !word.is_empty() && word.chars().all(char::is_alphanumeric);
        match text.split_once('_') {
            Some((os, arch)) if is_word(os) && is_word(arch) => {
                Ok(Self { os: os.into(), arch: arch.into() })
            }
            _ => Err(format!("{text:?} is not a platform such as linux_amd64 or darwin_arm64.")),
        }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.os, self.arch)
    }
}
