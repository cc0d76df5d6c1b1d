//! A provider's reference, as one page of Markdown.

use std::collections::HashMap;
use std::sync::Arc;

use terrane_provider::{
    FunctionParameter, FunctionSignature, Nesting, ProviderSchema, ResourceKind,
};
use terrane_value::Type;

use super::KINDS;
use crate::table::Presence;
use crate::{Field, Provider, Schema, Table, plain_json};

impl Provider {
    /// Every type and function. A table that several types share is listed once.
    pub fn reference(&self) -> String {
        let mut page = Page::default();
        page.paragraph(&format!("# Reference: `{}` {}", self.source, self.version));
        page.paragraph(&format!(
            "This page is the output of `terraform-provider-{} -reference`.",
            self.name()
        ));
        page.paragraph("## Provider block");
        page.schema("provider", &self.types.config());
        for kind in KINDS {
            page.types(kind, &self.types.names(kind), |name| self.types.schema(kind, name));
        }
        let functions = self.types.functions().iter();
        page.functions(self.name(), functions.map(|(name, it)| (&**name, &it.signature)));
        page.finish()
    }
}

/// The same page for any provider, from what its schema says. That has no defaults or import IDs.
pub fn reference_of(source: &str, schema: &ProviderSchema) -> String {
    let mut page = Page::default();
    page.paragraph(&format!("# Reference: `{source}`"));
    page.paragraph("## Provider block");
    page.schema("provider", &Schema::describing(&schema.config()));
    for kind in KINDS {
        page.types(kind, &schema.type_names(kind), |name| {
            Some(Arc::new(Schema::describing(&schema.resource(kind, name)?.block)))
        });
    }
    let functions: Vec<_> = (schema.function_names().into_iter())
        .filter_map(|name| Some((schema.function(&name)?, name)))
        .collect();
    let name = source.rsplit('/').next().unwrap_or(source);
    page.functions(name, functions.iter().map(|(signature, name)| (&**name, &**signature)));
    terrane_net::printable(&page.finish())
}

#[derive(Default)]
struct Page {
    text: String,
    /// The heading under which each table, as written, is listed.
    listed: HashMap<String, String>,
}

impl Page {
    fn paragraph(&mut self, text: &str) {
        if !text.trim().is_empty() {
            self.text += text.trim();
            self.text += "\n\n";
        }
    }

    fn finish(self) -> String {
        self.text.trim_end().to_owned() + "\n"
    }

    fn types(
        &mut self,
        kind: ResourceKind,
        names: &[impl AsRef<str>],
        schema_of: impl Fn(&str) -> Option<Arc<Schema>>,
    ) {
        let (title, prefix) = match kind {
            ResourceKind::Data => ("## Data sources", "data."),
            ResourceKind::Ephemeral => ("## Ephemeral resources", "ephemeral."),
            _ => ("## Resources", ""),
        };
        let types: Vec<_> = (names.iter().map(AsRef::as_ref))
            .filter_map(|name| Some((format!("{prefix}{name}"), schema_of(name)?)))
            .collect();
        if !types.is_empty() {
            let links: Vec<_> =
                types.iter().map(|(name, _)| link(&format!("`{name}`"), name)).collect();
            self.paragraph(title);
            self.paragraph(&links.join(",\n"));
        }
        for (name, schema) in types {
            self.paragraph(&format!("### `{name}`"));
            self.schema(&name, &schema);
        }
    }

