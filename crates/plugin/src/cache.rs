//! Schemas on disk, as their providers sent them, so that most runs never ask for one.
//!
//! A file is a CRC-32 and then a protobuf [`Record`]. It is replaced by a rename, and a torn one fails its checksum.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use bytes::{Buf, Bytes};
use prost::Message;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use terrane_provider::{Block, Member, ProviderSchema};

use crate::schema::RawSchema;
use crate::wire::Protocol;

/// Changes with the format of a file, and with what is checked before one is written.
const FOLDER: &str = "schemas-v1";

#[derive(Message)]
struct Record {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(string, tag = 2)]
    variable_names: String,
    #[prost(uint32, tag = 3)]
    protocol: u32,
    #[prost(bytes = "bytes", tag = 4)]
    identities: Bytes,
    #[prost(bytes = "bytes", tag = 5)]
    schemas: Bytes,
}

/// The place of one package's schema.
pub struct Entry {
    folder: PathBuf,
    /// A digest of the package and of the variables that switch schemas.
    key: String,
    /// A digest of which variables are set.
    variable_names: String,
}

impl Entry {
    pub fn new(cache_dir: &Path, content_hash: &str) -> Self {
        Self::with_environment(cache_dir, content_hash, env::vars_os().collect())
    }

    fn with_environment(
        cache_dir: &Path,
        content_hash: &str,
        mut variables: Vec<(OsString, OsString)>,
    ) -> Self {
        variables.retain(|(_, value)| !value.is_empty());
        variables.sort();
        let switches =
            variables.iter().filter(|(name, _)| name.to_str().is_some_and(switches_schema));
        let switches =
            switches.flat_map(|(name, value)| [name.as_encoded_bytes(), value.as_encoded_bytes()]);
        Self {
            folder: cache_dir.join(FOLDER),
            key: digest([content_hash.as_bytes()].into_iter().chain(switches)),
            variable_names: digest(variables.iter().map(|(name, _)| name.as_encoded_bytes())),
        }
    }

    /// `None` when the file is missing, damaged or may be out of date.
    pub fn read(&self) -> Option<ProviderSchema> {
        let mut file = terrane_os::file::map(&self.folder.join(&self.key)).ok()?;
        if file.try_get_u32().ok()? != crc32fast::hash(&file) {
            return None;
        }
        let Record { key, variable_names, protocol, identities, schemas } =
            Message::decode(file).ok()?;
        let schema = RawSchema { protocol: Protocol::from_number(protocol)?, schemas, identities }
            .index()
            .ok()?;
        // The older SDK calls a required argument optional while the variable that gives its default is set. Any
        // variable may be that one, so "required" is believed only while the same variables are set.
        let is_current =
            variable_names == self.variable_names || !requires_anything(&schema.config());
        (key == self.key && is_current).then_some(schema)
    }

    pub fn write(self, raw: &RawSchema) -> io::Result<()> {
        let Self { folder, key, variable_names } = self;
        let (path, RawSchema { protocol, schemas, identities }) = (folder.join(&key), raw.clone());
        let record = Record { key, variable_names, protocol: protocol as u32, identities, schemas }
            .encode_to_vec();
        fs::create_dir_all(&folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(&crc32fast::hash(&record).to_be_bytes())?;
        file.write_all(&record)?;
        if path.is_dir() {
            fs::remove_dir_all(&path)?;
        }
        file.persist(path)?;
        Ok(())
    }
}

/// azurerm previews its next major version under names such as `ARM_FIVEPOINTZERO_BETA`, and once used
/// `ARM_PROVIDER_STRICT` and its kin. kubernetes keeps its experiments under `TF_X_`.
fn switches_schema(name: &str) -> bool {
    name.starts_with("TF_X_")
        || name.starts_with("ARM_PROVIDER_")
        || (name.starts_with("ARM_") && name.contains("POINTZERO"))
}

fn requires_anything(block: &Block) -> bool {
    block.members().any(|(_, member)| match member {
        Member::Attribute(attribute) => attribute.required,
        Member::Block(nested) => requires_anything(&nested.block),
    })
}

pub fn digest<'a>(parts: impl Iterator<Item = &'a [u8]>) -> String {
    hex::encode(
        parts
            .fold(Sha256::new(), |hasher, part| hasher.chain_update(part).chain_update([0]))
            .finalize(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::{attribute, schema_of};
    use crate::wire;

    fn entry(dir: &Path, hash: &str, variables: &[(&str, &str)]) -> Entry {
        Entry::with_environment(
            dir,
            hash,
            variables.iter().map(|(name, value)| (name.into(), value.into())).collect(),
        )
    }

    fn raw(required: bool) -> RawSchema {
        let config =
            schema_of(vec![wire::Attribute { required, ..attribute("url") }.encode_to_vec()]);
        let schemas = wire::SchemaResponse { config, ..Default::default() }.encode_to_vec().into();
        RawSchema { protocol: Protocol::V5, schemas, identities: Bytes::new() }
    }

    #[test]
    fn an_entry_is_for_one_package_and_one_set_of_switches() {
        let dir = tempfile::tempdir().unwrap();
        entry(dir.path(), "h1:a", &[]).write(&raw(false)).unwrap();
        assert!(
            entry(dir.path(), "h1:a", &[("ARM_CLIENT_ID", "1")])
                .read()
                .unwrap()
                .config()
                .attributes
                .contains_key("url")
        );
        assert!(entry(dir.path(), "h1:b", &[]).read().is_none());
        assert!(entry(dir.path(), "h1:a", &[("ARM_FIVEPOINTZERO_BETA", "true")]).read().is_none());
    }

    #[test]
    fn a_required_argument_is_asked_about_again_when_a_variable_appears() {
        let dir = tempfile::tempdir().unwrap();
        entry(dir.path(), "h", &[("PWD", "/a"), ("URL", "")]).write(&raw(true)).unwrap();
        assert!(entry(dir.path(), "h", &[("PWD", "/b")]).read().is_some());
        assert!(entry(dir.path(), "h", &[("PWD", "/a"), ("URL", "x")]).read().is_none());
    }

    #[test]
    fn any_damage_is_noticed() {
        let dir = tempfile::tempdir().unwrap();
        entry(dir.path(), "h", &[]).write(&raw(false)).unwrap();
        let entry = entry(dir.path(), "h", &[]);
        let path = entry.folder.join(&entry.key);
        let whole = fs::read(&path).unwrap();
        for position in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[position] ^= 1;
            for damaged in [&flipped, &whole[..position]] {
                fs::write(&path, damaged).unwrap();
                assert!(entry.read().is_none(), "at byte {position}");
            }
        }
    }
}
