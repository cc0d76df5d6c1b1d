//! Tables of fields: one declaration for the schema and for both directions of the mapping.

mod blocks;
mod described;
mod field;
pub mod kinds;
mod link;
mod receive;
mod send;
mod validate;

use std::sync::Arc;

use terrane_value::{Path, Step, Type, Value};

pub use field::Field;
pub(crate) use field::{Nested, Presence, Syntax};

use crate::{Json, Result};

/// How an API spells the field that a table calls `max_size`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Naming {
    /// `max_size`
    #[default]
    Snake,
    /// `maxSize`
    Camel,
}

/// The habits of an API, which each field can override.
#[derive(Clone, Copy, Debug, Default)]
pub struct Convention {
    pub naming: Naming,
    /// Leaves `""`, `0`, `false` and empty collections out of requests. Nulls always are.
    pub omit_zero: bool,
}

impl Convention {
    /// Of several fields with one name, the last counts.
    pub fn table(self, fields: impl IntoIterator<Item = Field>) -> Table {
        Table::assemble(self, fields.into_iter().collect(), Hooks::default())
    }
}

type AfterSend = dyn Fn(&Value, &mut Json) -> Result<()> + Send + Sync;
type AfterReceive = dyn Fn(Value, &Json, &Value) -> Result<Value> + Send + Sync;
type Rule = dyn Fn(&Value) -> Result<()> + Send + Sync;

#[derive(Clone, Default)]
struct Hooks {
    after_send: Vec<Arc<AfterSend>>,
    after_receive: Vec<Arc<AfterReceive>>,
    rules: Vec<Arc<Rule>>,
}

/// The fields of an object. A clone is cheap, and can be nested in any number of other tables.
#[derive(Clone)]
pub struct Table {
    /// In name order, as the values of an object are.
    fields: Arc<[Field]>,
    ty: Type,
    convention: Convention,
    hooks: Hooks,
}

impl Table {
    /// A table for an API that spells names as the configuration does. See also [`Convention::table`].
    pub fn new(fields: impl IntoIterator<Item = Field>) -> Self {
        Convention::default().table(fields)
    }

    fn assemble(convention: Convention, mut fields: Vec<Field>, hooks: Hooks) -> Self {
        fields.reverse();
        fields.sort_by(|a, b| a.name.cmp(&b.name));
        fields.dedup_by(|a, b| a.name == b.name);
        fields.iter_mut().for_each(|field| field.adopt(convention));
        let ty = Type::object(fields.iter().map(|field| (field.name.clone(), field.ty.clone())));
        Self { fields: fields.into(), ty, convention, hooks }
    }

    fn rebuild(self, change: impl FnOnce(&mut Vec<Field>)) -> Self {
        let mut fields = self.fields.to_vec();
        change(&mut fields);
        Self::assemble(self.convention, fields, self.hooks)
    }

    /// Adds fields, in place of any with the same names.
    pub fn with(self, more: impl IntoIterator<Item = Field>) -> Self {
        self.rebuild(|fields| fields.extend(more))
    }

