//! The `pg` backend: a row for each workspace, locked by an advisory lock on its id.

mod connection;
pub(crate) mod parameters;
mod row;

use std::sync::Arc;

use async_trait::async_trait;
use terrane_syntax::Dialect::OpenTofu;
use tokio_postgres::types::Type;

use self::connection::Database;
use crate::access::retry::patiently;
use crate::settings::argument::{flag, text};
use crate::{Argument, Arguments, Fault, Kind, Patience, Service, Slot};

pub const KIND: Kind =
    Kind { name: "pg", arguments: ARGUMENTS, connect: |arguments| Box::pin(connect(arguments)) };

const ARGUMENTS: &[Argument] = &[
    text("conn_str").env(&["PG_CONN_STR"]),
    text("schema_name").env(&["PG_SCHEMA_NAME"]).or("terraform_remote_state"),
    text("table_name").env(&["PG_TABLE_NAME"]).or("states").only(OpenTofu),
    text("index_name").env(&["PG_INDEX_NAME"]).or("states_by_name").only(OpenTofu),
    flag("skip_schema_creation").env(&["PG_SKIP_SCHEMA_CREATION"]),
    flag("skip_table_creation").env(&["PG_SKIP_TABLE_CREATION"]),
    flag("skip_index_creation").env(&["PG_SKIP_INDEX_CREATION"]),
];

/// Advisory locks are shared by the whole database, so all tables draw their ids from one sequence.
const SEQUENCE: &str = "public.global_states_id_seq";

struct Table {
    database: Database,
    /// With its schema, quoted for SQL.
    name: String,
    /// The advisory locks that stand for any row that does not exist yet: Terraform's and OpenTofu's.
    creation_keys: [i64; 2],
}

struct Postgres(Arc<Table>);

async fn connect(arguments: &Arguments) -> Result<Box<dyn Service>, Fault> {
    let (schema, table) = (arguments.string("schema_name"), arguments.string("table_name"));
    let table = Table {
        database: Database::new(&arguments.string("conn_str"), &arguments.surroundings)?,
        name: format!("{}.{}", quote(&schema), quote(&table)),
        creation_keys: [-1, -i64::from(fnv1(format!("{schema}\0{table}").as_bytes()))],
    };
    table.database.reach().await.map_err(|fault| {
        fault.explained(&format!("The database is {}", table.database.location()))
    })?;
    // First runs race to create the table, and `IF NOT EXISTS` does not spare the losers an error.
    patiently!(Patience::default(), table.create(arguments))?;
    Ok(Box::new(Postgres(Arc::new(table))))
}

fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn fnv1(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0x811c_9dc5, |hash, &byte| hash.wrapping_mul(0x0100_0193) ^ u32::from(byte))
}

impl Table {
    /// Creates only what is missing, so that a user who may not create anything can work.
    async fn create(&self, arguments: &Arguments) -> Result<(), Fault> {
        let client = self.database.connect().await?;
        let table = &self.name;
        let schema = quote(&arguments.string("schema_name"));
        let index = quote(&arguments.string("index_name"));
        let missing = client
            .query_typed_one(
                "SELECT to_regnamespace($1) IS NULL, to_regclass($2) IS NULL, to_regclass($3) IS NULL",
                &[
                    (&schema, Type::TEXT),
                    (table, Type::TEXT),
                    (&format!("{schema}.{index}"), Type::TEXT),
                ],
            )
            .await?;
        let steps = [
            ("skip_schema_creation", format!("CREATE SCHEMA IF NOT EXISTS {schema}")),
            (
                "skip_table_creation",
                format!(
                    "CREATE SEQUENCE IF NOT EXISTS {SEQUENCE} AS bigint; \
                     CREATE TABLE IF NOT EXISTS {table} (id bigint PRIMARY KEY \
                     DEFAULT nextval('{SEQUENCE}'), name text UNIQUE, data text)"
                ),
            ),
            (
                "skip_index_creation",
                format!("CREATE UNIQUE INDEX IF NOT EXISTS {index} ON {table} (name)"),
            ),
        ];
        for (column, (skip, statement)) in steps.iter().enumerate() {
            if missing.try_get(column)? && !arguments.flag(skip) {
                client.batch_execute(statement).await?;
            }
        }
        self.database.keep(client);
        Ok(())
    }
}

#[async_trait]
impl Service for Postgres {
    fn slot(&self, workspace: &str) -> Result<Box<dyn Slot>, Fault> {
        Ok(Box::new(row::Row::new(self.0.clone(), workspace)))
    }

    async fn workspaces(&self) -> Result<Vec<String>, Fault> {
        let client = self.0.database.connect().await?;
        let query = format!("SELECT name FROM {} WHERE name IS NOT NULL", self.0.name);
        let rows = client.query_typed(&query, &[]).await?;
        self.0.database.keep(client);
        rows.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }
}
