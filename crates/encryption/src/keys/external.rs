//! Keys from a program.

use serde::{Deserialize, Serialize};
use terrane_cloud_auth::{Error, Result};
use terrane_remote::argument::list;

use super::{Created, Description, Kind, Metadata, Provider};
use crate::binary::Binary;
use crate::external::Program;

pub(super) const KIND: Kind = Kind {
    name: "external",
    arguments: &[list("command")],
    is_chained: false,
    build: |it, _| Ok(Box::new(Program::new(it, "command", "OpenTofu-External-Key-Provider")?)),
};

/// Whatever the program wants to be told when the data is read.
#[derive(Default, Serialize, Deserialize)]
struct Note {
    external_data: Option<serde_json::Map<String, serde_json::Value>>,
}

#[derive(Deserialize)]
struct Answer {
    keys: Pair,
    meta: Option<Note>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pair {
    encryption_key: Binary,
    decryption_key: Binary,
}

impl Provider for Program {
    fn create(&self, _: &mut Metadata) -> Result<Created> {
        let Answer { keys, meta } = self.ask(&Note::default())?;
        if keys.encryption_key.is_empty() {
            return Err(Error::refused("the program gave no encryption_key"));
        }
        Ok(Created::new(keys.encryption_key, meta.unwrap_or_default()))
    }

    fn recover(&self, description: Description, _: &Metadata) -> Result<Binary> {
        let note: Option<Note> = description.json.map(|_| description.read()).transpose()?;
        Ok(self.ask::<Answer>(&note.unwrap_or_default())?.keys.decryption_key)
    }

    fn length(&self) -> Option<usize> {
        None
    }
}
