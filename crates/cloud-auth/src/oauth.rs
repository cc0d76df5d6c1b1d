//! Access tokens, as Google and Azure hand them out.

use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::Deserialize;
use serde_json::Value;
use terrane_net::{Client, Request, Response, Secret, StatusCode};

use crate::renewal::Expiring;
use crate::signing::sign_with_rsa;
use crate::{Result, accepted};

#[derive(Deserialize)]
pub(crate) struct Grant {
    #[serde(alias = "accessToken")]
    access_token: Secret,
    /// Azure writes these numbers as text in places.
    #[serde(default)]
    expires_in: Value,
    #[serde(default)]
    expires_on: Value,
}

impl Grant {
    pub async fn request(client: &Client, request: Request) -> Result<Expiring<Secret>> {
        Ok(accepted(client.send(request.repeatable()).await?)?.json::<Self>()?.into_token())
    }

    pub fn into_token(self) -> Expiring<Secret> {
        let after = |start: SystemTime, seconds: &Value| {
            let seconds = seconds.as_u64().or_else(|| seconds.as_str()?.parse().ok())?;
            start.checked_add(Duration::from_secs(seconds))
        };
        let expires = after(SystemTime::UNIX_EPOCH, &self.expires_on)
            .or_else(|| after(SystemTime::now(), &self.expires_in));
        Expiring { value: self.access_token, expires }
    }
}

pub(crate) fn is_unauthorized(response: &Response) -> bool {
    response.status == StatusCode::UNAUTHORIZED
}

/// A JSON web token that is good for ten minutes, the most that Entra ID accepts.
pub(crate) fn signed_token(
    key: &[u8],
    mut header: Value,
    mut claims: Value,
) -> Result<Expiring<Secret>> {
    const LIFE: Duration = Duration::from_secs(600);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    (header["alg"], header["typ"]) = ("RS256".into(), "JWT".into());
    (claims["iat"], claims["exp"]) = (now.as_secs().into(), (now + LIFE).as_secs().into());
    claims["nbf"] = now.as_secs().into();
    let text = [header, claims].map(|it| BASE64_URL_SAFE_NO_PAD.encode(it.to_string())).join(".");
    let signature = BASE64_URL_SAFE_NO_PAD.encode(sign_with_rsa(key, text.as_bytes())?);
    let expires = Some(SystemTime::now() + LIFE);
    Ok(Expiring { value: format!("{text}.{signature}").into(), expires })
}
