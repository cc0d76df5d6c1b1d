//! Turns a bound body into an object of its schema's type.

use std::collections::BTreeSet;
use std::sync::{LazyLock, OnceLock};

use terrane_diag::{Diagnostic, Diagnostics, Reported, Span};
use terrane_expr::{Bindings, Scope, evaluate, explain};
use terrane_provider::Nesting;
use terrane_syntax::Expr;
use terrane_value::{Marks, Str, Type, Value, convert, unify};

use super::{Blocks, BoundBlock, BoundBody, Dynamic, Item, ItemContent, Variance};
use crate::content::report_repeated;
use crate::without_errors;

/// How many blocks the dynamic blocks in one body may make. Nested ones multiply.
const MAX_GENERATED_BLOCKS: usize = 1_000_000;

/// Keeps the values that are the same for every instance of one block in one module instance.
#[derive(Debug)]
pub struct Memo(Box<[OnceLock<Value>]>);

impl BoundBody {
    /// Whatever could not be evaluated is unknown in the result.
    pub fn evaluate(&self, scope: &dyn Scope, diags: &mut Diagnostics) -> Value {
        Evaluation { generated: 0, diags }.body(self, Context::new(scope), &[])
    }

    pub fn memo(&self) -> Memo {
        Memo(self.items.iter().map(|_| OnceLock::new()).collect())
    }

    /// Like [`Self::evaluate`], for scopes that differ only in `count`, `each` and `self`: what
    /// uses none of them is evaluated once for each memo.
    pub fn evaluate_with(&self, memo: &Memo, scope: &dyn Scope, diags: &mut Diagnostics) -> Value {
        Evaluation { generated: 0, diags }.body(self, Context::new(scope), &memo.0)
    }
}

#[derive(Clone, Copy)]
struct Context<'a> {
    scope: &'a dyn Scope,
    /// Those of the collection that this very block was made from.
    marks: Marks,
    /// Inside a dynamic block whose collection is unknown, where every argument is unknown too.
    is_unknown: bool,
}

impl<'a> Context<'a> {
    fn new(scope: &'a dyn Scope) -> Self {
        Self { scope, marks: Marks::empty(), is_unknown: false }
    }
}

/// One nested block after expansion.
struct Element<'a> {
    block: &'a BoundBlock,
    label: Option<Str>,
    value: Value,
    /// It stands for any number of blocks.
    is_placeholder: bool,
}

struct Evaluation<'a> {
    generated: usize,
    diags: &'a mut Diagnostics,
}

