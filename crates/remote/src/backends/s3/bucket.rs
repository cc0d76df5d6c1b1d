//! The objects of a bucket.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use terrane_cloud_auth::aws::{Aws, Service};
use terrane_cloud_auth::{accepted, error_code, xml};
use terrane_net::{Method, Request, Response, StatusCode, Url, all_pages, join};

use crate::service::objects::{Headers, once, stored, version};
use crate::{Expected, Fault, Stored, Version};

pub(super) struct Bucket {
    pub aws: Arc<Aws>,
    pub name: String,
    pub url: Url,
    pub reading: Headers,
    pub writing: Headers,
    pub sends_checksums: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listing {
    #[serde(default)]
    contents: Vec<Entry>,
    next_continuation_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
    key: String,
}

impl Bucket {
    pub async fn get(&self, key: &str) -> Result<Option<Stored>, Fault> {
        Ok(self.read(Method::GET, key).await?.map(|response| stored(response, "etag")))
    }

    /// Fails with [`Fault::Conflict`] if the object exists.
    pub async fn create(&self, key: &str, bytes: Bytes, tags: &str) -> Result<(), Fault> {
        let request = self.upload(key, bytes, tags)?.header("if-none-match", "*");
        written(self.send(request).await?).map(drop)
    }

    /// What is stored now, if the server cannot be trusted with a condition. Servers other than
    /// AWS may ignore one, refuse it, or never find it true.
    pub async fn preview(&self, key: &str) -> Result<Option<Expected>, Fault> {
        if !self.aws.has_custom_endpoint(Service::S3) {
            return Ok(None);
        }
        Ok(Some(match self.read(Method::HEAD, key).await? {
            None => Expected::Nothing,
            Some(head) => version(&head, "etag").map_or(Expected::Anything, Expected::Version),
        }))
    }

    /// `preview` is given if the caller has only just taken one.
    pub async fn replace(
        &self,
        key: &str,
        bytes: Bytes,
        tags: &str,
        expected: &Expected,
        preview: Option<Expected>,
    ) -> Result<Option<Version>, Fault> {
        let plain = self.upload(key, bytes, tags)?;
        let conditional = match expected {
            Expected::Anything => return written(self.send(plain).await?),
            Expected::Nothing => plain.clone().header("if-none-match", "*"),
            Expected::Version(Version(tag)) => plain.clone().header("if-match", tag),
        };
        let preview = if preview.is_some() { preview } else { self.preview(key).await? };
        match preview {
            None => return written(self.send(conditional).await?),
            Some(present) if present != *expected => return Err(Fault::Conflict),
            Some(_) => {}
        }
        let response = self.send(conditional).await?;
        if !matches!(response.status.as_u16(), 400 | 412 | 501) {
            return written(response);
        }
        if self.preview(key).await?.as_ref() != Some(expected) {
            return Err(Fault::Conflict);
        }
        written(self.send(plain).await?)
    }

    pub async fn delete(&self, key: &str) -> Result<(), Fault> {
        found(self.send(Request::delete(self.object_url(key)?)).await?).map(drop)
    }

    /// As in the peers, whoever may not list the bucket has the default workspace alone.
    pub async fn keys(&self, prefix: &str) -> Result<Vec<String>, Fault> {
        all_pages(|token: Option<String>| async move {
            let request =
                Request::get(self.url.clone()).query("list-type", "2").query("prefix", prefix);
            let request = token.iter().fold(request, |it, at| it.query("continuation-token", at));
            let response = self.send(request).await?;
            if token.is_none() && error_code(&response) == "AccessDenied" {
                return Ok((Vec::new(), None));
            }
            let page: Listing = xml(&accepted(response)?)?;
            let next = page.next_continuation_token.filter(|token| !token.is_empty());
            Ok((page.contents.into_iter().map(|entry| entry.key).collect(), next))
        })
        .await
    }

    async fn read(&self, method: Method, key: &str) -> Result<Option<Response>, Fault> {
        found(self.send(self.reading.on(Request::new(method, self.object_url(key)?))).await?)
    }

    fn upload(&self, key: &str, bytes: Bytes, tags: &str) -> Result<Request, Fault> {
        let hash = Sha256::digest(&bytes);
        let mut request = (self.writing.on(Request::put(self.object_url(key)?)))
            .header("content-type", "application/json")
            .header("x-amz-content-sha256", hex::encode(hash))
            .body(bytes);
        if self.sends_checksums {
            request = request
                .header("x-amz-sdk-checksum-algorithm", "SHA256")
                .header("x-amz-checksum-sha256", BASE64_STANDARD.encode(hash));
        }
        Ok(if tags.is_empty() { request } else { request.header("x-amz-tagging", tags) })
    }

    fn object_url(&self, key: &str) -> Result<Url, Fault> {
        Ok(join(&self.url, key.split('/'))?)
    }

    async fn send(&self, request: Request) -> Result<Response, Fault> {
        let response = self.aws.send(Service::S3, once(request).no_redirects()).await?;
        let (ours, is_misdirected) =
            (self.aws.region(), matches!(response.status.as_u16(), 301 | 400));
        match response.header("x-amz-bucket-region") {
            Some(region) if is_misdirected && region != ours => Err(Fault::Refused(format!(
                "the bucket {:?} is in the region {region:?}, not {ours:?}. Change \"region\"",
                self.name
            ))),
            _ => Ok(response),
        }
    }
}

/// A missing bucket is not a missing object.
fn is_missing(response: &Response) -> bool {
    response.status == StatusCode::NOT_FOUND
        && matches!(error_code(response).as_str(), "" | "NoSuchKey" | "NotFound")
}

fn found(response: Response) -> Result<Option<Response>, Fault> {
    Ok(if is_missing(&response) { None } else { Some(accepted(response)?) })
}

fn written(response: Response) -> Result<Option<Version>, Fault> {
    if response.status == StatusCode::PRECONDITION_FAILED || error_code(&response) == "NoSuchKey" {
        return Err(Fault::Conflict);
    }
    Ok(version(&accepted(response)?, "etag"))
}
