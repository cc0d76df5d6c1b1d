//! A journal's own key. The state's method may call a program or a server, so it is used only once.

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use crate::{Seal, SealError};

pub(super) struct Cipher(RandomizedNonceKey);

#[derive(Serialize, Deserialize)]
struct KeyDocument {
    journal_key: String,
}

impl Cipher {
    /// A new cipher and its sealed key, unless `seal` leaves things unencrypted.
    pub fn generate(seal: &dyn Seal) -> Result<Option<(Self, String)>, SealError> {
        let mut key = [0; 32];
        aws_lc_rs::rand::fill(&mut key).expect("the system has random bytes");
        let document = KeyDocument { journal_key: BASE64_STANDARD.encode(key) };
        let plain = serde_json::to_vec(&document).expect("a key is a string");
        let sealed = seal.seal(&plain)?;
        Ok(Self::new(&key).filter(|_| sealed != plain).zip(Some(BASE64_STANDARD.encode(sealed))))
    }

    pub fn open(sealed_key: &str, seal: Option<&dyn Seal>) -> Result<Self, SealError> {
        let seal = seal.ok_or_else(|| {
            SealError("Restore the encryption settings that the interrupted run had.".into())
        })?;
        let plain = seal.open(&BASE64_STANDARD.decode(sealed_key).unwrap_or_default())?.plain;
        serde_json::from_slice::<KeyDocument>(&plain)
            .ok()
            .and_then(|document| Self::new(&BASE64_STANDARD.decode(document.journal_key).ok()?))
            .ok_or_else(|| SealError("Its key is damaged.".into()))
    }

    fn new(key: &[u8]) -> Option<Self> {
        RandomizedNonceKey::new(&AES_256_GCM, key).ok().map(Self)
    }

    pub fn encrypt(&self, mut bytes: Vec<u8>) -> String {
        let nonce = self.0.seal_in_place_append_tag(Aad::empty(), &mut bytes);
        let nonce = nonce.expect("a record is far below the cipher's limit");
        BASE64_STANDARD.encode([nonce.as_ref(), &bytes[..]].concat())
    }

    pub fn decrypt(&self, text: &str) -> Option<Vec<u8>> {
        let mut bytes = BASE64_STANDARD.decode(text).ok()?;
        let (nonce, rest) = bytes.split_first_chunk_mut::<NONCE_LEN>()?;
        let plain = self.0.open_in_place(Nonce::from(&*nonce), Aad::empty(), rest).ok()?;
        Some(plain.to_vec())
    }
}