    pub fn without<'a>(self, names: impl IntoIterator<Item = &'a str>) -> Self {
        let names: Vec<_> = names.into_iter().collect();
        self.rebuild(|fields| fields.retain(|field| !names.contains(&field.name())))
    }

    /// Changes the field at a path of names, such as `spec.selector`.
    ///
    /// # Panics
    /// If there is no such field.
    pub fn edit(self, path: &str, change: impl FnOnce(Field) -> Field) -> Self {
        let names: Vec<_> = path.split('.').collect();
        self.edit_at(&names, Box::new(change))
    }

    fn edit_at(self, names: &[&str], change: Box<dyn FnOnce(Field) -> Field + '_>) -> Self {
        let Some(field) = self.field(names[0]).cloned() else {
            panic!("the table has no field {:?}", names[0])
        };
        let changed = match &names[1..] {
            [] => change(field),
            rest => field.map_table(|table| table.edit_at(rest, change)),
        };
        self.without([names[0]]).with([changed])
    }

    /// Changes every field, at any depth.
    pub fn map_all(self, change: &impl Fn(Field) -> Field) -> Self {
        self.rebuild(|fields| {
            let deep = |field: Field| change(field.map_table(|table| table.map_all(change)));
            *fields = fields.drain(..).map(deep).collect();
        })
    }

    /// The same fields with nothing to configure, as a data source reports them.
    pub fn computed(self) -> Self {
        self.map_all(&Field::computed)
    }

    /// Amends the JSON that was made from an object.
    pub fn after_send(
        mut self,
        hook: impl Fn(&Value, &mut Json) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.hooks.after_send.push(Arc::new(hook));
        self
    }

    /// Amends an object that was read. The hook also gets the JSON, and the object as it was
    /// before, which may be null.
    pub fn after_receive(
        mut self,
        hook: impl Fn(Value, &Json, &Value) -> Result<Value> + Send + Sync + 'static,
    ) -> Self {
        self.hooks.after_receive.push(Arc::new(hook));
        self
    }

    /// A rule between fields, for each configured object. Its fields may be unknown.
    pub fn check(mut self, rule: impl Fn(&Value) -> Result<()> + Send + Sync + 'static) -> Self {
        self.hooks.rules.push(Arc::new(rule));
        self
    }

    /// In name order.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        let found = self.fields.binary_search_by(|field| field.name().cmp(name));
        found.ok().map(|index| &self.fields[index])
    }

    /// The type of the table's objects.
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// An object with nothing written in it.
    pub fn empty(&self) -> Value {
        self.object(self.fields.iter().map(Field::empty).collect())
    }

    /// There must be one value for each field.
    pub(crate) fn object(&self, values: Vec<Value>) -> Value {
        Value::object_like(self.ty.as_object().expect("a table is an object"), values)
    }

    /// Rebuilds an object one field at a time. A null or unknown object stays as it is.
    pub(crate) fn map_fields(
        &self,
        object: &Value,
        mut change: impl FnMut(&Field, &Value) -> Value,
    ) -> Value {
        let Some(values) = object.as_fields() else { return object.clone() };
        self.object(self.fields.iter().zip(values.values()).map(|(f, v)| change(f, v)).collect())
    }

    /// The argument that a field of the API's object comes from, or the nearest one around it.
    /// The field is written as `spec.containers[0].image` or `data[some.key]`.
    pub fn locate(&self, api_field: &str) -> Path {
        let mut parts = Vec::new();
        for (index, piece) in api_field.split(['[', ']']).enumerate() {
            match index % 2 {
                0 => parts.extend(piece.split('.').filter(|part| !part.is_empty())),
                _ => parts.push(piece),
            }
        }
        Path(self.steps_to(&parts))
    }

    fn steps_to(&self, parts: &[&str]) -> Vec<Step> {
        let candidates = self.fields.iter().filter(|field| field.link.is_sent).map(|field| {
            let (own, rest) = parts.split_at_checked(field.link.path().len())?;
            if !own.iter().eq(field.link.path()) {
                return None;
            }
            let mut steps = vec![Step::Attribute(field.name.clone())];
            let rest = match (&field.ty, rest) {
                (Type::List(_), _) if field.is_one() => {
                    steps.push(Step::Index(0));
                    rest
                }
                (Type::List(_), [index, rest @ ..]) if let Ok(index) = index.parse() => {
                    steps.push(Step::Index(index));
                    rest
                }
                (Type::Map(_), [key, rest @ ..]) => {
                    steps.push(Step::Key((*key).into()));
                    rest
                }
                (Type::Object(_), _) => rest,
                _ => &[],
            };
            let inner = field.table().map_or_else(Vec::new, |table| table.steps_to(rest));
            (!own.is_empty() || !inner.is_empty()).then(|| [steps, inner].concat())
        });
        candidates.flatten().max_by_key(Vec::len).unwrap_or_default()
    }
}

impl<const N: usize> From<[Field; N]> for Table {
    fn from(fields: [Field; N]) -> Self {
        Self::new(fields)
    }
}