    fn functions<'a>(
        &mut self,
        provider: &str,
        all: impl Iterator<Item = (&'a str, &'a FunctionSignature)>,
    ) {
        for (position, (name, signature)) in all.enumerate() {
            if position == 0 {
                self.paragraph("## Functions");
            }
            self.function(&format!("provider::{provider}::{name}"), signature);
        }
    }

    fn schema(&mut self, name: &str, schema: &Schema) {
        schema.deprecation.iter().for_each(|it| self.paragraph(&format!("**Deprecated.** {it}")));
        self.paragraph(&schema.doc);
        if !schema.example.is_empty() {
            self.paragraph(&format!("```hcl\n{}\n```", schema.example.trim()));
        }
        let mut nested = Vec::new();
        let rows = self.rows(name, &schema.table, &mut nested);
        match self.listed.get(&rows).filter(|_| !schema.table.fields().is_empty()) {
            Some(other) => {
                self.paragraph(&format!("The same as {}.", link(&format!("`{other}`"), other)))
            }
            None => self.paragraph(&rows),
        }
        self.listed.entry(rows).or_insert_with(|| name.to_owned());
        if !schema.import_forms.is_empty() {
            self.paragraph(&format!("Import ID: `{}`.", schema.import_forms.join("` or `")));
        }
        nested.sort();
        for (heading, rows) in nested {
            self.paragraph(&format!("#### `{heading}`"));
            self.paragraph(&rows);
        }
    }

    /// The table as written. The tables within it that are not listed yet are added to `nested`.
    fn rows(&mut self, heading: &str, table: &Table, nested: &mut Vec<(String, String)>) -> String {
        if table.fields().is_empty() {
            return "It has no arguments.".to_owned();
        }
        let mut fields: Vec<_> = table.fields().iter().collect();
        fields
            .sort_by_key(|field| (field.presence != Presence::Required, !field.is_configurable()));
        let mut rows =
            String::from("| Name | Type | Use | Description |\n| --- | --- | --- | --- |\n");
        for field in fields {
            let kind = match field.table() {
                None => kind(field),
                Some(inner) => {
                    let own = format!("{heading}.{}", field.name);
                    let inner = self.rows(&own, inner, nested);
                    let listed = self.listed.entry(inner).or_insert_with_key(|inner| {
                        nested.push((own.clone(), inner.clone()));
                        own
                    });
                    link(&kind(field), listed)
                }
            };
            let advice =
                field.deprecation.iter().map(|advice| format!("**Deprecated.** {advice} "));
            let doc = advice.collect::<String>() + &field.doc;
            rows += &format!(
                "| `{}` | {kind} | {} | {} |\n",
                field.name,
                cell(&usage(field)),
                cell(&doc)
            );
        }
        rows
    }

    fn function(&mut self, name: &str, signature: &FunctionSignature) {
        let variadic = signature.variadic.iter().map(|it| (it, "…"));
        let all: Vec<_> = signature.parameters.iter().map(|it| (it, "")).chain(variadic).collect();
        let names: Vec<_> = all.iter().map(|(it, more)| format!("{}{more}", it.name)).collect();
        self.paragraph(&format!("### `{name}({})`", names.join(", ")));
        self.paragraph(&format!(
            "{} Returns: {}.",
            signature.description,
            type_name(&signature.returns)
        ));
        let line = |(it, _): &(&FunctionParameter, _)| {
            format!("- `{}` ({}): {}\n", it.name, type_name(&it.ty), it.description)
        };
        self.paragraph(&all.iter().map(line).collect::<String>());
    }
}

fn link(text: &str, heading: &str) -> String {
    format!("[{text}](#{})", heading.replace('.', ""))
}

fn cell(text: &str) -> String {
    text.trim().replace('|', "\\|").replace('\n', " ")
}

fn type_name(ty: &Type) -> String {
    if ty.is_dynamic() { "any".to_owned() } else { ty.friendly_name() }
}

fn kind(field: &Field) -> String {
    let Some(nested) = &field.nested else {
        return if field.is_whole { "integer".to_owned() } else { type_name(&field.ty) };
    };
    let noun = if field.is_block() { "block" } else { "object" };
    match nested.nesting {
        Nesting::Single | Nesting::Group => noun.to_owned(),
        _ if field.is_block() && field.max_items == 1 => noun.to_owned(),
        Nesting::List => format!("list of {noun}s"),
        Nesting::Set => format!("set of {noun}s"),
        Nesting::Map => format!("map of {noun}s"),
    }
}

fn usage(field: &Field) -> String {
    let presence = match (field.presence, &field.default) {
        (_, Some(default)) => format!("default `{}`", plain_json(default)),
        (Presence::Required, _) => "required".into(),
        (Presence::Optional, _) => "optional".into(),
        (Presence::OptionalComputed, _) => "optional, computed".into(),
        (Presence::Computed, _) => "computed".into(),
    };
    let replaces = field.replaces && field.is_configurable();
    let notes = [
        (replaces && field.replaces_if.is_none(), "a change replaces"),
        (replaces && field.replaces_if.is_some(), "a change may replace"),
        (field.is_sensitive, "sensitive"),
        (field.is_write_only, "write-only"),
    ];
    let notes = notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note.to_owned());
    let variables = field.environment.iter().map(|name| format!("or `{name}`"));
    [presence].into_iter().chain(variables).chain(notes).collect::<Vec<_>>().join(", ")
}
