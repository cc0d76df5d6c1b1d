//! The journal's bytes: a version line, then one checksummed JSON record to a line.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use terrane_state::Entry;

const TITLE: &[u8] = b"terrane journal ";
pub(super) const FIRST_LINE: &[u8] = b"terrane journal 1\n";
const CHECKSUM_DIGITS: usize = 16;

/// SHA-256, in hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Digest(String);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(hex::encode(Sha256::digest(bytes)))
    }

    fn checksum(&self) -> &[u8] {
        &self.0.as_bytes()[..CHECKSUM_DIGITS]
    }
}

/// The state that a journal continues.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Header {
    pub backend: String,
    pub lineage: String,
    pub serial: u64,
    /// Nothing if there was no state.
    pub base: Option<Digest>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Record<'a> {
    Begin(Header),
    Entries(Cow<'a, [Entry]>),
    /// The run is about to save a state with this digest, which the journal also continues.
    Saving(Digest),
}

impl Record<'_> {
    pub fn write(&self, out: &mut Vec<u8>) {
        let json = serde_json::to_vec(self).expect("records have only string keys");
        out.extend([Digest::of(&json).checksum(), b" ", &json, b"\n"].concat());
    }
}

#[derive(Default)]
pub(super) struct Contents {
    pub header: Option<Header>,
    pub saves: Vec<Digest>,
    /// The entries up to the first damaged line.
    pub entries: Vec<Entry>,
    /// Intact entries beyond it. A torn tail has none.
    pub stranded: Vec<Entry>,
}

impl Contents {
    /// Nothing if another version wrote it.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let mut lines = bytes.split_inclusive(|byte| *byte == b'\n');
        let first = lines.next().unwrap_or_default();
        if first != FIRST_LINE && first.starts_with(TITLE) && first.ends_with(b"\n") {
            return None;
        }
        let mut contents = Self::default();
        let mut damaged = false;
        for line in lines {
            let Some(json) = checked(line) else {
                damaged = true;
                continue;
            };
            match serde_json::from_slice(json).ok()? {
                Record::Begin(header) => contents.header = Some(header),
                Record::Saving(digest) => contents.saves.push(digest),
                Record::Entries(entries) if damaged => {
                    contents.stranded.extend(entries.into_owned())
                }
                Record::Entries(entries) => contents.entries.extend(entries.into_owned()),
            }
        }
        Some(contents)
    }
}

fn checked(line: &[u8]) -> Option<&[u8]> {
    let (checksum, rest) = line.split_at_checked(CHECKSUM_DIGITS)?;
    let json = rest.strip_prefix(b" ")?.strip_suffix(b"\n")?;
    (Digest::of(json).checksum() == checksum).then_some(json)
}
