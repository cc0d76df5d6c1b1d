//! The methods that encrypt: `aes_gcm` and `external`.

use aws_lc_rs::aead::{self, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use serde::{Deserialize, Serialize};
use terrane_cloud_auth::{Error, Result};
use terrane_remote::argument::{any, list};
use terrane_remote::{Argument, Arguments};

use crate::binary::Binary;
use crate::external::Program;
use crate::keys::{Keys, Metadata, bytes_of};

pub(crate) const AES_GCM: &[Argument] = &[any("keys"), any("aad")];
pub(crate) const EXTERNAL: &[Argument] =
    &[any("keys"), list("encrypt_command"), list("decrypt_command")];

pub(crate) enum Cipher {
    AesGcm { keys: Keys, aad: Binary },
    External { keys: Option<Keys>, encrypt: Program, decrypt: Program },
}

#[derive(Serialize, Deserialize)]
struct Message {
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<Binary>,
    payload: Binary,
}

impl Cipher {
    pub fn aes_gcm(arguments: &Arguments, keys: Option<Keys>) -> Result<Self> {
        let keys = keys.ok_or_else(|| Error::refused("keys must be set"))?;
        keys.length().map(algorithm).transpose()?;
        Ok(Self::AesGcm { keys, aad: bytes_of(arguments.value("aad"), "aad")? })
    }

    pub fn external(arguments: &Arguments, keys: Option<Keys>) -> Result<Self> {
        let program = |name| Program::new(arguments, name, "OpenTofu-External-Encryption-Method");
        let (encrypt, decrypt) = (program("encrypt_command")?, program("decrypt_command")?);
        Ok(Self::External { keys, encrypt, decrypt })
    }

    /// Adds to `metadata` what it takes to recover the key.
    pub fn encrypt(&self, plain: &[u8], metadata: &mut Metadata) -> Result<Vec<u8>> {
        match self {
            Self::AesGcm { keys, aad } => {
                let key = aes_key(&keys.for_encrypting(metadata)?)?;
                let mut sealed = Binary::random(NONCE_LEN).0;
                sealed.reserve_exact(plain.len() + aead::MAX_TAG_LEN);
                sealed.extend_from_slice(plain);
                let (start, text) = sealed.split_at_mut(NONCE_LEN);
                let tag = Nonce::try_assume_unique_for_key(start)
                    .and_then(|nonce| {
                        key.seal_in_place_separate_tag(nonce, Aad::from(&aad.0), text)
                    })
                    .map_err(|_| Error::refused("it is too large"))?;
                sealed.extend_from_slice(tag.as_ref());
                Ok(sealed)
            }
            Self::External { keys, encrypt, .. } => {
                let key = keys.as_ref().map(|keys| keys.for_encrypting(metadata)).transpose()?;
                transform(encrypt, key, plain)
            }
        }
    }

    pub fn decrypt(&self, sealed: &[u8], metadata: &Metadata) -> Result<Vec<u8>> {
        match self {
            Self::AesGcm { keys, aad } => {
                let key = aes_key(&keys.for_decrypting(metadata)?)?;
                let wrong = || Error::refused("the key is wrong, or the data has been changed");
                let (nonce, text) = sealed.split_first_chunk::<NONCE_LEN>().ok_or_else(wrong)?;
                let (nonce, mut text) = (Nonce::assume_unique_for_key(*nonce), text.to_vec());
                let opened = key.open_in_place(nonce, Aad::from(&aad.0), &mut text);
                let length = opened.map_err(|_| wrong())?.len();
                text.truncate(length);
                Ok(text)
            }
            Self::External { keys, decrypt, .. } => {
                let key = keys.as_ref().map(|keys| keys.for_decrypting(metadata)).transpose()?;
                transform(decrypt, key, sealed)
            }
        }
    }
}

fn algorithm(key_length: usize) -> Result<&'static aead::Algorithm> {
    let mut all = [&aead::AES_128_GCM, &aead::AES_192_GCM, &aead::AES_256_GCM].into_iter();
    all.find(|algorithm| algorithm.key_len() == key_length).ok_or_else(|| {
        Error::refused(format!("AES needs a key of 16, 24 or 32 bytes, not {key_length}"))
    })
}

fn aes_key(key: &Binary) -> Result<LessSafeKey> {
    let key = UnboundKey::new(algorithm(key.0.len())?, &key.0);
    Ok(LessSafeKey::new(key.expect("the algorithm was chosen by the key's length")))
}

/// An empty answer would pass for an empty state.
fn transform(program: &Program, key: Option<Binary>, payload: &[u8]) -> Result<Vec<u8>> {
    let answer: Message = program.ask(&Message { key, payload: Binary(payload.to_vec()) })?;
    match answer.payload.is_empty() {
        true => Err(Error::refused("the program's payload is empty")),
        false => Ok(answer.payload.0),
    }
}
