//! The `gcs` backend: `PREFIX/WORKSPACE.tfstate`, locked by a `.tflock` whose generation is its ID.

use std::sync::Arc;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use md5::Md5;
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};
use terrane_backend::LockInfo;
use terrane_cloud_auth::google::{Google, Settings};
use terrane_cloud_auth::{accepted, parse_endpoint};
use terrane_net::{Client, Request, Response, StatusCode, Url, all_pages, join};
use terrane_syntax::Dialect;

use crate::service::objects::{
    Headers, customer_key, expect_lock, locked_by, object_name, once, read_lock, stored, write_lock,
};
use crate::settings::accounts::google;
use crate::settings::argument::{joined, text};
use crate::{Argument, Arguments, Expected, Fault, Kind, Service, Slot, Stored, Version};

pub const KIND: Kind = Kind {
    name: "gcs",
    arguments: &ARGUMENTS,
    connect: |arguments| Box::pin(async { connect(arguments) }),
};

const ARGUMENTS: [Argument; google::ARGUMENTS.len() + OWN.len()] = joined(google::ARGUMENTS, OWN);

const OWN: &[Argument] = &[
    text("bucket").required(),
    text("prefix"),
    text("credentials").env(&["GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS"]),
    text("encryption_key").env(&["GOOGLE_ENCRYPTION_KEY"]),
    text("kms_encryption_key").env(&["GOOGLE_KMS_ENCRYPTION_KEY"]),
    text("storage_custom_endpoint")
        .env(&["GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT"]),
    text("universe_domain").only(Dialect::OpenTofu).env(&["GOOGLE_BACKEND_UNIVERSE_DOMAIN"]),
];

const STATE_SUFFIX: &str = ".tfstate";
const GENERATION: &str = "x-goog-generation";

struct Gcs {
    google: Google,
    bucket: String,
    prefix: String,
    objects: Url,
    uploads: Url,
    /// Neither key is used for locks, so that a lock can be read without it.
    customer_key: Headers,
    kms_key: Option<String>,
}

