//! Key providers. Each makes a key with a description, and recovers a key from its description.

mod aws_kms;
mod azure_vault;
mod external;
mod gcp_kms;
mod openbao;
mod pbkdf2;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use terrane_cloud_auth::{Error, Result};
use terrane_remote::{Argument, Arguments};
use terrane_value::{Type, Value, convert};

use crate::binary::Binary;

pub(crate) const KINDS: &[Kind] =
    &[aws_kms::KIND, azure_vault::KIND, external::KIND, gcp_kms::KIND, openbao::KIND, pbkdf2::KIND];

pub(crate) struct Kind {
    pub name: &'static str,
    pub arguments: &'static [Argument],
    /// Whether it has the argument `chain`, whose keys it is then given.
    pub is_chained: bool,
    pub build: Build,
}

/// Checks the arguments, and asks nobody anything.
type Build = fn(&Arguments, Option<Keys>) -> Result<Box<dyn Provider>>;

/// The description of each key, as JSON, by its provider's address or alias.
pub(crate) type Metadata = BTreeMap<String, Binary>;

pub(crate) trait Provider: Send + Sync {
    /// Providers up the chain describe their keys in `upstream`.
    fn create(&self, upstream: &mut Metadata) -> Result<Created>;

    fn recover(&self, description: Description, all: &Metadata) -> Result<Binary>;

    /// Unknown only for a program. Nor is it known that a program recovers the key that it made.
    fn length(&self) -> Option<usize>;
}

pub(crate) struct Created {
    key: Binary,
    description: Binary,
}

impl Created {
    fn new(key: Binary, description: impl Serialize) -> Self {
        let json = serde_json::to_vec(&description).expect("it has only strings for keys");
        Self { key, description: Binary(json) }
    }
}

pub(crate) struct Description<'a> {
    label: &'a str,
    json: Option<&'a Binary>,
}

impl Description<'_> {
    fn read<T: DeserializeOwned>(&self) -> Result<T> {
        let json = self.json.ok_or_else(|| {
            Error::refused(format!(
                "the data has no key described as {:?}. If the key provider was renamed, set \
                 encrypted_metadata_alias to its old address",
                self.label
            ))
        })?;
        serde_json::from_slice(&json.0).map_err(|_| {
            Error::refused(format!("{:?} describes a key of another type of provider", self.label))
        })
    }
}

/// A key provider, with the keys that it has given in this run.
pub(crate) struct Source {
    address: String,
    label: String,
    provider: Box<dyn Provider>,
    created: Mutex<Option<(Binary, Metadata)>>,
    recovered: Mutex<BTreeMap<Metadata, Binary>>,
}

impl Source {
    pub fn new(address: String, label: String, provider: Box<dyn Provider>) -> Self {
        Self { address, label, provider, created: Mutex::default(), recovered: Mutex::default() }
    }

    fn create(&self) -> Result<(Binary, Metadata)> {
        let mut created = self.created.lock();
        if let Some(created) = &*created {
            return Ok(created.clone());
        }
        let mut metadata = Metadata::new();
        let Created { key, description } = self.provider.create(&mut metadata)?;
        if metadata.insert(self.label.clone(), description).is_some() {
            return Err(Error::refused("its encrypted_metadata_alias is used twice in its chain"));
        }
        if self.provider.length().is_some() {
            let mut recovered = self.recovered.lock();
            recovered.insert(metadata.clone(), key.clone());
        }
        Ok(created.insert((key, metadata)).clone())
    }

    fn recover(&self, metadata: &Metadata) -> Result<Binary> {
        let mut recovered = self.recovered.lock();
        if let Some(key) = recovered.get(metadata) {
            return Ok(key.clone());
        }
        let description = Description { label: &self.label, json: metadata.get(&self.label) };
        let key = self.provider.recover(description, metadata)?;
        recovered.insert(metadata.clone(), key.clone());
        Ok(key)
    }
}

/// The value of `keys` or `chain`.
pub(crate) enum Keys {
    Provided(Arc<Source>),
    Written { encryption: Binary, decryption: Binary },
}

impl Keys {
    pub fn length(&self) -> Option<usize> {
        match self {
            Self::Provided(source) => source.provider.length(),
            Self::Written { encryption, .. } => Some(encryption.0.len()),
        }
    }

    pub fn for_encrypting(&self, metadata: &mut Metadata) -> Result<Binary> {
        match self {
            Self::Written { encryption, .. } => Ok(encryption.clone()),
            Self::Provided(source) => {
                let (key, described) = source.create().map_err(|it| it.during(&source.address))?;
                metadata.extend(described);
                Ok(key)
            }
        }
    }

    pub fn for_decrypting(&self, metadata: &Metadata) -> Result<Binary> {
        let key = match self {
            Self::Written { decryption, .. } => decryption.clone(),
            Self::Provided(it) => {
                it.recover(metadata).map_err(|error| error.during(&it.address))?
            }
        };
        if key.is_empty() { Err(Error::refused("there is no decryption key")) } else { Ok(key) }
    }
}

/// Reads a list of numbers. Null gives no bytes.
pub(crate) fn bytes_of(value: &Value, name: &str) -> Result<Binary> {
    let byte = |number: &Value| u8::try_from(number.as_number()?.to_i64()?).ok();
    let list = convert(value, &Type::list(Type::Number)).ok();
    let bytes = list.and_then(|list| list.children().iter().map(byte).collect());
    let unfit = || Error::refused(format!("{name} must be a list of numbers from 0 to 255"));
    bytes.map(Binary).ok_or_else(unfit)
}

fn required(arguments: &Arguments, name: &str) -> Result<String> {
    arguments.owned(name).ok_or_else(|| Error::refused(format!("{name} must be set")))
}

fn within(arguments: &Arguments, name: &str, range: RangeInclusive<u32>) -> Result<u32> {
    arguments.count(name).filter(|count| range.contains(count)).ok_or_else(|| {
        Error::refused(format!("{name} must be from {} to {}", range.start(), range.end()))
    })
}

/// An argument in base 64, which is passed on as it is.
fn encoded(arguments: &Arguments, name: &str) -> Result<Option<String>> {
    match arguments.owned(name) {
        Some(text) if BASE64_STANDARD.decode(&text).is_err() => {
            Err(Error::refused(format!("{name} must be in base 64")))
        }
        text => Ok(text),
    }
}
