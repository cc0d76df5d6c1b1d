//! What a handler is given, and what it can say besides its result.

pub(crate) mod context;
pub(crate) mod deadline;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use terrane_value::Value;

use crate::access::required_text;
use crate::convert::{merge_patch, typed};
use crate::planning::is_equivalent;
use crate::{Access, Context, Deadline, Error, Json, Operation, Progress, Result, Schema, json};

pub struct Call<A> {
    /// The configured provider.
    pub api: Arc<A>,
    /// The plan in a create or update, the stored object in a read or delete, and the configuration
    /// with its defaults in a data source.
    pub object: Value,
    /// The stored object, or null if there is none yet.
    pub prior: Value,
    /// As written, without defaults. Null in a read, delete or import.
    pub config: Value,
    pub deadline: Deadline,
    context: Arc<Context<A>>,
    notes: Mutex<Notes>,
}

#[derive(Default)]
pub(crate) struct Notes {
    settings: Vec<(String, Setting)>,
    pub saved: Option<Json>,
    pub private: Vec<u8>,
    pub renew_at: Option<SystemTime>,
}

#[derive(Clone)]
enum Setting {
    Json(Json),
    Value(Value),
}

impl<A> Call<A> {
    pub(crate) fn new(
        context: &Arc<Context<A>>,
        operation: Operation,
        object: Value,
    ) -> Result<Self> {
        let none = Value::null(context.schema.table.ty().clone());
        Ok(Self {
            api: context.api()?.clone(),
            deadline: context.deadline(context.schema.time_limit(operation, &object)),
            object,
            prior: none.clone(),
            config: none,
            context: context.clone(),
            notes: Mutex::default(),
        })
    }

    pub fn type_name(&self) -> &str {
        &self.context.type_name
    }

    pub fn schema(&self) -> &Schema {
        &self.context.schema
    }

    /// A string of the object that must be there. [`Access`] has the optional ones.
    pub fn text(&self, path: &str) -> Result<&str> {
        required_text(&self.object, path)
    }

    pub fn id(&self) -> Result<&str> {
        self.text("id")
    }

    /// The object as the API's JSON.
    pub fn body(&self) -> Result<Json> {
        self.schema().table.to_json(&self.object)
    }

    /// The stored object as the API's JSON.
    pub fn prior_body(&self) -> Result<Json> {
        self.schema().table.to_json(&self.prior)
    }

    /// What an update changes, as a JSON merge patch: what was removed is null.
    pub fn patch(&self) -> Result<Json> {
        Ok(merge_patch(&self.prior_body()?, self.body()?))
    }

    /// Whether an update changes the value at a path. Null and zero values count as equal.
    pub fn changed(&self, path: &str) -> bool {
        is_changed(&self.prior, &self.object, path)
    }

    /// Gives an attribute of the result a value, whatever the API's JSON says. Nested values are
    /// written under the names of their attributes.
    pub fn set(&self, path: &str, value: impl Into<Json>) {
        self.notes().settings.push((path.to_owned(), Setting::Json(value.into())));
    }

    /// Like [`Self::set`], with a value of the attribute's exact type.
    pub fn set_value(&self, path: &str, value: Value) {
        self.notes().settings.push((path.to_owned(), Setting::Value(value)));
    }

    /// Records the object as it is now. If the handler then fails, times out or panics, this is
    /// stored, with all that was [set](Self::set). Call it before waiting for anything.
    pub fn save(&self, json: &Json) {
        self.notes().saved = Some(json.clone());
    }

    pub fn warn(&self, title: impl Into<String>, detail: impl Into<String>) {
        self.context.warn(title, detail);
    }

    /// See [`Deadline::wait_for`].
    pub async fn wait_for<T, F>(&self, what: &str, look: impl FnMut() -> F) -> Result<T>
    where
        F: Future<Output = Result<Progress<T>>>,
    {
        self.deadline.wait_for(what, look).await
    }

    /// Waits until no other handler of this provider holds the key, and holds it until the result
    /// is dropped. For APIs that take one change to an object at a time.
    pub async fn lock(&self, key: &str) -> Result<impl Send + use<A>> {
        let lock = self.context.locks.lock().entry(key.to_owned()).or_default().clone();
        self.deadline.bound(lock.lock_owned()).await
    }

    /// Keeps a note that later calls about this object can [recall](Self::recall), and users do not see.
    pub fn remember(&self, key: &str, note: impl Into<Json>) {
        let mut notes = self.notes();
        let kept = serde_json::from_slice(&notes.private).ok().filter(Json::is_object);
        let mut all = kept.unwrap_or_else(|| json!({}));
        all[key] = note.into();
        notes.private = all.to_string().into_bytes();
    }

    pub fn recall(&self, key: &str) -> Json {
        let all: Json = serde_json::from_slice(&self.notes().private).unwrap_or_default();
        all[key].clone()
    }

    /// Asks for an ephemeral resource to be renewed, if it is still in use by then.
    pub fn renew_in(&self, time: Duration) {
        self.notes().renew_at = SystemTime::now().checked_add(time);
    }

    pub(crate) fn notes(&self) -> parking_lot::MutexGuard<'_, Notes> {
        self.notes.lock()
    }

    /// The object that a handler's answer describes. Null leaves `before` as it is.
    pub(crate) fn outcome(&self, answer: &Json, before: &Value) -> Result<Value> {
        let table = &self.schema().table;
        let mut object = match answer {
            Json::Null => before.unknown_as_null(),
            _ => table.from_json(answer, before)?,
        };
        let settings = self.notes().settings.clone();
        for (path, setting) in settings {
            let value = match setting {
                Setting::Value(value) => value,
                Setting::Json(json) => value_for(&self.context.schema, &object, &path, &json)?,
            };
            object = crate::planning::settle::with_blocks(table, &object.with(&path, value)?);
        }
        Ok(object)
    }
}

/// JSON as a value for the attribute at a path.
pub(crate) fn value_for(schema: &Schema, object: &Value, path: &str, json: &Json) -> Result<Value> {
    let declared = schema.table.field(path).map(crate::Field::ty);
    let ty = declared.or_else(|| object.find(path).map(Value::ty_ref));
    let value =
        ty.map_or_else(|| Err(Error::new("there is no such attribute")), |ty| typed(json, ty));
    value.map_err(|error| Error::new(format!("The provider cannot set {path:?}: {error}.")))
}

pub(crate) fn is_changed(prior: &Value, planned: &Value, path: &str) -> bool {
    match (prior.find(path), planned.find(path)) {
        (Some(old), Some(new)) => !is_equivalent(old, new),
        (old, new) => old.or(new).is_some_and(|only| !only.is_blank()),
    }
}
