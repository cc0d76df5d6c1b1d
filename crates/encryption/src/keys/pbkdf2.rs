//! A key derived from a passphrase, or from another provider's key.

use std::num::NonZero;

use aws_lc_rs::pbkdf2;
use serde::{Deserialize, Serialize};
use terrane_cloud_auth::{Error, Result};
use terrane_remote::Arguments;
use terrane_remote::argument::{any, count, text};

use super::{Created, Description, Keys, Kind, Metadata, Provider, within};
use crate::binary::Binary;

pub(super) const KIND: Kind = Kind {
    name: "pbkdf2",
    arguments: &[
        text("passphrase"),
        any("chain"),
        count("iterations").or("600000"),
        text("hash_function").or("sha512"),
        count("key_length").or("32"),
        count("salt_length").or("32"),
    ],
    is_chained: true,
    build,
};

const MIN_PASSPHRASE: usize = 16;
const MIN_ITERATIONS: u32 = 200_000;
/// These two also bound the work that a stored file can ask for.
const MAX_ITERATIONS: u32 = 100_000_000;
const MAX_LENGTH: u32 = 1024;

struct Pbkdf2 {
    passphrase: Keys,
    salt_length: usize,
    /// With no salt yet.
    recipe: Recipe,
}

#[derive(Clone, Serialize, Deserialize)]
struct Recipe {
    salt: Binary,
    iterations: NonZero<u32>,
    hash_function: Hash,
    key_length: usize,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Hash {
    Sha256,
    Sha512,
}

fn build(arguments: &Arguments, chain: Option<Keys>) -> Result<Box<dyn Provider>> {
    let passphrase = match (arguments.owned("passphrase"), chain) {
        (None, Some(keys)) => keys,
        (Some(text), None) => {
            let bytes = Binary(text.into());
            Keys::Written { encryption: bytes.clone(), decryption: bytes }
        }
        _ => return Err(Error::refused("exactly one of passphrase and chain must be set")),
    };
    passphrase.length().map(check_length).transpose()?;
    let iterations = within(arguments, "iterations", MIN_ITERATIONS..=MAX_ITERATIONS)?;
    let recipe = Recipe {
        salt: Binary::default(),
        iterations: NonZero::new(iterations).expect("the least is more than zero"),
        hash_function: serde_json::from_value(arguments.string("hash_function").into())
            .map_err(|_| Error::refused("hash_function must be \"sha256\" or \"sha512\""))?,
        key_length: within(arguments, "key_length", 1..=MAX_LENGTH)? as usize,
    };
    let salt_length = within(arguments, "salt_length", 1..=MAX_LENGTH)? as usize;
    Ok(Box::new(Pbkdf2 { passphrase, salt_length, recipe }))
}

fn check_length(length: usize) -> Result<()> {
    let reason = format!("the passphrase or chained key needs at least {MIN_PASSPHRASE} bytes");
    if length < MIN_PASSPHRASE { Err(Error::refused(reason)) } else { Ok(()) }
}

impl Recipe {
    fn derive(&self, passphrase: &Binary) -> Result<Binary> {
        check_length(passphrase.0.len())?;
        if self.iterations.get() > MAX_ITERATIONS
            || !(1..=MAX_LENGTH as usize).contains(&self.key_length)
        {
            return Err(Error::refused("the stored iterations or key length are past the limit"));
        }
        let algorithm = match self.hash_function {
            Hash::Sha256 => pbkdf2::PBKDF2_HMAC_SHA256,
            Hash::Sha512 => pbkdf2::PBKDF2_HMAC_SHA512,
        };
        let mut key = vec![0; self.key_length];
        pbkdf2::derive(algorithm, self.iterations, &self.salt.0, &passphrase.0, &mut key);
        Ok(Binary(key))
    }
}

impl Provider for Pbkdf2 {
    fn create(&self, upstream: &mut Metadata) -> Result<Created> {
        let recipe = Recipe { salt: Binary::random(self.salt_length), ..self.recipe.clone() };
        Ok(Created::new(recipe.derive(&self.passphrase.for_encrypting(upstream)?)?, recipe))
    }

    fn recover(&self, description: Description, all: &Metadata) -> Result<Binary> {
        description.read::<Recipe>()?.derive(&self.passphrase.for_decrypting(all)?)
    }

    fn length(&self) -> Option<usize> {
        Some(self.recipe.key_length)
    }
}
