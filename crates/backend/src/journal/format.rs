//! The journal's bytes: a version line, then one checksummed JSON record to a line.

use std::borrow::Cow;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use terrane_state::Entry;

use super::cipher::Cipher;
use crate::{Seal, SealError, StoreError};

const TITLE: &[u8] = b"terrane journal ";
const FIRST_LINE: &[u8] = b"terrane journal 1\n";
const CHECKSUM_DIGITS: usize = 16;

/// SHA-256, in hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Digest(String);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(hex::encode(Sha256::digest(bytes)))
    }

    pub(super) fn checksum(&self) -> &[u8] {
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
    /// The key of the records that follow, itself encrypted as the state is.
    Key(String),
    /// Another record, encrypted.
    Sealed(String),
}

impl Record<'_> {
    fn json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("records have only string keys")
    }
}

/// Lays out a new journal, whose bytes are taken as they grow.
pub(super) struct Writer {
    cipher: Option<Cipher>,
    pub bytes: Vec<u8>,
}

impl Writer {
    pub fn new(seal: Option<&dyn Seal>) -> Result<Self, StoreError> {
        let mut writer = Self { cipher: None, bytes: FIRST_LINE.to_vec() };
        let made = seal.map(Cipher::generate).transpose().map_err(StoreError::Unencryptable)?;
        if let Some((cipher, key)) = made.flatten() {
            writer.add(&Record::Key(key));
            writer.cipher = Some(cipher);
        }
        Ok(writer)
    }

    pub fn add(&mut self, record: &Record) {
        let json = match &self.cipher {
            Some(cipher) => Record::Sealed(cipher.encrypt(record.json())).json(),
            None => record.json(),
        };
        self.bytes.extend([Digest::of(&json).checksum(), b" ", &json, b"\n"].concat());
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
    pub fn parse(bytes: &[u8], path: &Path, seal: Option<&dyn Seal>) -> Result<Self, StoreError> {
        let unknown = || StoreError::UnknownJournal(path.into());
        let undecryptable =
            |source| StoreError::Undecryptable { location: path.display().to_string(), source };
        let decode = |json: &[u8]| serde_json::from_slice(json).map_err(|_| unknown());
        let mut lines = bytes.split_inclusive(|byte| *byte == b'\n');
        let first = lines.next().unwrap_or_default();
        if first != FIRST_LINE && first.starts_with(TITLE) && first.ends_with(b"\n") {
            return Err(unknown());
        }
        let (mut contents, mut cipher, mut damaged) = (Self::default(), None, false);
        for line in lines {
            let Some(json) = checked(line) else {
                damaged = true;
                continue;
            };
            let mut record = decode(json)?;
            if let Record::Sealed(text) = &record {
                let plain = cipher.as_ref().and_then(|cipher: &Cipher| cipher.decrypt(text));
                let misfit = || undecryptable(SealError("Its key or a record is damaged.".into()));
                record = decode(&plain.ok_or_else(misfit)?)?;
            }
            match record {
                Record::Begin(header) => contents.header = Some(header),
                Record::Saving(digest) => contents.saves.push(digest),
                Record::Entries(entries) if damaged => {
                    contents.stranded.extend(entries.into_owned())
                }
                Record::Entries(entries) => contents.entries.extend(entries.into_owned()),
                Record::Key(key) => cipher = Some(Cipher::open(&key, seal).map_err(undecryptable)?),
                Record::Sealed(_) => return Err(unknown()),
            }
        }
        Ok(contents)
    }
}

fn checked(line: &[u8]) -> Option<&[u8]> {
    let (checksum, rest) = line.split_at_checked(CHECKSUM_DIGITS)?;
    let json = rest.strip_prefix(b" ")?.strip_suffix(b"\n")?;
    (Digest::of(json).checksum() == checksum).then_some(json)
}
