//! The `s3` backend: an object, locked by a second object, an item in DynamoDB, or both.

mod bucket;
mod settings;
mod table;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::future::try_join_all;
use md5::{Digest, Md5};
use terrane_backend::LockInfo;
use terrane_backend::workspace::DEFAULT;

use self::bucket::Bucket;
use self::table::Table;
use crate::service::objects::{expect_lock, locked_by, object_name, read_lock, write_lock};
use crate::{Expected, Fault, Kind, Patience, Service, Slot, Stored, Version};

pub const KIND: Kind = Kind {
    name: "s3",
    arguments: &settings::ARGUMENTS,
    connect: |arguments| Box::pin(settings::connect(arguments)),
};

struct S3 {
    bucket: Bucket,
    table: Option<Table>,
    key: String,
    workspace_prefix: String,
    uses_lock_file: bool,
    state_tags: String,
    lock_tags: String,
    retries: u32,
}

#[async_trait]
impl Service for Arc<S3> {
    fn slot(&self, workspace: &str) -> Result<Box<dyn Slot>, Fault> {
        let key = match workspace {
            DEFAULT => self.key.clone(),
            _ => object_name(&[&self.workspace_prefix, workspace, &self.key]),
        };
        let path = format!("{}/{key}", self.bucket.name);
        let lock_key = format!("{key}.tflock");
        Ok(Box::new(Object { s3: self.clone(), key, lock_key, path, held: None, preview: None }))
    }

    async fn workspaces(&self) -> Result<Vec<String>, Fault> {
        let folder = object_name(&[&self.workspace_prefix]);
        let prefix = if folder.is_empty() { folder } else { folder + "/" };
        let own_key = object_name(&[&self.key]);
        let workspace = |key: &String| {
            let (name, rest) = key.strip_prefix(&prefix)?.split_once('/')?;
            (rest == own_key).then(|| name.to_owned())
        };
        Ok(self.bucket.keys(&prefix).await?.iter().filter_map(workspace).collect())
    }

    fn patience(&self) -> Patience {
        Patience { retries: self.retries, ..Patience::default() }
    }
}

struct Object {
    s3: Arc<S3>,
    key: String,
    lock_key: String,
    /// `BUCKET/KEY`, by which DynamoDB knows the state.
    path: String,
    /// The ID of our lock.
    held: Option<String>,
    /// Taken while the lock is checked, for a write that is the very next step.
    preview: Option<Expected>,
}

#[derive(Clone, Copy)]
enum Lock<'a> {
    File,
    Item(&'a Table),
}

/// A lock's holder, and the exact text that says so.
type Holder = (LockInfo, String);

impl Object {
    /// In the order in which the peers take them.
    fn kinds(&self) -> impl Iterator<Item = Lock<'_>> {
        let file = self.s3.uses_lock_file.then_some(Lock::File);
        file.into_iter().chain(self.s3.table.as_ref().map(Lock::Item))
    }

    async fn holder(&self, lock: Lock<'_>) -> Result<Option<Holder>, Fault> {
        let text = match lock {
            Lock::Item(table) => table.lock_text(&self.path).await?,
            Lock::File => {
                let file = self.s3.bucket.get(&self.lock_key).await?;
                file.map(|file| String::from_utf8_lossy(&file.bytes).into_owned())
            }
        };
        Ok(text.map(|text| (read_lock(text.as_bytes()), text)))
    }

    async fn has_all_locks(&self) -> Result<bool, Fault> {
        let holders = try_join_all(Vec::from_iter(self.kinds().map(|lock| self.holder(lock))));
        Ok(holders.await?.into_iter().all(|it| it.map(|(holder, _)| holder.id) == self.held))
    }

    async fn take(&self, lock: Lock<'_>, text: &str) -> Result<(), Fault> {
        let S3 { bucket, lock_tags, .. } = &*self.s3;
        let result = match lock {
            Lock::Item(table) => table.lock(&self.path, text).await,
            Lock::File => bucket.create(&self.lock_key, text.to_owned().into(), lock_tags).await,
        };
        match result {
            Err(Fault::Conflict) => Err(locked_by(self.holder(lock).await?.map(|it| it.0))),
            result => result,
        }
    }

    /// Releases each lock that has this ID. Gives that holder if there was one, or else another.
    async fn release(&self, id: &str) -> Result<Option<LockInfo>, Fault> {
        let (mut released, mut other) = (None, None);
        for lock in Vec::from_iter(self.kinds()) {
            match self.holder(lock).await? {
                Some((holder, text)) if holder.id == id => {
                    match lock {
                        Lock::File => self.s3.bucket.delete(&self.lock_key).await?,
                        Lock::Item(table) => table.unlock(&self.path, &text).await?,
                    }
                    released = Some(holder);
                }
                found => other = other.or(found.map(|it| it.0)),
            }
        }
        Ok(released.or(other))
    }
}

