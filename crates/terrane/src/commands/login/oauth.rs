//! OAuth's authorization code grant (RFC 6749), with PKCE (RFC 7636).

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use terrane_hosts::Services;
use terrane_net::{Client, Request, Secret, Url, printable};

use super::callback::Callback;
use super::{OAUTH_SERVICE, Outcome, private};

/// A host's `login.v1` entry.
#[derive(Deserialize)]
struct Settings {
    client: String,
    grant_types: Option<Vec<String>>,
    authz: Option<String>,
    token: String,
    ports: Option<(u16, u16)>,
    #[serde(default)]
    scopes: Vec<String>,
}

pub struct Server {
    settings: Settings,
    authorization: Url,
    token: Url,
}

#[derive(Deserialize)]
struct Grant {
    access_token: Secret,
}

impl Server {
    pub fn new(entry: &serde_json::Value, services: &Services) -> Outcome<Self> {
        let settings = Settings::deserialize(entry).map_err(|error| {
            format!("its {OAUTH_SERVICE} entry is malformed ({})", printable(&error.to_string()))
        })?;
        let grants = settings.grant_types.as_ref();
        let offered = grants.is_none_or(|grants| grants.iter().any(|it| it == "authz_code"));
        let authorization = settings.authz.as_deref().filter(|_| offered);
        let authorization = authorization.ok_or("it does not offer the authz_code grant")?;
        Ok(Self {
            authorization: private(services.resolve(authorization)?)?,
            token: private(services.resolve(&settings.token)?)?,
            settings,
        })
    }

    /// `browse` sends the user to the host's page, which sends the browser back to us.
    pub async fn authorize(self, client: &Client, browse: impl FnOnce(&Url)) -> Outcome<Secret> {
        let Self { settings, authorization: mut page, token } = self;
        let callback = Callback::listen(settings.ports).await?;
        let [state, verifier] =
            [(); 2].map(|()| URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>()));
        let shared = [("client_id", &*settings.client), ("redirect_uri", &callback.url)];
        let scope = Some(settings.scopes.join(" ")).filter(|scope| !scope.is_empty());
        page.query_pairs_mut()
            .extend_pairs(shared)
            .extend_pairs([("response_type", "code"), ("state", &state)])
            .append_pair("code_challenge", &challenge(&verifier))
            .append_pair("code_challenge_method", "S256")
            .extend_pairs(scope.map(|scope| ("scope", scope)));
        browse(&page);
        let code = callback.code(&state).await?;

        let proof =
            [("grant_type", "authorization_code"), ("code", &code), ("code_verifier", &verifier)];
        let request = Request::post(token).header("accept", "application/json").no_redirects();
        let response =
            client.send(request.form(shared.into_iter().chain(proof))).await?.success()?;
        // The parser's own message could quote the token.
        let grant = response.json::<Grant>().ok().filter(|grant| !grant.access_token.is_empty());
        Ok(grant.ok_or("the host's answer has no access_token")?.access_token)
    }
}

fn challenge(verifier: &str) -> String {
    URL_SAFE_NO_PAD.encode(Sha256::digest(verifier))
}

#[cfg(test)]
mod tests {
    /// From appendix B of RFC 7636.
    #[test]
    fn the_challenge_is_that_of_the_standard() {
        let challenge = super::challenge("dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk");
        assert_eq!(challenge, "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM");
    }
}
