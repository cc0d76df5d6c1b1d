//! Everything that a type declares about itself.

pub(crate) mod flat;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use terrane_provider::contract::drop_unknown_attributes;
use terrane_provider::{IdentitySchema, ResourceSchema, Stored};
use terrane_value::{Str, Value, json, parse_duration};

use crate::convert::typed;
use crate::{Access, Error, Json, Result, Table, check, single_block, string};

/// The limit of an operation that declares none.
const DEFAULT_TIMEOUT: Duration = minutes(20);

pub const fn minutes(count: u64) -> Duration {
    Duration::from_secs(count * 60)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    Strict,
    Legacy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operation {
    Create,
    Read,
    Update,
    Delete,
}

impl Operation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Read => "read",
            Self::Update => "update",
            Self::Delete => "delete",
        }
    }
}

/// The attributes that name a remote object, which an `import` block may give in place of an ID.
#[derive(Clone)]
pub struct Identity {
    pub version: u64,
    /// What is required is required to import.
    pub table: Table,
    /// The identity of a stored object, under the names of `table`.
    pub of: Arc<dyn Fn(&Value) -> Json + Send + Sync>,
    /// The import ID that an identity stands for.
    pub import_id: Arc<dyn Fn(&Value) -> String + Send + Sync>,
}

type Upgrade = dyn Fn(&mut Json) -> Result<()> + Send + Sync;

#[derive(Clone)]
#[must_use]
pub struct Schema {
    pub(crate) table: Table,
    pub(crate) style: Style,
    pub(crate) version: u64,
    pub(crate) doc: Str,
    pub(crate) example: Str,
    pub(crate) deprecation: Option<Str>,
    pub(crate) default_timeout: Duration,
    pub(crate) timeouts: BTreeMap<Operation, Duration>,
    pub(crate) import_forms: Vec<&'static str>,
    pub(crate) identity: Option<Identity>,
    pub(crate) former_names: Vec<String>,
    pub(crate) upgrades: BTreeMap<u64, Arc<Upgrade>>,
}

impl Schema {
    pub fn new(table: impl Into<Table>) -> Self {
        Self {
            table: table.into(),
            style: Style::Strict,
            version: 0,
            doc: Str::new(),
            example: Str::new(),
            deprecation: None,
            default_timeout: DEFAULT_TIMEOUT,
            timeouts: BTreeMap::new(),
            import_forms: Vec::new(),
            identity: None,
            former_names: Vec::new(),
            upgrades: BTreeMap::new(),
        }
    }

    /// For a type that shares states with a provider on the older plugin SDK. Null and zero values
    /// mean the same, blocks may be computed, and there is always an `id`, to [set](crate::Call::set).
    pub fn legacy(table: impl Into<Table>) -> Self {
        let mut table = table.into();
        if table.field("id").is_none() {
            table = table.with([string("id").optional_computed().local()]);
        }
        Self { style: Style::Legacy, ..Self::new(table) }
    }

    pub fn doc(self, text: impl Into<Str>) -> Self {
        Self { doc: text.into(), ..self }
    }

    /// A configuration, for the reference.
    pub fn example(self, text: impl Into<Str>) -> Self {
        Self { example: text.into(), ..self }
    }

    /// Using the type gives a warning with this advice.
    pub fn deprecated(self, advice: impl Into<Str>) -> Self {
        Self { deprecation: Some(advice.into()), ..self }
    }

    pub fn version(self, version: u64) -> Self {
        Self { version, ..self }
    }

    /// Turns the attributes of a state at version `from` into those of the next. Attributes that
    /// were only added or dropped need no upgrade.
    pub fn upgrade(
        mut self,
        from: u64,
        step: impl Fn(&mut Json) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.upgrades.insert(from, Arc::new(step));
        Self { version: self.version.max(from + 1), ..self }
    }

    /// Lets a `moved` block bring objects from a type of this provider with the same history of schemas.
    pub fn moved_from(mut self, type_name: impl Into<String>) -> Self {
        self.former_names.push(type_name.into());
        self
    }

    /// Another limit than 20 minutes for every operation, with no `timeouts` block.
    pub fn default_timeout(self, default_timeout: Duration) -> Self {
        Self { default_timeout, ..self }
    }