fn digest(bytes: &[u8]) -> String {
    hex::encode(Md5::digest(bytes))
}

#[async_trait]
impl Slot for Object {
    fn location(&self) -> String {
        format!("s3://{}", self.path)
    }

    fn may_be_empty(&self) -> bool {
        false
    }

    fn has_versions(&self) -> bool {
        true
    }

    async fn get(&mut self) -> Result<Option<Stored>, Fault> {
        self.preview = None;
        let state = self.s3.bucket.get(&self.key);
        let Some(table) = &self.s3.table else { return state.await };
        let (state, expected) = tokio::try_join!(state, table.digest(&self.path))?;
        let found = state.as_ref().map(|state| digest(&state.bytes));
        if expected.is_none() || expected == found {
            return Ok(state);
        }
        let remedy = found.map_or("delete it".into(), |it| format!("set its Digest to {it}"));
        Err(Fault::transient(format!(
            "the state is not the one that the item \"{}-md5\" in the DynamoDB table {:?} \
             describes. It may have been changed by hand, or by a run without the table. If what \
             is in the bucket is right, {remedy}",
            self.path, table.name
        )))
    }

    async fn put(&mut self, bytes: Bytes, expected: &Expected) -> Result<Option<Version>, Fault> {
        let S3 { bucket, table, state_tags, .. } = &*self.s3;
        let write =
            bucket.replace(&self.key, bytes.clone(), state_tags, expected, self.preview.take());
        let Some(table) = table else { return write.await };
        // A run that dies between the two writes must leave no digest, which every tool accepts,
        // rather than a wrong one, which stops them all.
        table.forget_digest(&self.path).await?;
        let version = write.await?;
        table.set_digest(&self.path, &digest(&bytes)).await?;
        Ok(version)
    }

    async fn delete(&mut self) -> Result<(), Fault> {
        if let Some(table) = &self.s3.table {
            table.forget_digest(&self.path).await?;
        }
        self.s3.bucket.delete(&self.key).await
    }

    fn locks(&self) -> bool {
        self.kinds().next().is_some()
    }

    async fn lock(&mut self, info: &LockInfo) -> Result<(), Fault> {
        let text = write_lock(info, self.path.clone());
        for (taken, lock) in Vec::from_iter(self.kinds()).into_iter().enumerate() {
            if let Err(fault) = self.take(lock, &text).await {
                if taken > 0 {
                    self.s3.bucket.delete(&self.lock_key).await?;
                }
                return Err(fault);
            }
        }
        self.held = Some(info.id.clone());
        Ok(())
    }

    async fn holds_lock(&mut self) -> Result<bool, Fault> {
        self.has_all_locks().await
    }

    async fn holds_lock_for_write(&mut self) -> Result<bool, Fault> {
        let (holds, preview) =
            tokio::try_join!(self.has_all_locks(), self.s3.bucket.preview(&self.key))?;
        self.preview = preview.filter(|_| holds);
        Ok(holds)
    }

    async fn unlock(&mut self) -> Result<(), Fault> {
        let Some(id) = &self.held else { return Ok(()) };
        self.release(id).await.map(drop)
    }

    async fn force_unlock(&mut self, id: &str) -> Result<(), Fault> {
        expect_lock(self.release(id).await?, id)
    }
}
