//! Matches a body with a schema, once for all the instances of its block.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use terrane_diag::{Diagnostics, Reported, Span};
use terrane_expr::is_impure;
use terrane_provider::{Attribute, Block as Schema, Nesting};
use terrane_syntax::{Block, Expr, Free, ItemKind, Shape};
use terrane_value::{Str, Type};

use super::arguments::{block_type_at, is_dynamic};
use super::{Arguments, Blocks, BoundBlock, BoundBody, Dynamic, Item, ItemContent, Variance};
use crate::content::{Content, Layout, Vocabulary, report_missing, report_unexpected};
use crate::without_errors;

const DYNAMIC: Layout = Layout { attributes: &["for_each", "iterator"], blocks: &[("content", 0)] };
const LABELLED_DYNAMIC: Layout =
    Layout { attributes: &["for_each", "iterator", "labels"], ..DYNAMIC };

struct SchemaShape<'a>(&'a Schema);

impl Shape for SchemaShape<'_> {
    fn item(&self, name: &str) -> Option<ItemKind> {
        if let Some(attribute) = self.0.attributes.get(name) {
            let may_be_blocks = element_object(&attribute.ty).is_some();
            return Some(if may_be_blocks { ItemKind::Either } else { ItemKind::Attribute });
        }
        match self.0.blocks.get(name) {
            Some(nested) => {
                Some(ItemKind::Block { labels: (nested.nesting == Nesting::Map).into() })
            }
            None => (name == "dynamic").then_some(ItemKind::Block { labels: 1 }),
        }
    }
}

impl Vocabulary for SchemaShape<'_> {
    fn names(&self) -> Vec<&str> {
        self.0.attributes.keys().chain(self.0.blocks.keys()).map(Str::as_str).collect()
    }
}

pub(super) struct Binder<'a> {
    root: &'a Schema,
    /// Found only when needed, because it takes a walk over the whole schema.
    is_legacy: OnceCell<bool>,
}

impl<'a> Binder<'a> {
    pub fn new(root: &'a Schema) -> Self {
        Self { root, is_legacy: OnceCell::new() }
    }

    pub fn bind(
        &self,
        arguments: &Arguments,
        schema: &Arc<Schema>,
        diags: &mut Diagnostics,
    ) -> BoundBody {
        let Content { attributes, blocks, span } = arguments.content(&SchemaShape(schema), diags);
        let mut set: BTreeMap<_, _> = attributes
            .into_iter()
            .map(|it| (it.name.clone(), ItemContent::Attribute(it)))
            .collect();
        for block in &blocks {
            let (name, name_span) = block_type_at(block);
            if !set.contains_key(name) {
                set.extend(
                    self.no_blocks(schema, name).map(|it| (name.clone(), ItemContent::Blocks(it))),
                );
            }
            match set.get_mut(name) {
                Some(ItemContent::Blocks(group)) => {
                    let bound = self.bind_block(block, group, diags);
                    group.blocks.extend(bound);
                }
                _ => drop(report_unexpected(name, name_span, true, &SchemaShape(schema), diags)),
            }
        }
        self.check_presence(schema, &set, span, diags);

        let blank = schema.empty_value();
        let names = blank.as_fields().map(|fields| fields.keys()).unwrap_or_default();
        let items = set.into_iter().filter_map(|(name, content)| {
            Some(Item {
                slot: names.binary_search(&name).ok()?,
                ty: match schema.attributes.get(&name) {
                    Some(attribute) => attribute.constraint.clone(),
                    None => schema.ty().attribute(&name)?.clone(),
                },
                variance: variance(&content),
                constant: OnceLock::new(),
                name,
                content,
            })
        });
        BoundBody { schema: schema.clone(), items: items.collect(), blank, span }
    }

    fn is_legacy(&self) -> bool {
        *self.is_legacy.get_or_init(|| has_only_legacy_types(self.root))
    }

    /// An empty group for the blocks of a type, if the schema allows that type.
    fn no_blocks(&self, schema: &Schema, name: &str) -> Option<Blocks> {
        let group = |nesting, schema, min_items, max_items, for_attribute| {
            Some(Blocks {
                nesting,
                schema,
                min_items,
                max_items,
                for_attribute,
                blocks: Vec::new(),
            })
        };
        if let Some(it) = schema.blocks.get(name) {
            return group(it.nesting, it.block.clone(), it.min_items, it.max_items, false);
        }
        let object = element_object(&schema.attributes.get(name)?.ty)?;
        if !self.is_legacy() {
            return None;
        }
        let attributes =
            object.iter().map(|(name, ty)| (name.clone(), Attribute::optional(ty.clone())));
        let element = Schema::new(attributes, []);
        group(Nesting::List, Arc::new(element), 0, 0, true)
    }

