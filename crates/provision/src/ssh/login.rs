//! Proves who we are, by whichever of the configured means the server allows.

use std::sync::Arc;

use russh::client::{AuthResult, Handle, KeyboardInteractiveAuthResponse as Challenge};
use russh::keys::agent::AgentIdentity;
use russh::keys::{self, Certificate, HashAlg, PrivateKey, PrivateKeyWithHashAlg};
use russh::{MethodKind, MethodSet};

use super::Failure;
use super::agent::Agent;
use super::route::Client;
use crate::connection::Login;

/// A server that goes on asking wants something other than the password.
const MOST_CHALLENGES: usize = 8;

pub struct Credentials<'a> {
    user: &'a str,
    password: Option<&'a str>,
    key: Option<Arc<PrivateKey>>,
    certificate: Option<Certificate>,
}

enum Proof<'a> {
    Key(&'a Arc<PrivateKey>),
    Password(&'a str),
    /// The password, as the answer to every question.
    Answers(&'a str),
    Agent(&'a Agent, Box<AgentIdentity>),
}

impl Proof<'_> {
    fn method(&self) -> MethodKind {
        match self {
            Self::Key(_) | Self::Agent(..) => MethodKind::PublicKey,
            Self::Password(_) => MethodKind::Password,
            Self::Answers(_) => MethodKind::KeyboardInteractive,
        }
    }

    fn name(&self) -> &'static str {
        match self {
            Self::Key(_) => "the private key",
            Self::Password(_) | Self::Answers(_) => "the password",
            Self::Agent(..) => "the agent's keys",
        }
    }
}

impl<'a> Credentials<'a> {
    pub fn parse(login: &Login<'a>) -> Result<Self, Failure> {
        let fault = |name, complaint| Failure::new(format!("`{}{name}` {complaint}", login.prefix));
        let key = login.private_key.map(|text| parse_private_key(text.raw)).transpose();
        let key = key.map_err(|complaint| fault("private_key", complaint))?;
        let certificate = login.certificate.zip(key.as_ref());
        let certificate = certificate.map(|(text, key)| parse_certificate(text.raw, key));
        Ok(Self {
            user: login.user.raw,
            password: login.password.map(|text| text.raw),
            certificate: certificate.transpose().map_err(|it| fault("certificate", it))?,
            key: key.map(Arc::new),
        })
    }

    /// A server may want several proofs, and names after each what it would take next.
    pub async fn present(
        &self,
        session: &mut Handle<Client>,
        agent: Option<&Agent>,
    ) -> Result<(), Failure> {
        let mut proofs: Vec<_> = self.key.iter().map(Proof::Key).collect();
        proofs
            .extend(self.password.iter().flat_map(|it| [Proof::Password(it), Proof::Answers(it)]));
        if let Some(agent) = agent {
            proofs.extend(
                agent.identities().await.into_iter().map(|it| Proof::Agent(agent, it.into())),
            );
        }
        let mut tried = Vec::new();
        let mut answer = session.authenticate_none(self.user).await?;
        while let AuthResult::Failure { remaining_methods: allowed, .. } = &answer {
            let Some(next) = proofs.iter().position(|it| allowed.contains(&it.method())) else {
                return Err(refusal(tried, allowed));
            };
            let proof = proofs.remove(next);
            tried.push(proof.name());
            answer = self.offer(session, proof).await?.unwrap_or(answer);
        }
        Ok(())
    }

    /// `None` when the agent would not sign.
    async fn offer(
        &self,
        session: &mut Handle<Client>,
        proof: Proof<'_>,
    ) -> Result<Option<AuthResult>, Failure> {
        let user = self.user;
        Ok(Some(match proof {
            Proof::Key(key) => {
                let hash = hash_for(session, key.public_key()).await?;
                let key = PrivateKeyWithHashAlg::new(key.clone(), hash);
                match self.certificate.clone() {
                    Some(it) => session.authenticate_openssh_cert(user, key, it).await?,
                    None => session.authenticate_publickey(user, key).await?,
                }
            }
            Proof::Password(password) => session.authenticate_password(user, password).await?,
            Proof::Answers(password) => answer_challenges(session, user, password).await?,
            Proof::Agent(agent, identity) => {
                let hash = hash_for(session, &identity.public_key()).await?;
                let Ok(mut signer) = agent.client().await else { return Ok(None) };
                let answer = match *identity {
                    AgentIdentity::PublicKey { key, .. } => {
                        session.authenticate_publickey_with(user, key, hash, &mut signer).await
                    }
                    AgentIdentity::Certificate { certificate: it, .. } => {
                        session.authenticate_certificate_with(user, it, hash, &mut signer).await
                    }
                };
                return Ok(answer.ok());
            }
        }))
    }
}

/// RSA signs with SHA-1 only for a server that announces nothing better.
async fn hash_for(
    session: &Handle<Client>,
    key: &keys::PublicKey,
) -> Result<Option<HashAlg>, Failure> {
    if !key.key_data().is_rsa() {
        return Ok(None);
    }
    Ok(session.best_supported_rsa_hash().await?.flatten())
}

async fn answer_challenges(
    session: &mut Handle<Client>,
    user: &str,
    password: &str,
) -> Result<AuthResult, Failure> {
    let mut challenge = session.authenticate_keyboard_interactive_start(user, None).await?;
    for _ in 0..MOST_CHALLENGES {
        let answers = match challenge {
            Challenge::Success => return Ok(AuthResult::Success),
            Challenge::Failure { remaining_methods, partial_success } => {
                return Ok(AuthResult::Failure { remaining_methods, partial_success });
            }
            Challenge::InfoRequest { prompts, .. } => vec![password.to_owned(); prompts.len()],
        };
        challenge = session.authenticate_keyboard_interactive_respond(answers).await?;
    }
    Err(Failure::new("the server keeps asking questions that the password does not answer"))
}

fn refusal(mut tried: Vec<&str>, allowed: &MethodSet) -> Failure {
    tried.dedup();
    let allowed: Vec<&str> = allowed.iter().map(Into::into).collect();
    let (tried, allowed) = (tried.join(" and "), allowed.join(", "));
    Failure::new(match (tried.is_empty(), allowed.is_empty()) {
        (true, true) => "the server closed the connection".into(),
        (true, false) => format!("nothing is configured that the server accepts: {allowed}"),
        (false, true) => format!("the server refused {tried}, and allows no more attempts"),
        (false, false) => format!("the server refused {tried}; it accepts {allowed}"),
    })
}

/// The lines of a key, without what editors and heredocs add.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|line| !line.is_empty())
}

/// The complaints are fixed, so that none can quote the key.
pub fn parse_private_key(text: &str) -> Result<PrivateKey, &'static str> {
    const ENCRYPTED: &str = "is protected by a passphrase. Load it into an SSH agent instead.";
    if text.contains("ENCRYPTED") {
        return Err(ENCRYPTED);
    }
    if !text.contains("PRIVATE KEY-----") {
        return Err("must hold the text of a private key, such as `file(\"~/.ssh/id_ed25519\")`.");
    }
    let text = lines(text).collect::<Vec<_>>().join("\n");
    keys::decode_secret_key(&text, None).map_err(|error| match error {
        keys::Error::KeyIsEncrypted => ENCRYPTED,
        _ => "is damaged, or is not an Ed25519, ECDSA or RSA key.",
    })
}

fn parse_certificate(text: &str, key: &PrivateKey) -> Result<Certificate, &'static str> {
    let certificate = Certificate::from_openssh(lines(text).next().unwrap_or_default())
        .map_err(|_| "must hold the text of an SSH certificate, as a -cert.pub file does.")?;
    let fits = certificate.public_key() == key.public_key().key_data();
    fits.then_some(certificate).ok_or("was issued for another key.")
}
