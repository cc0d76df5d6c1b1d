//! The `azurerm` backend: a blob, locked by a lease whose holder is described in its metadata.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use md5::{Digest, Md5};
use serde::Deserialize;
use terrane_backend::LockInfo;
use terrane_backend::workspace::DEFAULT;
use terrane_cloud_auth::azure::{Access, Account, Storage};
use terrane_cloud_auth::{accepted, error_code, xml};
use terrane_net::{Client, Method, Request, Response, Url, all_pages, join, redact};
use terrane_syntax::Dialect;

use crate::service::objects::{
    UNKNOWN_ID, expect_lock, locked_by, once, read_lock, stored, version, write_lock,
};
use crate::settings::accounts::azure;
use crate::settings::argument::{count, flag, joined, text};
use crate::{Argument, Arguments, Expected, Fault, Kind, Service, Slot, Stored, Version};

pub const KIND: Kind =
    Kind { name: "azurerm", arguments: &ARGUMENTS, connect: |it| Box::pin(connect(it)) };

const ARGUMENTS: [Argument; azure::ARGUMENTS.len() + OWN.len()] = joined(azure::ARGUMENTS, OWN);

const OWN: &[Argument] = &[
    text("storage_account_name").required(),
    text("container_name").required(),
    text("key").required(),
    text("resource_group_name"),
    text("access_key").env(&["ARM_ACCESS_KEY"]),
    text("sas_token").env(&["ARM_SAS_TOKEN"]),
    flag("use_azuread_auth").env(&["ARM_USE_AZUREAD"]),
    flag("lookup_blob_endpoint").only(Dialect::Terraform).env(&["ARM_USE_DNS_ZONE_ENDPOINT"]),
    flag("snapshot").env(&["ARM_SNAPSHOT"]),
    count("timeout_seconds").only(Dialect::OpenTofu).env(&["ARM_TIMEOUT_SECONDS"]),
    text("endpoint").deprecated("It has no effect. Use \"environment\" or \"metadata_host\"."),
];

const METADATA: &str = "x-ms-meta-";
const HOLDER: &str = "x-ms-meta-terraformlockid";
const LEASE: &str = "x-ms-lease-id";

struct Container {
    storage: Storage,
    url: Url,
    key: String,
    takes_snapshots: bool,
    timeout: Option<Duration>,
}

