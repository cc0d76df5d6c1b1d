//! What providers and the language offer: `providers schema` and `metadata functions`.

use std::collections::BTreeMap;

use serde::Serialize;
use terrane_config::Schemas;
use terrane_provider::{self as provider, FunctionSignature, Nesting, ResourceKind};
use terrane_syntax::Dialect;
use terrane_value::{Str, Type};

use super::{compact, is_default};

const FORMAT_VERSION: &str = "1.0";

pub fn provider_schemas(schemas: &Schemas, dialect: Dialect) -> String {
    #[derive(Serialize)]
    struct Document {
        format_version: &'static str,
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        provider_schemas: BTreeMap<String, Provider>,
    }
    let all =
        schemas.0.iter().map(|(addr, it)| (addr.to_string(), Describer(dialect).provider(it)));
    compact(&Document { format_version: FORMAT_VERSION, provider_schemas: all.collect() })
}

pub fn function_signatures(functions: &BTreeMap<String, FunctionSignature>) -> String {
    #[derive(Serialize)]
    struct Document<'a> {
        format_version: &'static str,
        function_signatures: BTreeMap<&'a str, Function>,
    }
    // Here both peers leave out what is empty.
    let describer = Describer(Dialect::Terraform);
    let all = functions.iter().map(|(name, it)| (name.as_str(), describer.function(it)));
    compact(&Document { format_version: FORMAT_VERSION, function_signatures: all.collect() })
}

#[derive(Serialize)]
struct Provider {
    provider: Schema,
    #[serde(flatten)]
    types: BTreeMap<&'static str, BTreeMap<Str, Schema>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    functions: BTreeMap<Str, Function>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    resource_identity_schemas: BTreeMap<Str, Identity>,
}

#[derive(Serialize)]
struct Schema {
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<u64>,
    block: Block,
}

#[derive(Serialize)]
struct Block {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    attributes: BTreeMap<Str, Attribute>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    block_types: BTreeMap<Str, NestedBlock>,
    #[serde(flatten)]
    notes: Notes,
}

#[derive(Serialize)]
struct Notes {
    #[serde(skip_serializing_if = "is_default")]
    description: Str,
    description_kind: &'static str,
    #[serde(skip_serializing_if = "is_default")]
    deprecated: bool,
    #[serde(skip_serializing_if = "is_default")]
    deprecation_message: Str,
}

#[derive(Serialize)]
struct NestedBlock {
    nesting_mode: &'static str,
    block: Block,
    #[serde(skip_serializing_if = "is_default")]
    min_items: usize,
    #[serde(skip_serializing_if = "is_default")]
    max_items: usize,
}

#[derive(Serialize)]
struct Attribute {
    #[serde(flatten)]
    content: Content,
    #[serde(flatten)]
    notes: Notes,
    #[serde(skip_serializing_if = "is_default")]
    required: bool,
    #[serde(skip_serializing_if = "is_default")]
    optional: bool,
    #[serde(skip_serializing_if = "is_default")]
    computed: bool,
    #[serde(skip_serializing_if = "is_default")]
    sensitive: bool,
    #[serde(skip_serializing_if = "is_default")]
    write_only: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Content {
    Type(Type),
    NestedType {
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        attributes: BTreeMap<Str, Attribute>,
        nesting_mode: &'static str,
    },
}

#[derive(Serialize)]
struct Identity {
    version: u64,
    attributes: BTreeMap<Str, IdentityAttribute>,
}

#[derive(Serialize)]
struct IdentityAttribute {
    #[serde(rename = "type")]
    ty: Type,
    #[serde(skip_serializing_if = "is_default")]
    description: Str,
    #[serde(skip_serializing_if = "is_default")]
    required_for_import: bool,
    #[serde(skip_serializing_if = "is_default")]
    optional_for_import: bool,
}

#[derive(Serialize)]
struct Function {
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<Str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<Str>,
    #[serde(skip_serializing_if = "is_default")]
    deprecation_message: Str,
    return_type: Type,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    parameters: Vec<Parameter>,
    #[serde(skip_serializing_if = "Option::is_none")]
    variadic_parameter: Option<Parameter>,
}

#[derive(Serialize)]
struct Parameter {
    name: Str,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<Str>,
    #[serde(skip_serializing_if = "is_default")]
    is_nullable: bool,
    #[serde(rename = "type")]
    ty: Type,
}

/// OpenTofu has no actions, lists, identities or deprecation messages, and writes empty prose.
#[derive(Clone, Copy)]
struct Describer(Dialect);

impl Describer {
    fn is_terraform(self) -> bool {
        self.0 == Dialect::Terraform
    }

