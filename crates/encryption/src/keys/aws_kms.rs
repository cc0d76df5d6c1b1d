//! A data key from the AWS Key Management Service.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;
use terrane_cloud_auth::aws::{Aws, Service, Settings};
use terrane_cloud_auth::{Error, Result, accepted};
use terrane_net::Retry;
use terrane_remote::accounts::aws;
use terrane_remote::argument::{block, joined, map, text};
use terrane_remote::{Argument, Arguments, block_on};
use tokio::sync::OnceCell;

use super::{Created, Description, Keys, Kind, Metadata, Provider, required};
use crate::binary::Binary;

pub(super) const KIND: Kind =
    Kind { name: "aws_kms", arguments: &ARGUMENTS, is_chained: false, build };

const ARGUMENTS: [Argument; aws::ARGUMENTS.len() + OWN.len()] = joined(aws::ARGUMENTS, OWN);

const OWN: &[Argument] = &[
    text("kms_key_id"),
    text("key_spec"),
    map("encryption_context"),
    block("endpoints", &[text("iam"), text("sts")]),
];

struct Kms {
    arguments: Arguments,
    settings: Settings,
    key_id: String,
    length: usize,
    aws: OnceCell<Aws>,
}

#[derive(Serialize, Deserialize)]
struct Wrapped {
    ciphertext_blob: Binary,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    encryption_context: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Answer {
    plaintext: Binary,
    #[serde(default)]
    ciphertext_blob: Binary,
}

fn build(arguments: &Arguments, _: Option<Keys>) -> Result<Box<dyn Provider>> {
    let length = match arguments.text("key_spec") {
        Some("AES_128") => 16,
        Some("AES_256") => 32,
        _ => return Err(Error::refused("key_spec must be \"AES_128\" or \"AES_256\"")),
    };
    let mut settings = aws::settings(arguments)?;
    let sts = arguments.nested("endpoints").and_then(|endpoints| endpoints.owned("sts"));
    settings.endpoints.extend(sts.map(|url| (Service::Sts, url)));
    let key_id = required(arguments, "kms_key_id")?;
    let (arguments, aws) = (arguments.clone(), OnceCell::new());
    Ok(Box::new(Kms { arguments, settings, key_id, length, aws }))
}

impl Kms {
    fn call(
        &self,
        operation: &str,
        mut input: serde_json::Value,
        context: &BTreeMap<String, String>,
    ) -> Result<Answer> {
        input["KeyId"] = json!(self.key_id);
        if !context.is_empty() {
            input["EncryptionContext"] = json!(context);
        }
        block_on(async {
            let connect = || aws::connect(self.settings.clone(), &self.arguments);
            let aws = self.aws.get_or_try_init(connect).await?;
            let retry = Retry::times(self.arguments.count("max_retries").unwrap_or_default());
            let request = aws.operation(Service::Kms, operation, &input)?.repeatable().retry(retry);
            Ok(accepted(aws.send(Service::Kms, request).await?)?.json()?)
        })
    }
}

impl Provider for Kms {
    fn create(&self, _: &mut Metadata) -> Result<Created> {
        let encryption_context = self.arguments.map("encryption_context");
        let input = json!({ "KeySpec": self.arguments.text("key_spec") });
        let Answer { plaintext, ciphertext_blob } =
            self.call("GenerateDataKey", input, &encryption_context)?;
        if ciphertext_blob.is_empty() {
            return Err(Error::refused("the service gave a key that it could not give again"));
        }
        Ok(Created::new(plaintext, Wrapped { ciphertext_blob, encryption_context }))
    }

    fn recover(&self, description: Description, _: &Metadata) -> Result<Binary> {
        let wrapped: Wrapped = description.read()?;
        let input = json!({ "CiphertextBlob": wrapped.ciphertext_blob });
        Ok(self.call("Decrypt", input, &wrapped.encryption_context)?.plaintext)
    }

    fn length(&self) -> Option<usize> {
        Some(self.length)
    }
}