async fn connect(arguments: &Arguments) -> Result<Box<dyn Service>, Fault> {
    let name = arguments.string("storage_account_name");
    let is_plain = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    if !is_plain || !(3..=24).contains(&name.len()) {
        let reason = "storage_account_name must be 3 to 24 lower-case letters and digits";
        return Err(Fault::Refused(reason.into()));
    }
    let access = match (arguments.secret("access_key"), arguments.secret("sas_token")) {
        (Some(key), _) => Access::Key(key),
        (_, Some(signature)) => Access::Signature(signature),
        _ if arguments.flag("use_azuread_auth") => Access::Token,
        _ => Access::LookedUpKey,
    };
    let account = Account {
        name,
        resource_group: arguments.owned("resource_group_name"),
        access,
        looks_up_endpoint: arguments.flag("lookup_blob_endpoint"),
    };
    let (client, identity) = (Client::default(), azure::identity(arguments));
    let cloud = azure::cloud(arguments, &client).await?;
    let storage =
        Storage::new(account, &cloud, &identity, &arguments.environment(), &client).await?;
    let seconds = arguments.count("timeout_seconds").filter(|&seconds| seconds > 0);
    Ok(Box::new(Arc::new(Container {
        url: join(storage.endpoint(), [arguments.string("container_name")])?,
        key: arguments.string("key"),
        takes_snapshots: arguments.flag("snapshot"),
        timeout: seconds.map(|seconds| Duration::from_secs(seconds.into())),
        storage,
    })))
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listing {
    blobs: Entries,
    next_marker: Option<String>,
}

#[derive(Deserialize)]
struct Entries {
    #[serde(default, rename = "Blob")]
    all: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
    name: String,
}

impl Container {
    async fn send(&self, request: Request) -> Result<Response, Fault> {
        let request = self.timeout.iter().fold(once(request), |request, &it| request.timeout(it));
        Ok(self.storage.send(request).await?)
    }

    fn workspace_prefix(&self) -> String {
        format!("{}env:", self.key)
    }
}

#[async_trait]
impl Service for Arc<Container> {
    fn slot(&self, workspace: &str) -> Result<Box<dyn Slot>, Fault> {
        let name = match workspace {
            DEFAULT => self.key.clone(),
            _ => self.workspace_prefix() + workspace,
        };
        let url = join(&self.url, name.split('/'))?;
        Ok(Box::new(Blob { container: self.clone(), url, lease: None }))
    }

    fn starts_empty(&self, _: &str) -> bool {
        true
    }

    async fn workspaces(&self) -> Result<Vec<String>, Fault> {
        let prefix = &self.workspace_prefix();
        let entries = all_pages(|marker: Option<String>| async move {
            let request = Request::get(self.url.clone())
                .query("restype", "container")
                .query("comp", "list")
                .query("prefix", prefix);
            let request = marker.iter().fold(request, |request, it| request.query("marker", it));
            let page: Listing = xml(&accepted(self.send(request).await?)?)?;
            Ok::<_, Fault>((page.blobs.all, page.next_marker.filter(|marker| !marker.is_empty())))
        });
        let workspace = |entry: &Entry| {
            entry.name.strip_prefix(prefix).filter(|name| !name.contains('/')).map(str::to_owned)
        };
        Ok(entries.await?.iter().filter_map(workspace).collect())
    }
}

struct Blob {
    container: Arc<Container>,
    url: Url,
    lease: Option<String>,
}

impl Blob {
    /// `None` if there is no such blob.
    async fn send(&self, request: Request) -> Result<Option<Response>, Fault> {
        let response = self.container.send(request).await?;
        match error_code(&response).as_str() {
            "BlobNotFound" => Ok(None),
            "ConditionNotMet" | "BlobAlreadyExists" => Err(Fault::Conflict),
            code if code.starts_with("Lease") => Err(Fault::Locked(None)),
            _ => Ok(Some(accepted(response)?)),
        }
    }

    /// Sends a request that somebody else's lease would stop, and says whose if it does.
    async fn change(&self, request: Request) -> Result<Option<Response>, Fault> {
        match self.send(self.lease.iter().fold(request, |it, id| it.header(LEASE, id))).await {
            Err(Fault::Locked(_)) => Err(locked_by(self.holder().await?)),
            result => result,
        }
    }

    async fn head(&self) -> Result<Option<Response>, Fault> {
        self.send(Request::new(Method::HEAD, self.url.clone())).await
    }

    async fn holder(&self) -> Result<Option<LockInfo>, Fault> {
        let head = self.head().await?;
        let locked = head.filter(|head| head.header("x-ms-lease-status") == Some("locked"));
        Ok(locked.map(|head| {
            let encoded = head.header(HOLDER).unwrap_or_default();
            read_lock(&BASE64_STANDARD.decode(encoded).unwrap_or_default())
        }))
    }

    fn part(&self, name: &str) -> Request {
        Request::put(self.url.clone()).query("comp", name)
    }

    fn leasing(&self, action: &str) -> Request {
        self.part("lease").header("x-ms-lease-action", action)
    }

    fn upload(&self, bytes: Bytes) -> Request {
        Request::put(self.url.clone())
            .header("x-ms-blob-type", "BlockBlob")
            .header("content-type", "application/json")
            .header("content-md5", BASE64_STANDARD.encode(Md5::digest(&bytes)))
            .body(bytes)
    }

    /// Puts the holder into the metadata, or takes it out, under the lease with this ID.
    async fn describe(&self, id: &str, holder: Option<&str>) -> Result<(), Fault> {
        let Some(head) = self.head().await? else { return Ok(()) };
        let mut request = with_metadata(self.part("metadata").header(LEASE, id), &head);
        request.headers.remove(HOLDER);
        let encoded = holder.map(|text| BASE64_STANDARD.encode(text));
        self.send(encoded.iter().fold(request, |it, text| it.header(HOLDER, text))).await.map(drop)
    }

    async fn release(&self, id: &str) -> Result<(), Fault> {
        self.describe(id, None).await?;
        self.send(self.leasing("release").header(LEASE, id)).await.map(drop)
    }
}

/// A write replaces all of a blob's metadata.
fn with_metadata(request: Request, head: &Response) -> Request {
    let metadata = head.headers.iter().filter(|(name, _)| name.as_str().starts_with(METADATA));
    metadata.fold(request, |request, (name, value)| request.header(name, value))
}

#[async_trait]
impl Slot for Blob {
    fn location(&self) -> String {
        redact(&self.url)
    }

    fn has_versions(&self) -> bool {
        true
    }

    async fn get(&mut self) -> Result<Option<Stored>, Fault> {
        Ok(self.send(Request::get(self.url.clone())).await?.map(|it| stored(it, "etag")))
    }

    async fn put(&mut self, bytes: Bytes, expected: &Expected) -> Result<Option<Version>, Fault> {
        let mut request = match expected {
            Expected::Nothing => self.upload(bytes).header("if-none-match", "*"),
            Expected::Version(Version(tag)) => self.upload(bytes).header("if-match", tag),
            Expected::Anything => self.upload(bytes),
        };
        if let Some(head) = self.head().await? {
            request = with_metadata(request, &head);
            if self.container.takes_snapshots {
                self.change(self.part("snapshot")).await?;
            }
        }
        Ok(version(&self.change(request).await?.ok_or(Fault::Conflict)?, "etag"))
    }

    async fn delete(&mut self) -> Result<(), Fault> {
        let request = Request::delete(self.url.clone());
        // Snapshots that others took stop the deletion, as they do in the peers.
        let request = match self.container.takes_snapshots {
            true => request.header("x-ms-delete-snapshots", "include"),
            false => request,
        };
        self.change(request).await.map(drop)
    }

    async fn lock(&mut self, info: &LockInfo) -> Result<(), Fault> {
        // Asking again with the same ID succeeds, so an unanswered attempt does no harm.
        let acquire = (self.leasing("acquire").header("x-ms-lease-duration", "-1"))
            .header("x-ms-proposed-lease-id", &info.id);
        self.lease = None;
        if self.change(acquire.clone()).await?.is_none() {
            match self.send(self.upload(Bytes::new()).header("if-none-match", "*")).await {
                Ok(_) | Err(Fault::Conflict | Fault::Locked(_)) => {}
                Err(fault) => return Err(fault),
            }
            let vanished = || Fault::transient("the blob was deleted while being locked");
            self.change(acquire).await?.ok_or_else(vanished)?;
        }
        self.lease = Some(info.id.clone());
        let described = self.describe(&info.id, Some(&write_lock(info, self.location()))).await;
        if described.is_err() {
            self.send(self.leasing("release").header(LEASE, &info.id)).await?;
        }
        described
    }

    async fn holds_lock(&mut self) -> Result<bool, Fault> {
        let Some(id) = &self.lease else { return Ok(false) };
        match self.send(Request::new(Method::HEAD, self.url.clone()).header(LEASE, id)).await {
            Err(Fault::Locked(_)) => Ok(false),
            head => Ok(head?.is_some()),
        }
    }

    async fn unlock(&mut self) -> Result<(), Fault> {
        let Some(id) = &self.lease else { return Ok(()) };
        match self.release(id).await {
            Err(Fault::Locked(_)) => Ok(()),
            result => result,
        }
    }

    async fn force_unlock(&mut self, id: &str) -> Result<(), Fault> {
        expect_lock(self.holder().await?, id)?;
        if id != UNKNOWN_ID {
            return self.release(id).await;
        }
        // A run that died as it took the lease has not said which lease it is.
        self.send(self.leasing("break").header("x-ms-lease-break-period", "0")).await.map(drop)
    }
}
