//! Writes the blocks that describe an existing object. What its schema calls sensitive is left out.

use std::fmt::Write;

use terrane_addr::Resource;
use terrane_config::ProviderRef;
use terrane_diag::{Diagnostics, Reported, Secrecy, Sources};
use terrane_expr::functions::source_of;
use terrane_provider::{
    Attribute, Block, Member, NestedBlock, Nesting, Problem, Provider, ResourceKind,
};
use terrane_value::{Step, Value, json};

use crate::inspect::likeness::is_zero;
use crate::object::Site;

#[derive(Clone, Copy)]
pub struct Subject<'s> {
    pub resource: &'s Resource,
    pub provider: Option<&'s ProviderRef>,
    pub schema: &'s Block,
}

impl Subject<'_> {
    pub async fn resource_block(
        self,
        provider: &dyn Provider,
        object: &Value,
        site: Site<'_>,
        diags: &mut Diagnostics,
    ) -> Result<String, Reported> {
        let config = match provider.generate_config(&self.resource.type_name, object).await {
            Some(reply) => site.hiding(object).accept(reply, diags)?,
            None => guess_config(self.schema, &object.unmarked_deep()),
        };
        let config = self.without_rejected_zeros(provider, config).await;
        self.describe(&config).ok_or_else(|| unwritable(site, diags))
    }

    /// The older SDK reports an unset argument as zero, which its own validation may then refuse.
    async fn without_rejected_zeros(self, provider: &dyn Provider, config: Value) -> Value {
        let mut config =
            nulling(self.schema, &config, &|attribute, value| !is_written(attribute, value));
        loop {
            let reply = provider
                .validate_resource(ResourceKind::Managed, &self.resource.type_name, &config)
                .await;
            let errors = reply.problems.into_iter().filter(Problem::is_error);
            let rejected: Vec<_> = errors
                .filter_map(|problem| problem.path)
                .filter(|path| self.schema.attribute_at(path).is_some_and(|it| it.optional))
                .filter(|path| config.at(path).is_some_and(|it| !it.is_null() && is_zero(it)))
                .collect();
            let reduced =
                rejected.iter().fold(config.clone(), |config, path| null_at(&config, &path.0));
            if reduced == config {
                return config;
            }
            config = reduced;
        }
    }

    pub fn import_block(
        self,
        identity: &Value,
        site: Site,
        diags: &mut Diagnostics,
    ) -> Result<String, Reported> {
        let block = source_of(identity).and_then(|identity| {
            let (to, provider) = (self.resource, self.provider_line());
            laid_out(format!("import {{\nto = {to}\n{provider}identity = {identity}\n}}"))
        });
        block.ok_or_else(|| unwritable(site, diags))
    }

    fn provider_line(self) -> String {
        self.provider.map(|provider| format!("provider = {provider}\n")).unwrap_or_default()
    }

    fn describe(self, config: &Value) -> Option<String> {
        let Resource { type_name, name, .. } = self.resource;
        let mut out = format!("resource \"{type_name}\" \"{name}\" {{\n{}", self.provider_line());
        write_body(&mut out, self.schema, config)?;
        laid_out(out + "}")
    }
}

fn unwritable(site: Site, diags: &mut Diagnostics) -> Reported {
    let detail =
        "The object holds a value that the language cannot express. Write its block by hand.";
    site.error("Cannot generate configuration", detail.into(), diags)
}

/// The older SDK gives every resource an optional `id` that must not be set, and `""` for null.
fn guess_config(block: &Block, object: &Value) -> Value {
    let config = nulling(block, object, &|attribute, value| {
        attribute.optional && value.as_str().is_some_and(|text| text.is_empty())
    });
    match block.attributes.get("id") {
        Some(id) if id.computed => null_at(&config, &[Step::Attribute("id".into())]),
        _ => config,
    }
}

/// Makes null the chosen attributes of a block and of its nested blocks.
fn nulling(block: &Block, object: &Value, is_chosen: &dyn Fn(&Attribute, &Value) -> bool) -> Value {
    block.map_members(object, |_, member, value| match member {
        Member::Attribute(attribute) if is_chosen(attribute, value) => Value::null(value.ty()),
        Member::Attribute(_) => value.clone(),
        Member::Block(nested) => {
            nested.nesting.map_objects(value, |it| nulling(&nested.block, it, is_chosen))
        }
    })
}

fn null_at(value: &Value, path: &[Step]) -> Value {
    value.map_at(path, &|old| Value::null(old.ty()))
}

fn write_body(out: &mut String, block: &Block, object: &Value) -> Option<()> {
    for (name, attribute) in &block.attributes {
        if let Some(value) = object.get(name).filter(|value| is_written(attribute, value)) {
            write!(out, "{name} = ").ok()?;
            write_argument(out, attribute, value)?;
            out.push('\n');
        }
    }
    for (name, nested) in
        block.blocks.iter().filter(|(_, nested)| !nested.block.deprecated || nested.min_items > 0)
    {
        object.get(name).map_or(Some(()), |value| write_blocks(out, name, nested, value))?;
    }
    Some(())
}

