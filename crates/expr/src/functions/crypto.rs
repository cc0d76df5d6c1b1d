//! Digests, identifiers and decryption.

use std::io::Read;

use md5::Md5;
use rsa::pkcs1::DecodeRsaPrivateKey;
use rsa::pkcs8::DecodePrivateKey;
use rsa::{Pkcs1v15Encrypt, PrivateKey};
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};
use terrane_value::{Type, Value};
use uuid::Uuid;

use super::encoding::{from_base64, to_base64, utf8};
use super::{Declarations, file, number, text};
use crate::function::{Call, Fault, Function, Outcome};

pub(super) fn declarations() -> Declarations {
    let uuid = |_: &Call| Ok(Value::string(Uuid::new_v4().to_string()));
    let encrypted = [text("ciphertext"), text("privatekey")];
    vec![
        ("base64sha256", of_text::<Sha256>(to_base64)),
        ("base64sha512", of_text::<Sha512>(to_base64)),
        ("md5", of_text::<Md5>(to_hex)),
        ("sha1", of_text::<Sha1>(to_hex)),
        ("sha256", of_text::<Sha256>(to_hex)),
        ("sha512", of_text::<Sha512>(to_hex)),
        ("filebase64sha256", of_file::<Sha256>(to_base64)),
        ("filebase64sha512", of_file::<Sha512>(to_base64)),
        ("filemd5", of_file::<Md5>(to_hex)),
        ("filesha1", of_file::<Sha1>(to_hex)),
        ("filesha256", of_file::<Sha256>(to_hex)),
        ("filesha512", of_file::<Sha512>(to_hex)),
        (
            "bcrypt",
            Function::new([text("str")], Type::String, bcrypt).with_rest(number("cost")).impure(),
        ),
        ("rsadecrypt", Function::new(encrypted, Type::String, rsadecrypt)),
        ("uuid", Function::new([], Type::String, uuid).impure()),
        ("uuidv5", Function::new([text("namespace"), text("name")], Type::String, uuidv5)),
    ]
}

fn to_hex(bytes: &[u8]) -> String {
    hex::encode(bytes)
}

fn of_text<D: Digest>(write: fn(&[u8]) -> String) -> Function {
    Function::new([text("str")], Type::String, move |call| {
        Ok(Value::string(write(&D::digest(call.text(0).as_bytes()))))
    })
}

/// Reads in pieces, since archives and disk images are what people hash.
fn of_file<D: Digest>(write: fn(&[u8]) -> String) -> Function {
    Function::new([text("path")], Type::String, move |call| {
        let path = call.text(0);
        let (mut file, mut digest, mut buffer) = (file::open(path)?, D::new(), vec![0; 1 << 16]);
        let is_stream = !file.metadata().is_ok_and(|found| found.is_file());
        let mut total = 0;
        loop {
            if is_stream {
                super::check_size(total)?;
            }
            match file.read(&mut buffer) {
                Ok(0) => return Ok(Value::string(write(&digest.finalize()))),
                Ok(length) => {
                    digest.update(&buffer[..length]);
                    total += length;
                }
                Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
                Err(error) => return Err(file::unreadable(path, &error)),
            }
        }
    })
}

fn bcrypt(call: &Call) -> Outcome {
    const DEFAULT_COST: u32 = 10;
    let cost = match call.args.len() {
        1 => DEFAULT_COST,
        2 => match call.integer(1)? {
            ..4 => DEFAULT_COST,
            cost @ 4..=31 => cost as u32,
            _ => return Err(Fault::at(1, "must not be more than 31")),
        },
        _ => return Err(Fault::at(2, "too many arguments: the function takes one or two")),
    };
    if call.text(0).len() > 72 {
        return Err(Fault::at(0, "must not be longer than 72 bytes, as bcrypt ignores the rest"));
    }
    let hash = bcrypt::hash_with_result(call.text(0).as_bytes(), cost)
        .map_err(|error| Fault::new("the hash could not be made").with(error))?;
    Ok(Value::string(hash.format_for_version(bcrypt::Version::TwoA)))
}

fn uuidv5(call: &Call) -> Outcome {
    let namespace = match call.text(0).as_str() {
        "dns" => Uuid::NAMESPACE_DNS,
        "url" => Uuid::NAMESPACE_URL,
        "oid" => Uuid::NAMESPACE_OID,
        "x500" => Uuid::NAMESPACE_X500,
        other => Uuid::try_parse(other)
            .map_err(|_| Fault::at(0, "must be dns, url, oid, x500 or a UUID").quoting(other))?,
    };
    Ok(Value::string(Uuid::new_v5(&namespace, call.text(1).as_bytes()).to_string()))
}

/// Reads the first PEM block, however the text around it and its lines are spaced.
fn private_key(pem: &str) -> Option<PrivateKey> {
    let (label, rest) = pem.split_once("-----BEGIN ")?.1.split_once("-----")?;
    let body: String = rest.split_once("-----END ")?.0.split_whitespace().collect();
    let bytes = from_base64(&body).ok()?;
    match label {
        "RSA PRIVATE KEY" => PrivateKey::from_pkcs1_der(&bytes).ok(),
        "PRIVATE KEY" => PrivateKey::from_pkcs8_der(&bytes).ok(),
        "OPENSSH PRIVATE KEY" => {
            ssh_key::PrivateKey::from_bytes(&bytes).ok()?.key_data().rsa()?.try_into().ok()
        }
        _ => None,
    }
}

/// No error gives particulars: the key is secret whether or not it is marked.
fn rsadecrypt(call: &Call) -> Outcome {
    let ciphertext = from_base64(call.text(0))?;
    let key = private_key(call.text(1)).ok_or_else(|| {
        Fault::at(1, "must be an unencrypted RSA private key in PKCS #1, PKCS #8 or OpenSSH form")
    })?;
    let plain = key.decrypt(Pkcs1v15Encrypt, &ciphertext);
    utf8(plain.map_err(|_| Fault::new("this key does not decrypt the ciphertext"))?)
        .map(Value::string)
}