    fn provider(self, schema: &provider::ProviderSchema) -> Provider {
        let of_kind = |kind| {
            let names = schema.type_names(kind).into_iter();
            names.filter_map(move |name| Some((schema.resource(kind, &name)?, name)))
        };
        let kinds = [
            ("resource_schemas", ResourceKind::Managed, true),
            ("data_source_schemas", ResourceKind::Data, true),
            ("ephemeral_resource_schemas", ResourceKind::Ephemeral, true),
            ("list_resource_schemas", ResourceKind::List, self.is_terraform()),
            ("action_schemas", ResourceKind::Action, self.is_terraform()),
        ];
        let mut types = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (key, kind, _) in kinds.into_iter().filter(|(.., is_listed)| *is_listed) {
            for (resource, name) in of_kind(kind) {
                let version = (kind != ResourceKind::Action).then_some(resource.version);
                let block = self.block(&resource.block);
                types.entry(key).or_default().insert(name, Schema { version, block });
            }
        }
        let functions = schema.function_names().into_iter();
        let managed = of_kind(ResourceKind::Managed).filter(|_| self.is_terraform());
        Provider {
            provider: Schema { version: Some(0), block: self.block(&schema.config()) },
            types,
            functions: functions
                .filter_map(|name| Some((name.clone(), self.function(&*schema.function(&name)?))))
                .collect(),
            resource_identity_schemas: managed
                .filter_map(|(it, name)| Some((name, identity(it.identity.as_ref()?))))
                .collect(),
        }
    }

    fn block(self, block: &provider::Block) -> Block {
        let nested = |it: &provider::NestedBlock| NestedBlock {
            nesting_mode: nesting_mode(it.nesting),
            block: self.block(&it.block),
            min_items: it.min_items,
            max_items: it.max_items,
        };
        Block {
            attributes: self.attributes(block),
            block_types: block.blocks.iter().map(|(name, it)| (name.clone(), nested(it))).collect(),
            notes: self.notes(
                (&block.description, block.markdown),
                (block.deprecated, &block.deprecation_message),
            ),
        }
    }

    fn attributes(self, block: &provider::Block) -> BTreeMap<Str, Attribute> {
        let attribute = |it: &provider::Attribute| Attribute {
            content: match &it.nested {
                None => Content::Type(it.constraint.clone()),
                Some(nested) => Content::NestedType {
                    attributes: self.attributes(&nested.block),
                    nesting_mode: nesting_mode(nested.nesting),
                },
            },
            notes: self
                .notes((&it.description, it.markdown), (it.deprecated, &it.deprecation_message)),
            required: it.required,
            optional: it.optional,
            computed: it.computed,
            sensitive: it.sensitive,
            write_only: it.write_only,
        };
        block.attributes.iter().map(|(name, it)| (name.clone(), attribute(it))).collect()
    }

    fn notes(self, (text, markdown): (&Str, bool), (deprecated, advice): (bool, &Str)) -> Notes {
        Notes {
            description: text.clone(),
            description_kind: if markdown { "markdown" } else { "plain" },
            deprecated,
            deprecation_message: self.advice(advice),
        }
    }

    fn advice(self, deprecation_message: &Str) -> Str {
        if self.is_terraform() { deprecation_message.clone() } else { Str::new() }
    }

    fn function(self, function: &FunctionSignature) -> Function {
        let prose = |text: &Str| (!text.is_empty() || !self.is_terraform()).then(|| text.clone());
        let parameter = |it: &provider::FunctionParameter| Parameter {
            name: it.name.clone(),
            description: prose(&it.description),
            is_nullable: it.allow_null,
            ty: it.ty.clone(),
        };
        Function {
            description: prose(&function.description),
            summary: prose(&function.summary),
            deprecation_message: self.advice(&function.deprecation_message),
            return_type: function.returns.clone(),
            parameters: function.parameters.iter().map(parameter).collect(),
            variadic_parameter: function.variadic.as_ref().map(parameter),
        }
    }
}

fn identity(schema: &provider::IdentitySchema) -> Identity {
    let attribute = |it: &provider::Attribute| IdentityAttribute {
        ty: it.ty.clone(),
        description: it.description.clone(),
        required_for_import: it.required,
        optional_for_import: it.optional,
    };
    let attributes = schema.block.attributes.iter().map(|(name, it)| (name.clone(), attribute(it)));
    Identity { version: schema.version, attributes: attributes.collect() }
}

fn nesting_mode(nesting: Nesting) -> &'static str {
    match nesting {
        Nesting::Single => "single",
        Nesting::Group => "group",
        Nesting::List => "list",
        Nesting::Set => "set",
        Nesting::Map => "map",
    }
}