    fn bind_block(
        &self,
        block: &Block,
        group: &Blocks,
        diags: &mut Diagnostics,
    ) -> Result<BoundBlock, Reported> {
        let own_binder = Binder::new(&group.schema);
        let binder = if group.for_attribute { &own_binder } else { self };
        let span = block.header;
        if !is_dynamic(block) {
            let label = block.labels.first().map(|label| label.text.clone());
            let body = binder.bind(&Arguments::of(block), &group.schema, diags);
            return Ok(BoundBlock { label, dynamic: None, body, span });
        }
        let is_labelled = group.nesting == Nesting::Map;
        let layout = if is_labelled { &LABELLED_DYNAMIC } else { &DYNAMIC };
        let parts = without_errors(diags, |diags| Content::all(&block.body, layout, diags))?;
        let for_each = parts.require("for_each", diags)?.expr.clone();
        let iterator = match parts.get("iterator") {
            Some(attribute) => iterator_name(&attribute.expr, diags)?,
            None => block_type_at(block).0.clone(),
        };
        let label = is_labelled.then(|| dynamic_label(&parts, diags)).transpose()?;
        let content = parts.single("content", diags).ok_or_else(|| {
            let detail = "A dynamic block needs a content block: the body of each block it makes.";
            diags.error(parts.span, "Missing dynamic content block", detail)
        })?;
        let mut faults = Diagnostics::default();
        let body = binder.bind(&Arguments::of(content), &group.schema, &mut faults);
        let marks_whole_blocks = group.is_collection() && !self.is_legacy();
        let dynamic = Dynamic { for_each, iterator, label, faults, marks_whole_blocks };
        Ok(BoundBlock { label: None, dynamic: Some(dynamic), body, span })
    }

    /// Required arguments, and the number of blocks of each type that has no dynamic ones.
    fn check_presence(
        &self,
        schema: &Schema,
        set: &BTreeMap<Str, ItemContent>,
        span: Span,
        diags: &mut Diagnostics,
    ) {
        for (name, attribute) in &schema.attributes {
            if attribute.required && !set.contains_key(name) {
                report_missing(name, span, diags);
            }
        }
        for (name, nested) in &schema.blocks {
            match set.get(name) {
                Some(ItemContent::Blocks(group)) if group.is_static() => {
                    let blocks: Vec<_> =
                        group.blocks.iter().map(|it| (it, it.label.as_ref())).collect();
                    group.check_count(name, &blocks, span, diags);
                }
                None if nested.min_items > 0 => {
                    self.no_blocks(schema, name)
                        .inspect(|it| it.check_count(name, &[], span, diags));
                }
                _ => {}
            }
        }
    }
}

fn iterator_name(expr: &Expr, diags: &mut Diagnostics) -> Result<Str, Reported> {
    let name = expr.as_traversal().filter(|it| it.steps.is_empty()).map(|it| it.root);
    name.ok_or_else(|| {
        let detail = "The iterator is one name without quotes, as in `iterator = rule`.";
        diags.error(expr.span(), "Invalid dynamic iterator name", detail)
    })
}

fn dynamic_label(parts: &Content, diags: &mut Diagnostics) -> Result<Expr, Reported> {
    let labels = &parts.require("labels", diags)?.expr;
    match labels.as_list().as_deref() {
        Some([label]) => Ok(label.clone()),
        _ => {
            let detail = "Blocks of this type have one label, so write a list of one expression.";
            Err(diags.error(labels.span(), "Invalid dynamic block labels", detail))
        }
    }
}

/// The element type of a list or set of objects.
fn element_object(ty: &Type) -> Option<&terrane_value::ObjectType> {
    match ty {
        Type::List(element) | Type::Set(element) => match &**element {
            Type::Object(object) => Some(object),
            _ => None,
        },
        _ => None,
    }
}

/// Whether the first plugin SDK could have made this schema. Only its providers get attributes
/// written as blocks.
fn has_only_legacy_types(schema: &Schema) -> bool {
    let is_legacy = |attribute: &Attribute| match &attribute.ty {
        _ if attribute.nested.is_some() => false,
        Type::Tuple(_) | Type::Object(_) => false,
        Type::Map(element) if matches!(**element, Type::Object(_)) => false,
        ty => ty.element().and_then(Type::element).is_none_or(Type::is_primitive),
    };
    schema.attributes.values().all(is_legacy)
        && schema.blocks.values().all(|it| has_only_legacy_types(&it.block))
}

fn variance(content: &ItemContent) -> Variance {
    let mut widest = Variance::Constant;
    content.visit_free(&mut |free| {
        let varies = match free {
            Free::Traversal(traversal) => {
                matches!(traversal.root.as_str(), "count" | "each" | "self")
            }
            // A template may call an impure function.
            Free::Call { name, .. } => is_impure(name) || name.contains("template"),
        };
        widest = widest.max(if varies { Variance::PerInstance } else { Variance::PerModule });
    });
    widest
}