fn is_written(attribute: &Attribute, value: &Value) -> bool {
    let is_left_to_provider = attribute.computed && value.is_null();
    attribute.required || (attribute.optional && !attribute.deprecated && !is_left_to_provider)
}

fn write_blocks(out: &mut String, name: &str, nested: &NestedBlock, value: &Value) -> Option<()> {
    let mut write = |label: String, object: &Value| {
        writeln!(out, "{name} {label}{{").ok()?;
        write_body(out, &nested.block, object)?;
        out.write_str("}\n").ok()
    };
    match nested.nesting {
        _ if value.is_null() => Some(()),
        Nesting::Single | Nesting::Group => write(String::new(), value),
        Nesting::List | Nesting::Set => {
            value.children().iter().try_for_each(|it| write(String::new(), it))
        }
        Nesting::Map => value.entries().try_for_each(|(key, it)| write(source_of(&key)? + " ", it)),
    }
}

fn write_argument(out: &mut String, attribute: &Attribute, value: &Value) -> Option<()> {
    if attribute.sensitive {
        return out.write_str("null # sensitive").ok();
    }
    let Some(nested) = attribute.nested.as_ref().filter(|_| !value.is_null()) else {
        return out.write_str(&as_json_call(value).or_else(|| source_of(value))?).ok();
    };
    let object = |out: &mut String, object: &Value| {
        if object.is_null() {
            return out.write_str("null").ok();
        }
        out.push_str("{\n");
        write_body(out, &nested.block, object)?;
        out.write_char('}').ok()
    };
    let (open, close) = match nested.nesting {
        Nesting::Single | Nesting::Group => return object(out, value),
        _ if value.children().is_empty() => return out.write_str(&source_of(value)?).ok(),
        Nesting::List | Nesting::Set => ("[\n", ']'),
        Nesting::Map => ("{\n", '}'),
    };
    out.push_str(open);
    for (key, item) in value.entries() {
        if nested.nesting == Nesting::Map {
            write!(out, "{} = ", source_of(&key)?).ok()?;
        }
        object(out, item)?;
        out.push_str(if nested.nesting == Nesting::Map { "\n" } else { ",\n" });
    }
    out.write_char(close).ok()
}

/// A JSON document reads better as a call, but only one that gives the same text plans no change.
fn as_json_call(value: &Value) -> Option<String> {
    let text = value.as_str().filter(|text| text.starts_with(['{', '[']))?;
    let document = json::decode_implied(text).ok()?;
    let is_exact = json::encode_plain(&document).ok()? == text.as_str();
    Some(format!("jsonencode({})", source_of(&document).filter(|_| is_exact)?))
}

fn laid_out(source: String) -> Option<String> {
    let file = Sources::default().add("", source + "\n", Secrecy::Secret);
    let text = terrane_syntax::format(&file, &mut Diagnostics::default()).ok()?;
    Some(text.trim_end().to_owned())
}

#[cfg(test)]
mod tests {
    use terrane_value::Type;

    use super::*;

    fn block_for(schema: &Block, object: &str) -> String {
        let object = json::decode(object, schema.ty()).unwrap();
        let subject = Subject { resource: &"a_b.c".parse().unwrap(), provider: None, schema };
        subject.describe(&guess_config(schema, &object)).unwrap()
    }

    fn text() -> Attribute {
        Attribute::optional(Type::String)
    }

    #[test]
    fn only_what_a_block_may_set_is_written() {
        let schema = Block::of([
            ("id", Attribute { computed: true, ..text() }),
            ("arn", Attribute { computed: true, ..Attribute::new(Type::String) }),
            ("blank", text()),
            ("exact", text()),
            ("old", Attribute { deprecated: true, ..text() }),
            ("spaced", text()),
            ("template", text()),
        ]);
        let object = r#"{"id":"i","arn":"a","blank":"","exact":"[1]","old":"o","spaced":"[ 1]","template":"${a}\n"}"#;
        let expected = r#"resource "a_b" "c" {
  blank    = null
  exact    = jsonencode([1])
  spaced   = "[ 1]"
  template = "$${a}\n"
}"#;
        assert_eq!(block_for(&schema, object), expected);
    }

    #[test]
    fn secrets_are_left_out_at_any_depth() {
        let login =
            || Block::of([("key", Attribute { sensitive: true, ..text() }), ("user", text())]);
        let nested = |nesting| Attribute { optional: true, ..Attribute::nested(nesting, login()) };
        let schema = Block::new(
            [("by_name".into(), nested(Nesting::Map)), ("pool".into(), nested(Nesting::Set))],
            [("spare".into(), NestedBlock::new(Nesting::Set, login()))],
        );
        let object = r#"{"by_name":{"x":{"key":"k1","user":"ann"}},"pool":[{"key":"k2","user":"bo"}],
                         "spare":[{"key":"k3","user":"cy"}]}"#;
        let expected = r#"resource "a_b" "c" {
  by_name = {
    "x" = {
      key  = null # sensitive
      user = "ann"
    }
  }
  pool = [
    {
      key  = null # sensitive
      user = "bo"
    },
  ]
  spare {
    key  = null # sensitive
    user = "cy"
  }
}"#;
        assert_eq!(block_for(&schema, object), expected);
    }
}
