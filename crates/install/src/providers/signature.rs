//! Checking the OpenPGP signature of a `SHA256SUMS` file.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use pgp::composed::{Deserializable, DetachedSignature, SignedPublicKey, SignedPublicSubKey};
use pgp::crypto::hash::HashAlgorithm;
use pgp::packet::{Signature, SignatureType};
use pgp::types::{KeyDetails, Timestamp};

use crate::error::{Result, refuse};

/// What `OPENTOFU_ENFORCE_GPG_VALIDATION` and `OPENTOFU_ENFORCE_GPG_EXPIRATION` ask for.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Strictness {
    pub needs_signature: bool,
    /// Old releases are never signed again, so the peers let a key's expiry pass.
    pub needs_live_key: bool,
}

pub(crate) struct Keys(Vec<SignedPublicKey>);

impl Keys {
    /// A key that cannot be read is passed over, since another may be the one that signed.
    pub fn read<'a>(armored: impl IntoIterator<Item = &'a str>) -> Self {
        let blocks = armored.into_iter().flat_map(|text| text.split("-----BEGIN ").skip(1));
        let read = |block: &str| {
            let bytes = Cursor::new(without_armor(block)?);
            Some(SignedPublicKey::from_bytes_many(bytes).ok()?.map_while(|key| key.ok()))
        };
        Self(blocks.filter_map(read).flatten().collect())
    }

    pub fn only(mut self, fingerprint: &str) -> Self {
        self.0.retain(|key| format!("{:X}", key.fingerprint()) == fingerprint);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Keys are pasted into web forms, and the peers forgive the stray white space that comes of it.
fn without_armor(block: &str) -> Option<Vec<u8>> {
    let lines = block.lines().skip(1).map(str::trim).filter(|line| !line.contains(':'));
    let is_checksum = |line: &str| line.len() == 5 && line.starts_with('=');
    let body: String =
        lines.take_while(|line| !line.starts_with('-') && !is_checksum(line)).collect();
    BASE64_STANDARD.decode(body).ok()
}

/// How a key that made a signature stands today. The best comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Live,
    Expired,
    Revoked,
}

/// Returns the ID of the key that signed.
pub(super) fn verify(
    document: &[u8],
    signatures: &[u8],
    keys: &Keys,
    strictness: Strictness,
) -> Result<String> {
    if keys.is_empty() {
        refuse!("the registry lists no usable key to check the package's signature with");
    }
    let signatures = DetachedSignature::from_reader_many(signatures).into_iter();
    let signatures = signatures.flat_map(|(all, _)| all.map_while(|signature| signature.ok()));
    let signatures = signatures.map(|detached| detached.signature);
    let signers =
        signatures.filter(|it| it.hash_alg() != Some(HashAlgorithm::Md5)).flat_map(|it| {
            keys.0.iter().filter_map(move |key| Some((standing(key, &it, document)?, key)))
        });
    let Some((standing, key)) = signers.min_by_key(|(standing, _)| *standing) else {
        refuse!(
            "its SHA256SUMS is not signed by a key that is known for its author, so it may have \
             been altered"
        )
    };
    let id = hex::encode_upper(key.legacy_key_id());
    match standing {
        Standing::Revoked => refuse!("the key {id} that signed it has been revoked"),
        Standing::Expired if strictness.needs_live_key => {
            refuse!("the key {id} that signed it has expired")
        }
        _ => Ok(id),
    }
}

/// `None` unless the key, or a signing subkey of it, made the signature.
fn standing(key: &SignedPublicKey, signature: &Signature, document: &[u8]) -> Option<Standing> {
    let (primary, details) = (&key.primary_key, &key.details);
    let of_signer = if signature.verify(primary, document).is_ok() {
        Standing::Live
    } else {
        let signed = |sub: &&SignedPublicSubKey| signature.verify(&sub.key, document).is_ok();
        key.public_subkeys.iter().filter(signed).filter_map(|sub| of_subkey(key, sub)).max()?
    };
    let of_primary =
        if details.revocation_signatures.iter().any(|it| it.verify_key(primary).is_ok()) {
            Standing::Revoked
        } else {
            let id = primary.legacy_key_id();
            let certifications = details.users.iter().flat_map(|user| &user.signatures);
            let own = certifications.filter(|it| it.issuer_key_id().contains(&&id));
            by_age(primary.created_at(), own.chain(&details.direct_signatures))
        };
    Some(of_signer.max(of_primary))
}

/// Anyone can append a subkey to a key. It counts only if the primary key has signed it.
fn of_subkey(key: &SignedPublicKey, sub: &SignedPublicSubKey) -> Option<Standing> {
    let is_genuine = |it: &&Signature| it.verify_subkey_binding(&key.primary_key, &sub.key).is_ok();
    let genuine: Vec<_> = sub.signatures.iter().filter(is_genuine).collect();
    if genuine.iter().any(|it| it.typ() == Some(SignatureType::SubkeyRevocation)) {
        return Some(Standing::Revoked);
    }
    let may_sign = genuine.iter().any(|binding| binding.key_flags().sign());
    may_sign.then(|| by_age(sub.key.created_at(), genuine.into_iter()))
}

/// The newest of a key's own signatures says how long it lasts.
fn by_age<'a>(created: Timestamp, own: impl Iterator<Item = &'a Signature>) -> Standing {
    let newest = own.max_by_key(|signature| signature.created().map(Timestamp::as_secs));
    let lifetime = newest.and_then(|signature| signature.key_expiration_time()?.as_secs());
    let age = Timestamp::now().as_secs().saturating_sub(created.as_secs());
    if lifetime.is_some_and(|lifetime| age > lifetime) { Standing::Expired } else { Standing::Live }
}
