//! Tokens and certificates. The cluster hands them out and keeps nothing, so only the state has them.

use terrane_sdk::net::Method;
use terrane_sdk::prelude::*;

use super::catalog::SERVICE_ACCOUNTS;
use super::kind::{Address, Kind};
use super::resource::post;
use super::waits;
use crate::Client;
use crate::api::Propagation;

pub struct Token(pub Kind);

impl Resource for Token {
    type Api = Client;

    fn schema(&self) -> Schema {
        self.0.resource_schema()
    }

    async fn create(&self, cx: &Call<Client>) -> Result<Json> {
        let (account, mut request) = (cx.text("metadata.name")?, self.0.collection.body(cx)?);
        let accounts =
            SERVICE_ACCOUNTS.objects(cx, SERVICE_ACCOUNTS.configured(&cx.object).namespace);
        let mut answer = accounts.subresource(Method::POST, account, "token", &request).await?;
        answer["metadata"] = request["metadata"].take();
        Ok(answer)
    }

    async fn read(&self, _: &Call<Client>) -> Result<Option<Json>> {
        Ok(Some(Json::Null))
    }

    async fn update(&self, _: &Call<Client>) -> Result<Json> {
        Ok(Json::Null)
    }

    async fn delete(&self, _: &Call<Client>) -> Result<()> {
        Ok(())
    }
}

pub struct Certificate(pub Kind);

fn is_issued(cx: &Call<Client>) -> bool {
    cx.text("certificate").is_ok()
}

impl Certificate {
    async fn withdraw(&self, cx: &Call<Client>, name: &str) -> Result<()> {
        Ok(self.0.collection.objects(cx, None).delete(name, Propagation::Default).await?)
    }
}

impl Resource for Certificate {
    type Api = Client;

    fn schema(&self) -> Schema {
        self.0.resource_schema()
    }

    async fn create(&self, cx: &Call<Client>) -> Result<Json> {
        let (collection, mut stored) = (self.0.collection, self.0.collection.body(cx)?);
        let request = post(cx, collection, &stored).await?;
        let name = Address::of(&request).name;
        stored["metadata"]["name"] = name.into();
        cx.save(&stored);
        if cx.object.flag("auto_approve") {
            let mut approved = request.clone();
            approved["metadata"]["resourceVersion"].take();
            approved["status"]["conditions"] = json!([{
                "type": "Approved",
                "status": "True",
                "reason": "TerraformAutoApprove",
                "message": "Approved because the configuration sets auto_approve.",
            }]);
            collection
                .objects(cx, None)
                .subresource(Method::PUT, name, "approval", &approved)
                .await?;
        }
        stored["status"] =
            waits::CERTIFICATE.until_ready(cx, collection, &request).await?["status"].take();
        if let Err(error) = self.withdraw(cx, name).await {
            cx.warn("The answered request was not deleted", error.to_string());
        }
        Ok(stored)
    }

    /// Only a request that was imported, or whose wait failed, is still in the cluster.
    async fn read(&self, cx: &Call<Client>) -> Result<Option<Json>> {
        if is_issued(cx) { Ok(Some(Json::Null)) } else { self.0.read(cx).await }
    }

    async fn update(&self, _: &Call<Client>) -> Result<Json> {
        Ok(Json::Null)
    }

    async fn delete(&self, cx: &Call<Client>) -> Result<()> {
        // A request that was answered just after its wait failed is known by its UID.
        match is_issued(cx) && cx.text("metadata.uid").is_err() {
            true => Ok(()),
            false => self.withdraw(cx, cx.id()?).await,
        }
    }

    async fn import(&self, cx: &Call<Client>, id: &str) -> Result<()> {
        self.0.import(cx, id).await?;
        cx.set("auto_approve", true);
        Ok(())
    }
}
