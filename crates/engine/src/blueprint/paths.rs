//! Checks a written path, such as `.rule[0].port`, against a schema.

use terrane_config::IgnoreChanges;
use terrane_diag::{Diagnostic, Diagnostics, did_you_mean};
use terrane_provider::{Attribute, Block, Nesting};
use terrane_syntax::{StepKey, TraversalStep};
use terrane_value::{Path, Step, Str, Type};

/// What a path that fits its schema leads through.
#[derive(Default)]
pub struct Trail<'s> {
    /// The last attribute that the schema describes.
    pub attribute: Option<&'s Attribute>,
    pub deprecated: Option<&'s Str>,
    /// A map's key that is written as an attribute.
    pub dotted_key: Option<Str>,
}

pub struct Misfit {
    pub summary: &'static str,
    pub detail: String,
}

pub fn path_of(steps: &[TraversalStep]) -> Path {
    let step = |step: &TraversalStep| match &step.key {
        StepKey::Attribute(name) => Step::Attribute(name.clone()),
        StepKey::String(key) => Step::Key(key.clone()),
        StepKey::Number(text) => text.parse().map_or_else(|_| Step::Key(text.clone()), Step::Index),
    };
    Path(steps.iter().map(step).collect())
}

pub fn follow<'s>(mut block: &'s Block, mut steps: &[Step]) -> Result<Trail<'s>, Misfit> {
    let mut trail = Trail::default();
    while let Some((step, rest)) = steps.split_first() {
        let Step::Attribute(name) = step else {
            let detail = "Only a name can follow here: write .name instead of an index.".into();
            return Err(Misfit { summary: "Invalid index", detail });
        };
        if let Some((name, attribute)) = block.attributes.get_key_value(name) {
            trail.deprecated = trail.deprecated.or(attribute.deprecated.then_some(name));
            trail.attribute = Some(attribute);
            trail.dotted_key = follow_type(&attribute.ty, rest)?;
            break;
        }
        let Some((name, nested)) = block.blocks.get_key_value(name) else {
            let hint = did_you_mean(name, block.attributes.keys().chain(block.blocks.keys()));
            let detail = format!("This object has no argument, block or attribute {name:?}.{hint}");
            return Err(Misfit { summary: "Unsupported attribute", detail });
        };
        trail.deprecated = trail.deprecated.or(nested.block.deprecated.then_some(name));
        block = &nested.block;
        steps = match (nested.nesting, rest) {
            (Nesting::Single | Nesting::Group, _) | (_, []) => rest,
            (Nesting::List, [Step::Attribute(_), ..]) => {
                let detail = format!("{name:?} is a list of blocks. Choose one, as in {name}[0].");
                return Err(Misfit { summary: "Missing index", detail });
            }
            (Nesting::Set, _) => return Err(indexed_set()),
            (Nesting::List | Nesting::Map, [_, rest @ ..]) => rest,
        };
    }
    Ok(trail)
}

fn follow_type(mut ty: &Type, steps: &[Step]) -> Result<Option<Str>, Misfit> {
    let mut dotted_key = None;
    for step in steps {
        ty = match (ty, step) {
            (Type::Dynamic | Type::Tuple(_), _) => break,
            (Type::Object(object), Step::Attribute(name) | Step::Key(name)) => {
                object.get(name).ok_or_else(|| {
                    let hint = did_you_mean(name, object.iter().map(|(name, _)| name));
                    let detail = format!("This object has no attribute {name:?}.{hint}");
                    Misfit { summary: "Unsupported attribute", detail }
                })?
            }
            (Type::Map(element), Step::Attribute(name)) => {
                dotted_key = Some(name.clone());
                element
            }
            (Type::Map(element), _) | (Type::List(element), Step::Index(_) | Step::Key(_)) => {
                element
            }
            (Type::Set(_), _) => return Err(indexed_set()),
            _ => {
                let detail =
                    format!("A {} has no {}.", ty.friendly_name(), Path(vec![step.clone()]));
                return Err(Misfit { summary: "Invalid index", detail });
            }
        };
    }
    Ok(dotted_key)
}

fn indexed_set() -> Misfit {
    let detail = "The elements of a set have no index or key. Use a for expression, or one().";
    Misfit { summary: "Cannot index a set", detail: detail.into() }
}

pub fn check_ignored(ignore: &IgnoreChanges, block: &Block, diags: &mut Diagnostics) {
    let IgnoreChanges::Paths(paths) = ignore else { return };
    for ignored in paths {
        let diagnostic = match follow(block, &ignored.path.0) {
            Err(misfit) => Diagnostic::error(misfit.summary, misfit.detail),
            Ok(Trail { dotted_key: Some(key), .. }) => Diagnostic::warning(
                "This ignore_changes element has no effect",
                format!("A key of a map is ignored only when it is written as [{key:?}]."),
            ),
            Ok(Trail { attribute: Some(found), .. }) if found.computed && !found.optional => {
                Diagnostic::warning(
                    "Redundant ignore_changes element",
                    "ignore_changes sets aside what the configuration says, but only the provider \
                     decides this attribute. Remove it from the list.",
                )
            }
            Ok(_) => continue,
        };
        diags.push(diagnostic.at(ignored.span));
    }
}