    /// Limits an operation, and adds it to a `timeouts` block. Without this it may take 20 minutes.
    pub fn timeout(mut self, operation: Operation, default: Duration) -> Self {
        self.timeouts.insert(operation, default);
        let fields = self.timeouts.iter().map(|(operation, default)| {
            let default = jiff::SignedDuration::try_from(*default).unwrap_or_default();
            let doc = format!("How long to {} may take; {default:#} by default.", operation.name());
            string(operation.name()).check(check::duration()).doc(doc)
        });
        let timeouts = single_block("timeouts", Table::new(fields)).local();
        Self { table: self.table.with([timeouts]), ..self }
    }

    /// A form of import ID, such as `{project}/{name}`, whose parts become those attributes. The
    /// first form that fits is used, so longer ones go first.
    pub fn import(mut self, form: &'static str) -> Self {
        self.import_forms.push(form);
        self
    }

    pub fn identity(self, identity: Identity) -> Self {
        Self { identity: Some(identity), ..self }
    }

    /// An identity of these string attributes, which must be the parts of the first
    /// [form of import ID](Self::import).
    pub fn identified_by<const N: usize>(self, names: [&'static str; N]) -> Self {
        let form = self.import_forms.first().copied().unwrap_or_default();
        let import_id = move |identity: &Value| {
            let parts = form.split(['{', '}']).enumerate();
            let text = |name| identity.text(name).unwrap_or_default();
            parts.map(|(index, part)| if index % 2 == 0 { part } else { text(part) }).collect()
        };
        self.identity(Identity {
            version: 0,
            table: Table::new(names.map(|name| string(name).required())),
            of: Arc::new(move |object| {
                names.iter().map(|&name| (name, object.json(name))).collect()
            }),
            import_id: Arc::new(import_id),
        })
    }

    pub fn table(&self) -> &Table {
        &self.table
    }

    /// How long an operation on an object may take.
    pub fn time_limit(&self, operation: Operation, object: &Value) -> Duration {
        let given = object.find("timeouts").and_then(|it| it.text(operation.name()));
        let declared = self.timeouts.get(&operation).copied();
        given.and_then(parse_duration).or(declared).unwrap_or(self.default_timeout)
    }

    /// The identity of an object, if the type has identities and the object exists.
    pub fn identity_of(&self, object: &Value) -> Result<Option<Value>> {
        let identity = self.identity.as_ref().filter(|_| !object.is_null());
        identity.map(|it| typed(&(it.of)(object), it.table.ty())).transpose()
    }

    /// A stored object, taken through every upgrade since `version`.
    pub fn decode(&self, version: u64, stored: Stored) -> Result<Value> {
        let (today, ty) = (self.version, self.table.ty());
        if version > today {
            return Err(Error::new(format!(
                "The state has this object at schema version {version}, but this provider knows only \
                 those up to {today}. Use the newer provider that wrote it."
            )));
        }
        let upgraded = |mut attributes: Json| {
            self.upgrades.range(version..).try_for_each(|(_, step)| step(&mut attributes))?;
            Ok::<_, Error>(attributes)
        };
        let decode = |text: &str| {
            json::decode(text, ty).or_else(|_| json::decode(&drop_unknown_attributes(text, ty), ty))
        };
        let object = match stored {
            Stored::Flat(flat) => typed(&upgraded(flat::expand(flat))?, ty)?,
            Stored::Json(text) if version == today => decode(text)?,
            Stored::Json(text) => decode(&upgraded(text.parse()?)?.to_string())?,
        };
        Ok(crate::planning::settle::with_blocks(&self.table, &object))
    }

    pub(crate) fn for_engine(&self) -> ResourceSchema {
        let mut block = self.table.block(self.style);
        block.description = self.doc.clone();
        block.deprecated = self.deprecation.is_some();
        block.deprecation_message = self.deprecation.clone().unwrap_or_default();
        let identity = self.identity.as_ref().map(|identity| IdentitySchema {
            version: identity.version,
            block: Arc::new(identity.table.block(Style::Strict)),
        });
        ResourceSchema { version: self.version, block: Arc::new(block), identity }
    }
}