impl Evaluation<'_> {
    fn body(&mut self, body: &BoundBody, context: Context, memo: &[OnceLock<Value>]) -> Value {
        let (Type::Object(ty), Some(blank), false) =
            (body.schema.ty(), body.blank.as_fields(), body.items.is_empty())
        else {
            return body.blank.clone();
        };
        let mut values = blank.values().to_vec();
        for (index, item) in body.items.iter().enumerate() {
            let cell = match item.variance {
                _ if context.is_unknown => None,
                Variance::Constant => Some(&item.constant),
                Variance::PerModule => memo.get(index),
                Variance::PerInstance => None,
            };
            let value = cell.and_then(OnceLock::get).cloned().unwrap_or_else(|| {
                let reported = self.diags.len();
                let value = self.item(item, &values[item.slot], body.span, context);
                if let Some(cell) = cell.filter(|_| self.diags.len() == reported) {
                    cell.get_or_init(|| value.clone());
                }
                value
            });
            values[item.slot] = match item.content {
                ItemContent::Attribute(_) if !context.marks.is_empty() => {
                    value.with_marks(context.marks)
                }
                _ => value,
            };
        }
        Value::object_like(ty, values)
    }

    fn item(&mut self, item: &Item, absent: &Value, parent: Span, context: Context) -> Value {
        let value = match &item.content {
            ItemContent::Attribute(_) if context.is_unknown => None,
            ItemContent::Attribute(attribute) => {
                let value = evaluate(&attribute.expr, context.scope, self.diags);
                convert(&value, &item.ty)
                    .map_err(|error| {
                        let detail = format!("The value does not fit {:?}: {error}.", item.name);
                        self.fail(
                            &attribute.expr,
                            context,
                            "Incorrect attribute value type",
                            detail,
                        )
                    })
                    .ok()
            }
            ItemContent::Blocks(group) => self.blocks(item, group, absent, parent, context),
        };
        value.unwrap_or_else(|| Value::unknown(item.ty.without_optional()))
    }

    fn fail(&mut self, expr: &Expr, context: Context, summary: &str, detail: String) -> Reported {
        let error = Diagnostic::error(summary, detail).at(expr.span());
        self.diags.fail(error.with_values(explain(expr, context.scope)))
    }

    /// `None` when it is not known how many blocks there are.
    fn blocks(
        &mut self,
        item: &Item,
        group: &Blocks,
        absent: &Value,
        parent: Span,
        outer: Context,
    ) -> Option<Value> {
        let context = Context { marks: Marks::empty(), ..outer };
        let mut elements = Vec::with_capacity(group.blocks.len());
        let mut failed = false;
        for block in &group.blocks {
            if let Some(dynamic) = &block.dynamic {
                failed |= self.expand(block, dynamic, context, &mut elements).is_err();
            } else {
                let value = self.body(&block.body, context, &[]);
                let is_placeholder = context.is_unknown;
                elements.push(Element { block, label: block.label.clone(), value, is_placeholder });
            }
        }
        if failed || (group.is_collection() && elements.iter().any(|it| it.is_placeholder)) {
            return None;
        }
        if !group.is_static() {
            let blocks: Vec<_> = elements.iter().map(|it| (it.block, it.label.as_ref())).collect();
            group.check_count(&item.name, &blocks, parent, self.diags);
        }
        if elements.is_empty() {
            return Some(absent.clone());
        }
        let first = elements[0].block.span;
        group.assemble(elements, &item.ty).or_else(|| {
            let detail =
                format!("Each argument must have the same type in all {:?} blocks.", item.name);
            self.diags.error(first, "Inconsistent argument types", detail);
            None
        })
    }

    fn expand<'b>(
        &mut self,
        block: &'b BoundBlock,
        dynamic: &Dynamic,
        context: Context,
        elements: &mut Vec<Element<'b>>,
    ) -> Result<(), Reported> {
        let collection = self.collection(&dynamic.for_each, context)?;
        let is_unknown = context.is_unknown || !collection.is_known();
        let marks = collection.marks();
        let entries: Vec<_> = match collection.is_known() {
            true => collection.entries().map(|(key, value)| iterator(key, value.clone())).collect(),
            false => vec![iterator(Value::dynamic(), Value::dynamic())],
        };
        if !entries.is_empty() {
            without_errors(self.diags, |diags| diags.extend(dynamic.faults.iter().cloned()))?;
        }
        self.count_generated(entries.len(), block.span)?;
        for entry in entries {
            let value = entry.with_marks(marks);
            let scope = Bindings { parent: context.scope, name: &dynamic.iterator, value };
            let context = Context { scope: &scope, marks, is_unknown };
            let label = dynamic.label.as_ref().filter(|_| !is_unknown);
            let label = label.map(|label| self.label(label, context)).transpose()?;
            let mut value = self.body(&block.body, context, &[]);
            if dynamic.marks_whole_blocks {
                value = value.with_marks(marks);
            }
            elements.push(Element { block, label, value, is_placeholder: is_unknown });
        }
        Ok(())
    }

    fn count_generated(&mut self, count: usize, span: Span) -> Result<(), Reported> {
        let was_within_limit = self.generated <= MAX_GENERATED_BLOCKS;
        self.generated += count;
        if self.generated <= MAX_GENERATED_BLOCKS {
            return Ok(());
        }
        if was_within_limit {
            let detail =
                format!("The dynamic blocks of one object may make {MAX_GENERATED_BLOCKS} blocks.");
            self.diags.error(span, "Too many dynamic blocks", detail);
        }
        Err(Reported)
    }

    fn collection(&mut self, for_each: &Expr, context: Context) -> Result<Value, Reported> {
        let value = without_errors(self.diags, |diags| evaluate(for_each, context.scope, diags))?;
        let found = match value.ty() {
            _ if value.is_null() => "null".into(),
            ty if ty.is_primitive() => format!("a {}", ty.friendly_name()),
            _ => return Ok(value),
        };
        let detail = format!(
            "A dynamic block repeats over a collection, but this is {found}. For no blocks, use []."
        );
        Err(self.fail(for_each, context, "Invalid dynamic for_each value", detail))
    }

    fn label(&mut self, expr: &Expr, context: Context) -> Result<Str, Reported> {
        let value = without_errors(self.diags, |diags| evaluate(expr, context.scope, diags))?;
        let text = convert(&value, &Type::String).ok().filter(|it| it.marks().is_empty());
        text.and_then(|text| text.as_str().cloned()).ok_or_else(|| {
            let detail = "A label must be a known string that is not sensitive or ephemeral.";
            self.fail(expr, context, "Invalid dynamic block label", detail.into())
        })
    }
}

