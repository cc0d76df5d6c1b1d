//! The DynamoDB table that holds locks, and the digest of each state.

use std::sync::Arc;

use serde_json::{Value, json};
use terrane_cloud_auth::aws::{Aws, Service};
use terrane_cloud_auth::{accepted, error_code};

use crate::Fault;
use crate::service::objects::once;

pub(super) struct Table {
    pub aws: Arc<Aws>,
    pub name: String,
}

impl Table {
    /// Fails with [`Fault::Conflict`] if there is a lock.
    pub async fn lock(&self, path: &str, text: &str) -> Result<(), Fault> {
        let input = json!({
            "Item": { "LockID": { "S": path }, "Info": { "S": text } },
            "ConditionExpression": "attribute_not_exists(LockID)",
        });
        self.call("PutItem", input).await.map(drop)
    }

    pub async fn lock_text(&self, path: &str) -> Result<Option<String>, Fault> {
        self.field(path, "Info").await
    }

    /// Leaves alone a lock with any other text.
    pub async fn unlock(&self, path: &str, text: &str) -> Result<(), Fault> {
        let input = json!({
            "Key": { "LockID": { "S": path } },
            "ConditionExpression": "attribute_not_exists(Info) OR Info = :info",
            "ExpressionAttributeValues": { ":info": { "S": text } },
        });
        match self.call("DeleteItem", input).await {
            Ok(_) | Err(Fault::Conflict) => Ok(()),
            Err(fault) => Err(fault),
        }
    }

    /// Readers of another team's state often have no access to its table.
    pub async fn digest(&self, path: &str) -> Result<Option<String>, Fault> {
        match self.field(&digest_id(path), "Digest").await {
            Err(Fault::Refused(_)) => Ok(None),
            found => Ok(found?.filter(|text| text.len() == 32).map(|text| text.to_lowercase())),
        }
    }

    pub async fn set_digest(&self, path: &str, digest: &str) -> Result<(), Fault> {
        let item = json!({ "LockID": { "S": digest_id(path) }, "Digest": { "S": digest } });
        self.keep_digest("PutItem", json!({ "Item": item })).await
    }

    pub async fn forget_digest(&self, path: &str) -> Result<(), Fault> {
        let key = json!({ "LockID": { "S": digest_id(path) } });
        self.keep_digest("DeleteItem", json!({ "Key": key })).await
    }

    /// The state is saved even where its digest may not be, as when the table itself is being
    /// created or destroyed with `-lock=false`.
    async fn keep_digest(&self, operation: &str, input: Value) -> Result<(), Fault> {
        match self.call(operation, input).await {
            Ok(_) | Err(Fault::Refused(_)) => Ok(()),
            Err(fault) => Err(fault),
        }
    }

    async fn field(&self, id: &str, name: &str) -> Result<Option<String>, Fault> {
        let input = json!({ "Key": { "LockID": { "S": id } }, "ConsistentRead": true });
        let answer = self.call("GetItem", input).await?;
        let item = answer.get("Item").filter(|item| item.get("LockID").is_some());
        Ok(item.map(|item| item[name]["S"].as_str().unwrap_or_default().to_owned()))
    }

    async fn call(&self, operation: &str, mut input: Value) -> Result<Value, Fault> {
        input["TableName"] = self.name.as_str().into();
        let request = self.aws.operation(Service::DynamoDb, operation, &input)?;
        let response = self.aws.send(Service::DynamoDb, once(request)).await?;
        if error_code(&response) == "ConditionalCheckFailedException" {
            return Err(Fault::Conflict);
        }
        let about_table = format!("the DynamoDB table {:?}", self.name);
        Ok(accepted(response).map_err(|error| error.during(about_table))?.json()?)
    }
}

fn digest_id(path: &str) -> String {
    format!("{path}-md5")
}
