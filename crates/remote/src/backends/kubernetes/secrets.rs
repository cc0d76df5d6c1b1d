//! A state as gzip, cut into secrets as Terraform cuts it: `NAME`, `NAME-part-1`, and so on.
//!
//! Several secrets cannot change at once. So the later parts are first staged under other names, the
//! conditional write of the first part decides, and only then are the others replaced. A read that
//! finds the parts torn uses the staged ones.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use md5::{Digest, Md5};

use super::objects::{Collection, Object};
use super::{Labels, STATE_LABEL, SUFFIX_LABEL, WORKSPACE_LABEL};
use crate::service::gzip;
use crate::{Expected, Fault, Stored, Version};

/// The most that a secret holds.
const PART: usize = 1 << 20;

/// Marks staged parts, which have none of the labels that the peers look for.
const STAGED_LABEL: &str = "tfstateStagedFor";

pub(super) struct Secrets {
    secrets: Collection,
    name: String,
    labels: Labels,
    /// The first secret, as last read or written.
    first: Option<Object>,
    /// A write of ours may have stopped after the first part.
    is_unsettled: bool,
}

fn content(secret: &Object) -> Result<Vec<u8>, Fault> {
    let text = secret.text("data", "tfstate").unwrap_or_default();
    BASE64_STANDARD.decode(text).map_err(|_| Fault::Refused("The secret is not base64.".into()))
}

fn fill(mut secret: Object, part: &[u8]) -> Object {
    secret.metadata.annotations.insert("encoding".into(), "gzip".into());
    secret.set("data", "tfstate", Some(BASE64_STANDARD.encode(part)));
    secret
}

fn digest(bytes: &[u8]) -> String {
    hex::encode(Md5::digest(bytes))
}

impl Secrets {
    pub fn new(secrets: Collection, name: String, labels: Labels) -> Self {
        Self { secrets, name, labels, first: None, is_unsettled: false }
    }

    pub fn location(&self) -> String {
        self.secrets.location(&self.name)
    }

    fn part_prefix(&self) -> String {
        format!("{}-part-", self.name)
    }

    /// Named by the first part, which has the serial, so that no other write's parts are mistaken.
    fn staged_prefix(&self, packed: &[u8]) -> String {
        format!("{}-staged-{}-", self.name, digest(&packed[..packed.len().min(PART)]))
    }

    /// With `may_repair`, finishes a write that was cut short, so that the peers can read it.
    pub async fn read(&mut self, may_repair: bool) -> Result<Option<Stored>, Fault> {
        self.first = self.secrets.get(&self.name).await?;
        let Some(first) = &self.first else { return Ok(None) };
        let version = Some(Version(first.metadata.resource_version.clone()));
        let start = content(first)?;
        if start.is_empty() {
            return Ok(Some(Stored { bytes: Bytes::new(), version }));
        }
        let mut found = gzip::unpack(&start)?.map(|state| (start.clone(), state));
        if found.is_none() {
            found = self.assemble(&start, &self.part_prefix()).await?;
        }
        let is_torn = found.is_none();
        if is_torn {
            found = self.assemble(&start, &self.staged_prefix(&start)).await?;
        }
        let (packed, bytes) = found.ok_or_else(|| {
            Fault::transient("The state's secrets are damaged, or are being written.")
        })?;
        if self.is_unsettled || (is_torn && may_repair) {
            self.settle(&packed).await?;
        }
        Ok(Some(Stored { bytes, version }))
    }

    /// The packed and the unpacked state, if the parts with this prefix complete `start`.
    async fn assemble(
        &self,
        start: &[u8],
        prefix: &str,
    ) -> Result<Option<(Vec<u8>, Bytes)>, Fault> {
        let mut packed = start.to_vec();
        for number in 1.. {
            let Some(part) = self.secrets.get(&format!("{prefix}{number}")).await? else { break };
            packed.extend(content(&part)?);
        }
        Ok(gzip::unpack(&packed)?.map(|state| (packed, state)))
    }

    pub async fn write(&mut self, state: &[u8], expected: &Expected) -> Result<Version, Fault> {
        let packed = gzip::pack(state);
        let staged = Labels::from([(STAGED_LABEL.into(), digest(self.name.as_bytes()))]);
        self.write_later_parts(&packed, &self.staged_prefix(&packed), &staged).await?;

        let mut first = self.first.clone().filter(|_| *expected != Expected::Nothing);
        let first = first.get_or_insert_with(|| Object::new(&self.name, &self.labels));
        if let Expected::Version(version) = expected {
            first.metadata.resource_version = version.0.clone();
        }
        first.metadata.labels.extend(self.labels.clone());
        let first = fill(first.clone(), &packed[..packed.len().min(PART)]);
        let saved = self.secrets.save(first).await;
        self.is_unsettled |= matches!(saved, Ok(_) | Err(Fault::Transient { .. }));
        let version = Version(self.first.insert(saved?).metadata.resource_version.clone());
        self.settle(&packed).await?;
        Ok(version)
    }

    async fn write_later_parts(
        &self,
        packed: &[u8],
        prefix: &str,
        labels: &Labels,
    ) -> Result<(), Fault> {
        for (number, part) in packed.chunks(PART).enumerate().skip(1) {
            let name = format!("{prefix}{number}");
            let secret =
                self.secrets.get(&name).await?.unwrap_or_else(|| Object::new(&name, labels));
            self.secrets.save(fill(secret, part)).await?;
        }
        Ok(())
    }

    /// Makes the later parts those of `packed`, and removes what is left over.
    async fn settle(&mut self, packed: &[u8]) -> Result<(), Fault> {
        let (prefix, count) = (self.part_prefix(), packed.len().div_ceil(PART));
        self.write_later_parts(packed, &prefix, &self.labels).await?;
        let selector =
            [SUFFIX_LABEL, WORKSPACE_LABEL].map(|key| format!("{key}={}", self.labels[key]));
        let all = self.secrets.list(&selector.join(",")).await?;
        for part in &all {
            let number =
                part.name.strip_prefix(&prefix).and_then(|text| text.parse::<usize>().ok());
            if number.is_some_and(|number| number >= count) {
                self.secrets.delete(&part.name).await?;
            }
        }
        if all.len() > 1 {
            let selector = format!("{STAGED_LABEL}={}", digest(self.name.as_bytes()));
            for staged in self.secrets.list(&selector).await? {
                self.secrets.delete(&staged.name).await?;
            }
        }
        self.is_unsettled = false;
        Ok(())
    }

    pub async fn delete(&mut self) -> Result<(), Fault> {
        if let Some(first) = self.secrets.get(&self.name).await?
            && first.metadata.labels.get(STATE_LABEL).is_none_or(|value| value != "true")
        {
            let name = &self.name;
            return Err(Fault::Refused(format!("The secret {name} is not labelled as a state.")));
        }
        self.secrets.delete(&self.name).await?;
        self.settle(&[]).await
    }
}
