//! Data sources that show one object of a collection, or all of them.

use terrane_sdk::prelude::*;

use crate::Cx;
use crate::api::{Collection, Crusoe, project};
use crate::fields::{id, project_id, sorted_objects};

pub struct Lookup {
    pub collection: Collection,
    pub doc: &'static str,
    pub table: fn() -> Table,
    /// What the official schema lets a configuration set, though it selects nothing.
    pub settable: &'static [&'static str],
}

impl DataSource for Lookup {
    type Api = Crusoe;

    fn schema(&self) -> Schema {
        let table = reported((self.table)()).with([id().required(), project_id()]);
        let settable = |table: Table, name: &&str| table.edit(name, Field::optional_computed);
        Schema::new(self.settable.iter().fold(table, settable)).doc(self.doc)
    }

    async fn read(&self, cx: &Cx) -> Result<Json> {
        let object = self.collection.at(cx, project(cx), cx.id()?).get().await?;
        let found = cx.schema().table().from_json(&object, &Value::null(Type::Dynamic))?;
        // A configured value would be shown as if it were the object's.
        let differs = |name: &&&str| {
            cx.config.get(name).is_some_and(|it| !it.is_null() && found.get(name) != Some(it))
        };
        match self.settable.iter().find(differs) {
            Some(name) => {
                Err(Error::new(format!("The object's {name} is {}.", found.json(name))).at(name))
            }
            None => Ok(object),
        }
    }
}

pub struct Listing {
    pub collection: Collection,
    pub doc: &'static str,
    pub list: fn() -> Field,
}

impl DataSource for Listing {
    type Api = Crusoe;

    fn schema(&self) -> Schema {
        Schema::new([project_id(), (self.list)()]).doc(self.doc)
    }

    async fn read(&self, cx: &Cx) -> Result<Json> {
        Ok(json!({"items": self.collection.list(cx).await?}))
    }
}

/// The attribute that holds an answer's `items`.
pub fn listed(name: &str, rows: Table, order: &'static [&'static str]) -> Field {
    let doc = format!("Sorted by {}.", order.join(", then "));
    sorted_objects(name, reported(rows), order).api("items").doc(doc)
}

pub const BY_NAME: &[&str] = &["name", "id"];

/// The API leaves out what is empty, and the official provider shows that as empty, not as null.
pub fn reported(table: Table) -> Table {
    table.map_all(&|field| field.computed().zero_if_absent())
}
