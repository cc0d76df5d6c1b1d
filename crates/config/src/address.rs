//! Addresses whose instance keys are expressions, such as `module.m[each.key].a_b.c`.

use terrane_addr::{ResourceInstance, Target};
use terrane_diag::{Diagnostics, Reported, Span};
use terrane_expr::{Scope, evaluate};
use terrane_syntax::{Accessor, Expr, ExprKind, StepKey, Traversal, TraversalStep};
use terrane_value::Data;

use crate::without_errors;

#[derive(Clone, Debug)]
pub struct AddressExpr {
    /// With a stand-in for each computed key.
    outline: Traversal,
    /// Each computed key, with its position among the steps.
    keys: Vec<(usize, Expr)>,
}

impl AddressExpr {
    /// `None` unless the expression is a name followed only by attributes and indexes.
    pub fn parse(expr: &Expr) -> Option<Self> {
        let expr = expr.as_native()?;
        let ExprKind::Access { source, accessors } = expr.kind() else {
            return Some(Self { outline: expr.as_traversal()?, keys: Vec::new() });
        };
        let Self { outline, mut keys } = Self::parse(source)?;
        let mut steps = outline.steps.to_vec();
        for accessor in accessors {
            steps.push(match accessor {
                Accessor::Step(step) => step.clone(),
                Accessor::Index { key, span } => {
                    keys.push((steps.len(), key.clone()));
                    TraversalStep { key: StepKey::Number("0".into()), span: *span }
                }
                Accessor::Splat { .. } => return None,
            });
        }
        Some(Self {
            outline: Traversal { steps: steps.into(), span: expr.span(), ..outline },
            keys,
        })
    }

    pub fn span(&self) -> Span {
        self.outline.span
    }

    /// The address with 0 in place of each computed key.
    pub fn outline(&self) -> &Traversal {
        &self.outline
    }

    /// The keys that must be evaluated. Only they refer to anything.
    pub fn keys(&self) -> impl Iterator<Item = &Expr> {
        self.keys.iter().map(|(_, key)| key)
    }

    /// The address with its keys filled in.
    pub fn evaluate(
        &self,
        scope: &dyn Scope,
        diags: &mut Diagnostics,
    ) -> Result<Traversal, Reported> {
        let mut traversal = self.outline.clone();
        for (position, key) in &self.keys {
            traversal.steps[*position].key = evaluate_key(key, scope, diags)?;
        }
        Ok(traversal)
    }

    pub fn resource_instance(
        &self,
        scope: &dyn Scope,
        diags: &mut Diagnostics,
    ) -> Result<ResourceInstance, Reported> {
        instance_at(&self.evaluate(scope, diags)?, diags)
    }
}

pub(crate) fn instance_at(
    traversal: &Traversal,
    diags: &mut Diagnostics,
) -> Result<ResourceInstance, Reported> {
    let instance = Target::from_traversal(traversal).and_then(ResourceInstance::try_from);
    instance.map_err(|error| diags.error(traversal.span, "Invalid address", error.to_string()))
}

fn evaluate_key(
    key: &Expr,
    scope: &dyn Scope,
    diags: &mut Diagnostics,
) -> Result<StepKey, Reported> {
    let value = without_errors(diags, |diags| evaluate(key, scope, diags))?;
    let detail = match value.data() {
        _ if !value.marks().is_empty() => {
            "An address is shown and stored, so its key cannot be sensitive or ephemeral."
        }
        Data::String(text) => return Ok(StepKey::String(text.clone())),
        Data::Number(number) => return Ok(StepKey::Number(number.to_string().into())),
        Data::Unknown(_) => "This key is not known until apply, but the address is needed to plan.",
        _ => "The key of an instance must be a string or a number.",
    };
    Err(diags.error(key.span(), "Invalid instance key", detail))
}
