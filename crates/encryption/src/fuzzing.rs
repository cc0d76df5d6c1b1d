//! The fuzz targets' way in to the envelope, with a key that costs nothing to derive.

use terrane_backend::Seal;

use crate::Sealed;
use crate::binary::Binary;
use crate::envelope::{Method, Methods};
use crate::keys::Keys;
use crate::method::Cipher;

pub fn envelope(bytes: &[u8]) {
    let key = Binary(vec![0; 32]);
    let keys = Keys::Written { encryption: key.clone(), decryption: key };
    let cipher = Method::Cipher(Cipher::AesGcm { keys, aad: Binary::default() });
    let methods = Methods(vec![("aes".into(), cipher), ("plain".into(), Method::Unencrypted)]);
    if methods.open(bytes).is_ok_and(|opened| opened.is_stale) {
        assert!(Sealed::of(bytes).is_none(), "an envelope passed for plain text");
    }
    assert_eq!(methods.open(&methods.seal(bytes).unwrap()).unwrap().plain, bytes);
}
