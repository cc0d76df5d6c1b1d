//! The Security Token Service: roles, and whose credentials these are.

use std::collections::BTreeMap;
use std::time::Duration;

use reqsign_aws_v4::Credential;
use serde::Deserialize;
use terrane_net::{Request, Response, Secret};

use super::{Aws, Service};
use crate::error::is_busy;
use crate::{Error, Result, accepted, xml};

#[derive(Clone, Default)]
pub struct Role {
    pub arn: String,
    pub session_name: Option<String>,
    pub duration: Option<Duration>,
    pub external_id: Option<String>,
    pub source_identity: Option<String>,
    pub policy: Option<String>,
    pub policy_arns: Vec<String>,
    pub tags: BTreeMap<String, String>,
    pub transitive_tag_keys: Vec<String>,
}

#[derive(Clone)]
pub struct WebIdentity {
    pub role: Role,
    pub token: WebToken,
}

#[derive(Clone)]
pub enum WebToken {
    Given(Secret),
    /// Read for each use, because Kubernetes replaces it.
    File(String),
}

/// Credentials as STS and a `credential_process` write them.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Issued {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<String>,
}

impl TryFrom<Issued> for Credential {
    type Error = Error;

    fn try_from(issued: Issued) -> Result<Self> {
        Ok(Self {
            access_key_id: issued.access_key_id,
            secret_access_key: issued.secret_access_key,
            session_token: issued.session_token.filter(|token| !token.is_empty()),
            expires_in: issued.expiration.map(|time| time.parse()).transpose()?,
        })
    }
}

#[derive(Deserialize)]
struct Answer<T> {
    #[serde(
        rename = "AssumeRoleResult",
        alias = "AssumeRoleWithWebIdentityResult",
        alias = "GetCallerIdentityResult"
    )]
    result: T,
}

type Fields = Vec<(String, String)>;

impl Role {
    fn fields(&self) -> Fields {
        let session = || format!("terrane-{}", uuid::Uuid::new_v4().simple());
        let single = [
            ("RoleArn", Some(self.arn.clone())),
            ("RoleSessionName", Some(self.session_name.clone().unwrap_or_else(session))),
            ("DurationSeconds", self.duration.map(|it| it.as_secs().to_string())),
            ("ExternalId", self.external_id.clone()),
            ("SourceIdentity", self.source_identity.clone()),
            ("Policy", self.policy.as_ref().map(|policy| policy.trim().to_owned())),
        ];
        let mut fields: Fields =
            single.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect();
        let mut add = |list, member, values: &mut dyn Iterator<Item = &String>| {
            let name = |number| format!("{list}.member.{number}{member}");
            fields.extend((1..).zip(values).map(|(number, value)| (name(number), value.clone())));
        };
        add("PolicyArns", ".arn", &mut self.policy_arns.iter());
        add("Tags", ".Key", &mut self.tags.keys());
        add("Tags", ".Value", &mut self.tags.values());
        add("TransitiveTagKeys", "", &mut self.transitive_tag_keys.iter());
        fields
    }

    fn granted(&self, response: Result<Response>) -> Result<Credential> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Assumed {
            credentials: Issued,
        }
        let read = |response| xml::<Answer<Assumed>>(&accepted(response)?);
        let answer = response.and_then(read);
        let answer = answer.map_err(|it| it.during(format!("cannot assume {:?}", self.arn)))?;
        answer.result.credentials.try_into()
    }
}

impl Aws {
    /// The account that the credentials belong to.
    pub async fn account(&self) -> Result<String> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Caller {
            account: String,
        }
        let request = self.action("GetCallerIdentity", Vec::new())?;
        let response = accepted(self.send(Service::Sts, request).await?)?;
        Ok(xml::<Answer<Caller>>(&response)?.result.account)
    }

    pub(super) async fn assume(&self, role: &Role, holder: &Credential) -> Result<Credential> {
        let request = self.action("AssumeRole", role.fields())?;
        let signed = || self.sign_as(holder, Service::Sts, request.clone());
        role.granted(self.client_for(&request).send_with(signed).await)
    }

    pub(super) async fn assume_with_web_identity(
        &self,
        WebIdentity { role, token }: &WebIdentity,
    ) -> Result<Credential> {
        if role.arn.is_empty() {
            return Err(Error::refused("a web identity needs role_arn, or AWS_ROLE_ARN"));
        }
        let token = match token {
            WebToken::Given(token) => token.expose().to_owned(),
            WebToken::File(path) => self.environment.read_text(path)?,
        };
        let fields = [role.fields(), vec![("WebIdentityToken".into(), token)]].concat();
        let request = self.action("AssumeRoleWithWebIdentity", fields)?;
        role.granted(self.client_for(&request).send(request).await.map_err(Error::from))
    }

    fn action(&self, name: &str, fields: Fields) -> Result<Request> {
        let fields = fields.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let form = [("Action", name), ("Version", "2011-06-15")].into_iter().chain(fields);
        Ok(Request::post(self.endpoint(Service::Sts)?).form(form).repeatable().retry_if(is_busy))
    }
}