fn iterator(key: Value, value: Value) -> Value {
    static TYPE: LazyLock<Type> =
        LazyLock::new(|| Type::object(["key", "value"].map(|name| (name.into(), Type::Dynamic))));
    let Type::Object(names) = &*TYPE else { unreachable!("built as an object type") };
    Value::object_like(names, vec![key, value])
}

impl Blocks {
    pub(super) fn is_static(&self) -> bool {
        self.blocks.iter().all(|block| block.dynamic.is_none())
    }

    /// Whether the schema has a collection of blocks here, not one block or an attribute.
    pub(super) fn is_collection(&self) -> bool {
        !self.for_attribute && !matches!(self.nesting, Nesting::Single | Nesting::Group)
    }

    pub(super) fn check_count(
        &self,
        name: &str,
        blocks: &[(&BoundBlock, Option<&Str>)],
        parent: Span,
        diags: &mut Diagnostics,
    ) {
        let (count, min, max) = (blocks.len(), self.min_items, self.max_items);
        match self.nesting {
            Nesting::Map => {
                let mut seen = BTreeSet::new();
                for (block, _) in blocks.iter().filter(|(_, label)| !seen.insert(label)) {
                    let detail = format!("Two {name:?} blocks have the same label.");
                    diags.error(block.span, format!("Duplicate {name} block"), detail);
                }
            }
            Nesting::Single | Nesting::Group if count > 1 => {
                report_repeated(name, blocks[1].0.span, diags);
            }
            _ if count < min => {
                let detail = format!(
                    "The number of {name:?} blocks must be at least {min}, but is {count}."
                );
                diags.error(parent, format!("Insufficient {name} blocks"), detail);
            }
            _ if max > 0 && count > max => {
                let detail =
                    format!("The number of {name:?} blocks must be at most {max}, but is {count}.");
                diags.error(blocks[max].0.body.span, format!("Too many {name} blocks"), detail);
            }
            _ => {}
        }
    }

    /// `None` if the elements must share a type and cannot.
    fn assemble(&self, elements: Vec<Element>, ty: &Type) -> Option<Value> {
        let element_type = self.schema.ty();
        let is_mixed = element_type.has_dynamic();
        if self.nesting == Nesting::Map {
            let entries = elements.into_iter().filter_map(|it| Some((it.label?, it.value)));
            return Some(if is_mixed {
                Value::object(entries)
            } else {
                Value::map(element_type.clone(), entries)
            });
        }
        let mut values: Vec<_> = elements.into_iter().map(|element| element.value).collect();
        match self.nesting {
            Nesting::Single | Nesting::Group => return Some(values.swap_remove(0)),
            Nesting::List if is_mixed && !self.for_attribute => return Some(Value::tuple(values)),
            _ if is_mixed => {
                let common = unify(&values.iter().map(Value::ty).collect::<Vec<_>>())?;
                values =
                    values.iter().map(|it| convert(it, &common).ok()).collect::<Option<_>>()?;
            }
            _ => {}
        }
        Some(match ty {
            Type::Set(_) => Value::set(element_type.clone(), values),
            _ => Value::list(element_type.clone(), values),
        })
    }
}
