//! One workspace's row. Its locks belong to the connection, and end with it.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use terrane_backend::LockInfo;
use tokio_postgres::Client;
use tokio_postgres::types::{ToSql, Type};

use super::Table;
use crate::{Expected, Fault, Slot, Stored, Version};

/// A row's version is a digest of its content, which the peers' writes change as ours do.
const VERSION: &str = "encode(sha256(convert_to(coalesce(data, ''), 'UTF8')), 'hex')";

pub(super) struct Row {
    table: Arc<Table>,
    workspace: String,
    client: Option<Client>,
    held: Held,
}

#[derive(Clone, Copy, PartialEq)]
enum Held {
    Nothing,
    /// The right to create rows.
    Creation,
    Row,
}

impl Row {
    pub fn new(table: Arc<Table>, workspace: &str) -> Self {
        Self { table, workspace: workspace.to_owned(), client: None, held: Held::Nothing }
    }

    async fn client(&mut self) -> Result<&Client, Fault> {
        let client = match self.client.take().filter(|client| !client.is_closed()) {
            Some(client) => client,
            None => {
                self.held = Held::Nothing;
                self.table.database.connect().await?
            }
        };
        Ok(self.client.insert(client))
    }

    /// Runs a statement whose `$1` is the workspace's name, and whose further parameters are `more`.
    async fn query(
        &mut self,
        sql: &str,
        more: &[&str],
    ) -> Result<Option<tokio_postgres::Row>, Fault> {
        let workspace = self.workspace.clone();
        let texts = [&[workspace.as_str()], more].concat();
        let parameters: Vec<_> =
            texts.iter().map(|text| (text as &(dyn ToSql + Sync), Type::TEXT)).collect();
        Ok(self.client().await?.query_typed_opt(sql, &parameters).await?)
    }

    async fn id(&mut self) -> Result<Option<i64>, Fault> {
        let sql = format!("SELECT id::bigint FROM {} WHERE name = $1", self.table.name);
        Ok(self.query(&sql, &[]).await?.map(|row| row.try_get(0)).transpose()?)
    }

    /// Whether one of the advisory lock functions succeeds for every key.
    async fn advise(&mut self, function: &str, keys: &[i64]) -> Result<bool, Fault> {
        let sql = format!("SELECT bool_and({function}(key)) FROM unnest($1) AS key");
        let client = self.client.as_ref().ok_or(Fault::Locked(None))?;
        Ok(client.query_typed_one(&sql, &[(&keys, Type::INT8_ARRAY)]).await?.try_get(0)?)
    }

    /// May leave locks behind when it fails.
    async fn try_lock(&mut self) -> Result<Held, Fault> {
        let creation = self.table.creation_keys;
        let id = self.id().await?;
        let is_taken = match id {
            None => self.advise("pg_try_advisory_lock", &creation).await?,
            // A peer that created the row works on under its creation lock. The look at that lock is
            // shared, so that runs in different workspaces do not turn each other away.
            Some(id) => {
                self.advise("pg_try_advisory_lock", &[id]).await?
                    && self.advise("pg_try_advisory_xact_lock_shared", &creation).await?
            }
        };
        // The row may have been created or deleted in between.
        if !is_taken || self.id().await? != id {
            return Err(Fault::Locked(None));
        }
        Ok(if id.is_some() { Held::Row } else { Held::Creation })
    }

    /// Trades the creation locks, which hold up every workspace, for the new row's.
    async fn narrow_lock(&mut self, id: i64) -> Result<(), Fault> {
        if self.held == Held::Creation && self.advise("pg_try_advisory_lock", &[id]).await? {
            self.held = Held::Row;
            let creation = self.table.creation_keys;
            self.advise("pg_advisory_unlock", &creation).await?;
        }
        Ok(())
    }

    async fn release(&mut self) {
        self.held = Held::Nothing;
        // If this fails, dropping the connection does the same.
        if let Some(client) = self.client.take()
            && client.batch_execute("SELECT pg_advisory_unlock_all()").await.is_ok()
        {
            self.table.database.keep(client);
        }
    }
}

#[async_trait]
impl Slot for Row {
    fn location(&self) -> String {
        let table = self.table.name.replace('"', "");
        format!("{}/{table}/{}", self.table.database.location(), self.workspace)
    }

    fn has_versions(&self) -> bool {
        true
    }

    async fn get(&mut self) -> Result<Option<Stored>, Fault> {
        let table = &self.table.name;
        let sql = format!("SELECT coalesce(data, ''), {VERSION} FROM {table} WHERE name = $1");
        let Some(row) = self.query(&sql, &[]).await? else { return Ok(None) };
        let bytes = row.try_get::<_, String>(0)?.into();
        Ok(Some(Stored { bytes, version: Some(Version(row.try_get(1)?)) }))
    }

    async fn put(&mut self, bytes: Bytes, expected: &Expected) -> Result<Option<Version>, Fault> {
        let data = std::str::from_utf8(&bytes)
            .map_err(|_| Fault::Refused("PostgreSQL can hold only a state that is text.".into()))?;
        let (table, result) = (&self.table.name, format!("RETURNING id::bigint, {VERSION}"));
        let update = format!("UPDATE {table} SET data = $2 WHERE name = $1");
        let (sql, parameters) = match expected {
            Expected::Nothing => {
                let insert = format!("INSERT INTO {table} (name, data) VALUES ($1, $2)");
                (format!("{insert} ON CONFLICT (name) DO NOTHING {result}"), vec![data])
            }
            Expected::Version(version) => {
                (format!("{update} AND {VERSION} = $3 {result}"), vec![data, version.0.as_str()])
            }
            Expected::Anything => (format!("{update} {result}"), vec![data]),
        };
        let row = self.query(&sql, &parameters).await?.ok_or(Fault::Conflict)?;
        self.narrow_lock(row.try_get(0)?).await?;
        Ok(Some(Version(row.try_get(1)?)))
    }

    async fn delete(&mut self) -> Result<(), Fault> {
        let sql = format!("DELETE FROM {} WHERE name = $1", self.table.name);
        self.query(&sql, &[]).await.map(drop)
    }

    async fn lock(&mut self, _: &LockInfo) -> Result<(), Fault> {
        let outcome = self.try_lock().await;
        if outcome.is_err() {
            self.release().await;
        }
        self.held = outcome?;
        Ok(())
    }

    async fn holds_lock(&mut self) -> Result<bool, Fault> {
        let Some(client) = &self.client else { return Ok(false) };
        if client.check_connection().await.is_err() {
            (self.client, self.held) = (None, Held::Nothing);
        }
        Ok(self.held != Held::Nothing)
    }

    async fn unlock(&mut self) -> Result<(), Fault> {
        self.release().await;
        Ok(())
    }

    async fn force_unlock(&mut self, _: &str) -> Result<(), Fault> {
        Err(Fault::Refused(
            "A lock in PostgreSQL has no ID, and ends with its holder's connection. If the holder \
             hangs, find it in pg_locks and end it with pg_terminate_backend."
                .into(),
        ))
    }
}

impl Drop for Row {
    fn drop(&mut self) {
        if let (Held::Nothing, Some(client)) = (self.held, self.client.take()) {
            self.table.database.keep(client);
        }
    }
}
