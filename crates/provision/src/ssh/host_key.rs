//! Decides whether a server is the one that `host_key` describes.

use russh::Preferred;
use russh::keys::ssh_key::public::KeyData;
use russh::keys::{Algorithm, Certificate, HashAlg, PublicKey, PublicKeyOrCertificate};

use super::Failure;
use crate::connection::Login;

#[derive(Clone)]
pub struct Trust {
    /// Each is the server's own key, or that of an authority which signs its certificate.
    keys: Vec<PublicKey>,
    host: String,
    argument: String,
}

impl Trust {
    pub fn parse(login: &Login) -> Result<Option<Self>, Failure> {
        let Some(text) = login.host_key else { return Ok(None) };
        let argument = match login.prefix {
            "" => "`host_key`".to_owned(),
            prefix => format!("`{prefix}host_key` (by default, `host_key`)"),
        };
        let keys = super::login::lines(text.raw).map(|line| PublicKey::from_openssh(line).ok());
        let keys = keys.collect::<Option<Vec<_>>>().filter(|keys| !keys.is_empty());
        let keys = keys.ok_or_else(|| {
            Failure::new(format!(
                "{argument} must hold a public key as a .pub file does: `ssh-ed25519 AAAA...`."
            ))
        })?;
        Ok(Some(Self { keys, host: login.address.host.raw.to_owned(), argument }))
    }

    /// A server has keys of several kinds and shows one, so we ask first for a kind that we know.
    pub fn preferences(&self) -> Preferred {
        let is_known = |kind: &Algorithm| {
            self.keys.iter().any(|key| match kind {
                Algorithm::Rsa { .. } => key.key_data().is_rsa(),
                _ => key.algorithm() == *kind,
            })
        };
        let mut kinds = Preferred::DEFAULT.key.into_owned();
        kinds.sort_by_key(|kind| !is_known(kind));
        Preferred {
            host_key_certificates: kinds.clone().into(),
            key: kinds.into(),
            ..Preferred::DEFAULT
        }
    }

    pub fn check(&self, shown: &PublicKeyOrCertificate) -> Result<(), Failure> {
        let (key, certificate) = match shown {
            PublicKeyOrCertificate::PublicKey { key, .. } => (key.key_data(), None),
            PublicKeyOrCertificate::Certificate(it) => (it.public_key(), Some(it)),
        };
        if self.knows(key) {
            return Ok(());
        }
        let flaw = match certificate.filter(|it| self.knows(it.signature_key())) {
            Some(certificate) => match self.flaw_of(certificate) {
                Some(flaw) => format!("its certificate {flaw}"),
                None => return Ok(()),
            },
            None => format!(
                "its {} key, {}, is neither in {} nor signed by it",
                key.algorithm(),
                key.fingerprint(HashAlg::Sha256),
                self.argument
            ),
        };
        Err(Failure::lasting(format!(
            "host key mismatch: {flaw}. This may be another machine, so no credentials were sent."
        )))
    }

    fn knows(&self, key: &KeyData) -> bool {
        self.keys.iter().any(|known| known.key_data() == key)
    }

    fn flaw_of(&self, certificate: &Certificate) -> Option<&'static str> {
        let now = jiff::Timestamp::now().as_second().unsigned_abs();
        let authority = certificate.signature_key().fingerprint(HashAlg::Sha256);
        let names = certificate.valid_principals();
        // russh has already refused a user's certificate.
        if !certificate.critical_options().is_empty() {
            Some("has critical options")
        } else if !names.is_empty() && !names.iter().any(|it| it.eq_ignore_ascii_case(&self.host)) {
            Some("is for other host names")
        } else if certificate.validate_at(now, [&authority]).is_err() {
            Some("has expired, is not yet valid or has a bad signature")
        } else {
            None
        }
    }
}
