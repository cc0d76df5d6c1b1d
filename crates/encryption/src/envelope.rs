//! The JSON document around encrypted bytes, and the methods that may write and read it.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use terrane_backend::{Opened, Seal, SealError};
use terrane_cloud_auth::{Error, Result};

use crate::binary::Binary;
use crate::keys::Metadata;
use crate::method::Cipher;

const VERSION: &str = "v0";

#[derive(Serialize, Deserialize)]
struct Envelope {
    #[serde(skip_serializing_if = "Option::is_none")]
    serial: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lineage: Option<String>,
    meta: Option<Metadata>,
    encrypted_data: Binary,
    encryption_version: String,
}

/// What a state shows of itself even when encrypted, because some servers read it.
#[derive(Default, Deserialize)]
struct Revision {
    serial: Option<u64>,
    lineage: Option<String>,
}

impl Revision {
    fn of(plain: &[u8]) -> Self {
        serde_json::from_slice(plain).unwrap_or_default()
    }
}

fn without_mark(stored: &[u8]) -> &[u8] {
    stored.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(stored)
}

/// What can be said of an encrypted file without its key.
#[derive(Deserialize)]
pub struct Sealed {
    encryption_version: String,
    lineage: Option<IgnoredAny>,
}

impl Sealed {
    pub fn of(stored: &[u8]) -> Option<Self> {
        serde_json::from_slice(without_mark(stored)).ok()
    }

    pub fn is_plan(&self) -> bool {
        self.lineage.is_none()
    }
}

pub(crate) enum Method {
    Unencrypted,
    Cipher(Cipher),
    /// A fallback whose settings are wrong, which matters only if it is needed.
    Unusable(String),
}

/// A target's method and then its fallbacks, with their addresses.
pub(crate) struct Methods(pub Vec<(String, Method)>);

impl Methods {
    fn open_plain(&self, stored: &[u8]) -> std::result::Result<Opened, SealError> {
        match self.0.iter().position(|(_, method)| matches!(method, Method::Unencrypted)) {
            Some(position) => Ok(Opened { plain: stored.to_vec(), is_stale: position > 0 }),
            None => Err(SealError(
                "It is not encrypted, or is damaged, and the encryption settings accept only \
                 encrypted data. To start encrypting what is there, add a fallback block with an \
                 \"unencrypted\" method until it has been written once."
                    .to_owned(),
            )),
        }
    }
}

impl Envelope {
    fn open(&self, cipher: &Cipher) -> Result<Vec<u8>> {
        let metadata = self.meta.clone().unwrap_or_default();
        let plain = cipher.decrypt(&self.encrypted_data.0, &metadata)?;
        let inside = Revision::of(&plain);
        let lineage = self.lineage.as_ref().filter(|lineage| !lineage.is_empty());
        if self.serial.is_some_and(|it| Some(it) != inside.serial)
            || lineage.is_some_and(|it| Some(it) != inside.lineage.as_ref())
        {
            return Err(Error::refused("its serial or lineage is not the one that is encrypted"));
        }
        Ok(plain)
    }
}

impl Seal for Methods {
    fn seal(&self, plain: &[u8]) -> std::result::Result<Vec<u8>, SealError> {
        let (address, Method::Cipher(cipher)) = &self.0[0] else { return Ok(plain.to_vec()) };
        let mut metadata = Metadata::new();
        let encrypted = cipher
            .encrypt(plain, &mut metadata)
            .map_err(|error| SealError(format!("It cannot be encrypted by {address}: {error}.")))?;
        let Revision { serial, lineage } = Revision::of(plain);
        let envelope = Envelope {
            serial,
            lineage,
            meta: Some(metadata),
            encrypted_data: Binary(encrypted),
            encryption_version: VERSION.to_owned(),
        };
        Ok(serde_json::to_vec(&envelope).expect("it is only numbers and strings"))
    }

    fn open(&self, stored: &[u8]) -> std::result::Result<Opened, SealError> {
        let envelope = serde_json::from_slice::<Envelope>(without_mark(stored)).ok();
        let Some(envelope) = envelope.filter(|it| it.encryption_version == VERSION) else {
            return match Sealed::of(stored).map(|it| it.encryption_version).as_deref() {
                None => self.open_plain(stored),
                Some(VERSION) => Err(SealError("It is encrypted, but damaged.".to_owned())),
                Some(other) => Err(SealError(format!(
                    "It is encrypted in the format {other:?}, and terrane reads only {VERSION:?}."
                ))),
            };
        };
        let mut message = "It is encrypted, and no method of the encryption settings opens it. \
                           If the key has changed, keep the old method as a fallback.\n"
            .to_owned();
        for (position, (address, method)) in self.0.iter().enumerate() {
            let reason = match method {
                Method::Unencrypted => "it does not decrypt".to_owned(),
                Method::Unusable(reason) => reason.clone(),
                Method::Cipher(cipher) => match envelope.open(cipher) {
                    Ok(plain) => return Ok(Opened { plain, is_stale: position > 0 }),
                    Err(error) => error.message,
                },
            };
            message += &format!("\n  - {address}: {}.", reason.trim_end_matches('.'));
        }
        Err(SealError(message))
    }
}