fn connect(arguments: &Arguments) -> Result<Box<dyn Service>, Fault> {
    arguments.exclusive("encryption_key", "kms_encryption_key")?;
    let environment = arguments.environment();
    let mut headers = Vec::new();
    if let Some(setting) = arguments.text("encryption_key") {
        let key = customer_key("encryption_key", &environment.file_or_text(setting)?.into())?;
        headers.extend([
            ("x-goog-encryption-algorithm", "AES256".to_owned()),
            ("x-goog-encryption-key", BASE64_STANDARD.encode(&key)),
            ("x-goog-encryption-key-sha256", BASE64_STANDARD.encode(Sha256::digest(&key))),
        ]);
    }
    let mut settings = Settings {
        universe_domain: arguments.owned("universe_domain"),
        ..google::settings(arguments)
    };
    let mut custom = arguments.owned("storage_custom_endpoint");
    if let Some(host) = environment.get("STORAGE_EMULATOR_HOST") {
        let origin = if host.contains("://") { host } else { format!("http://{host}") };
        custom.get_or_insert(origin);
        settings = Settings { access_token: Some("emulator".into()), ..Settings::default() };
    }
    let google = Google::new(settings, &environment, Client::default());
    let mut api =
        custom.map_or_else(|| google.endpoint("storage", ""), |it| parse_endpoint(&it))?;
    if api.path() == "/" {
        api.set_path("storage/v1");
    }
    let mut upload_api = api.clone();
    upload_api.set_path("upload/storage/v1");
    let bucket = arguments.string("bucket");
    Ok(Box::new(Arc::new(Gcs {
        objects: join(&api, ["b", &bucket, "o"])?,
        uploads: join(&upload_api, ["b", &bucket, "o"])?,
        prefix: object_name(&[&arguments.string("prefix")]),
        customer_key: Headers(headers),
        kms_key: arguments.owned("kms_encryption_key"),
        google,
        bucket,
    })))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listing {
    #[serde(default)]
    items: Vec<Entry>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    generation: String,
}

impl Gcs {
    /// `None` if there is no such object, and [`Fault::Conflict`] if a condition is not met.
    async fn send(&self, request: Request) -> Result<Option<Response>, Fault> {
        let response = self.google.send(once(request)).await?;
        match response.status {
            StatusCode::NOT_FOUND if response.excerpt().contains("bucket does not exist") => {
                Err(self.no_bucket())
            }
            StatusCode::NOT_FOUND => Ok(None),
            StatusCode::PRECONDITION_FAILED => Err(Fault::Conflict),
            _ => Ok(Some(accepted(response)?)),
        }
    }

    fn no_bucket(&self) -> Fault {
        Fault::Refused(format!("there is no bucket {:?}", self.bucket))
    }

    fn download(&self, name: &str) -> Result<Request, Fault> {
        Ok(Request::get(join(&self.objects, [name])?).query("alt", "media"))
    }

    fn upload(&self, name: &str, bytes: &[u8], generation: Option<&str>) -> Request {
        let hash = Md5::digest(bytes);
        // No content holds its own hash.
        let boundary = hex::encode(hash);
        let about = json!({ "name": name, "md5Hash": BASE64_STANDARD.encode(hash) });
        let part = format!("--{boundary}\r\nContent-Type: application/json\r\n\r\n");
        let (head, tail) = (format!("{part}{about}\r\n{part}"), format!("\r\n--{boundary}--\r\n"));
        let request = Request::post(self.uploads.clone())
            .query("uploadType", "multipart")
            .query("name", name)
            .header("content-type", format!("multipart/related; boundary={boundary}"))
            .body([head.as_bytes(), bytes, tail.as_bytes()].concat());
        generation.iter().fold(request, |request, it| request.query("ifGenerationMatch", it))
    }

    /// Gives the new generation.
    async fn write(&self, upload: Request) -> Result<String, Fault> {
        let response = self.send(upload).await?.ok_or_else(|| self.no_bucket())?;
        Ok(response.json::<Entry>()?.generation)
    }

    fn removal(&self, name: &str) -> Result<Request, Fault> {
        Ok(Request::delete(join(&self.objects, [name])?))
    }
}

#[async_trait]
impl Service for Arc<Gcs> {
    fn slot(&self, workspace: &str) -> Result<Box<dyn Slot>, Fault> {
        let name = |suffix| object_name(&[&self.prefix, &format!("{workspace}{suffix}")]);
        let (state, lock) = (name(STATE_SUFFIX), name(".tflock"));
        Ok(Box::new(Object { gcs: self.clone(), state, lock, held: None }))
    }

    fn starts_empty(&self, _: &str) -> bool {
        true
    }

    async fn workspaces(&self) -> Result<Vec<String>, Fault> {
        let folder = &format!("{}{}", self.prefix, if self.prefix.is_empty() { "" } else { "/" });
        let entries = all_pages(|token: Option<String>| async move {
            let request =
                Request::get(self.objects.clone()).query("delimiter", "/").query("prefix", folder);
            let request = token.iter().fold(request, |request, it| request.query("pageToken", it));
            let page: Listing =
                self.send(request).await?.ok_or_else(|| self.no_bucket())?.json()?;
            Ok::<_, Fault>((page.items, page.next_page_token.filter(|token| !token.is_empty())))
        });
        let workspace = |entry: &Entry| {
            Some(entry.name.strip_prefix(folder)?.strip_suffix(STATE_SUFFIX)?.to_owned())
        };
        Ok(entries.await?.iter().filter_map(workspace).collect())
    }
}

struct Object {
    gcs: Arc<Gcs>,
    state: String,
    lock: String,
    /// The generation of our lock.
    held: Option<String>,
}

impl Object {
    async fn holder(&self) -> Result<Option<LockInfo>, Fault> {
        let Some(file) = self.gcs.send(self.gcs.download(&self.lock)?).await? else {
            return Ok(None);
        };
        let id = file.header(GENERATION).ok_or(file.malformed("it names no generation"))?;
        Ok(Some(LockInfo { id: id.to_owned(), ..read_lock(&file.body) }))
    }

    async fn release(&self, generation: &str) -> Result<(), Fault> {
        let request = self.gcs.removal(&self.lock)?.query("ifGenerationMatch", generation);
        match self.gcs.send(request).await {
            Ok(_) | Err(Fault::Conflict) => Ok(()),
            Err(fault) => Err(fault),
        }
    }
}

#[async_trait]
impl Slot for Object {
    fn location(&self) -> String {
        format!("gs://{}/{}", self.gcs.bucket, self.state)
    }

    fn may_be_empty(&self) -> bool {
        false
    }

    fn has_versions(&self) -> bool {
        true
    }

    async fn get(&mut self) -> Result<Option<Stored>, Fault> {
        let request = self.gcs.customer_key.on(self.gcs.download(&self.state)?);
        Ok(self.gcs.send(request).await?.map(|response| stored(response, GENERATION)))
    }

    async fn put(&mut self, bytes: Bytes, expected: &Expected) -> Result<Option<Version>, Fault> {
        let generation = match expected {
            Expected::Nothing => Some("0"),
            Expected::Version(Version(generation)) => Some(generation.as_str()),
            Expected::Anything => None,
        };
        let upload = self.gcs.customer_key.on(self.gcs.upload(&self.state, &bytes, generation));
        let upload = self.gcs.kms_key.iter().fold(upload, |it, key| it.query("kmsKeyName", key));
        Ok(Some(Version(self.gcs.write(upload).await?)))
    }

    async fn delete(&mut self) -> Result<(), Fault> {
        self.gcs.send(self.gcs.removal(&self.state)?).await.map(drop)
    }

    async fn lock(&mut self, info: &LockInfo) -> Result<(), Fault> {
        let text = write_lock(info, format!("gs://{}/{}", self.gcs.bucket, self.lock));
        match self.gcs.write(self.gcs.upload(&self.lock, text.as_bytes(), Some("0"))).await {
            Err(Fault::Conflict) => Err(locked_by(self.holder().await?)),
            generation => generation.map(|generation| self.held = Some(generation)),
        }
    }

    async fn holds_lock(&mut self) -> Result<bool, Fault> {
        Ok(self.holder().await?.map(|holder| holder.id) == self.held)
    }

    async fn unlock(&mut self) -> Result<(), Fault> {
        let Some(generation) = &self.held else { return Ok(()) };
        self.release(generation).await
    }

    async fn force_unlock(&mut self, id: &str) -> Result<(), Fault> {
        expect_lock(self.holder().await?, id)?;
        self.release(id).await
    }
}
