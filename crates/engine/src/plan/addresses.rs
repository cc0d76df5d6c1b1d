//! Addresses whose keys are expressions, as in `module.a[each.key].null_resource.b[count.index]`.

use terrane_diag::{Diagnostics, Reported};
use terrane_expr::{Scope, evaluate};
use terrane_syntax::{Accessor, Expr, ExprKind, StepKey, Traversal, TraversalStep};
use terrane_value::Data;

use crate::run::checked;

fn parts(address: &Expr) -> Option<(Traversal, Vec<Accessor>)> {
    match address.as_native()?.kind() {
        ExprKind::Access { source, accessors } => {
            Some((source.as_traversal()?, accessors.to_vec()))
        }
        ExprKind::Traversal(traversal) => Some((traversal.clone(), Vec::new())),
        _ => None,
    }
}

/// The only parts of an address that are evaluated.
pub fn key_expressions(address: &Expr) -> Vec<Expr> {
    let accessors = parts(address).into_iter().flat_map(|(_, accessors)| accessors);
    let keys = accessors.filter_map(|accessor| match accessor {
        Accessor::Index { key, .. } => Some(key),
        _ => None,
    });
    keys.collect()
}

/// The address with its keys evaluated.
pub fn resolve(
    address: &Expr,
    scope: &dyn Scope,
    diags: &mut Diagnostics,
) -> Result<Traversal, Reported> {
    let invalid =
        |diags: &mut Diagnostics, span, detail: &str| diags.error(span, "Invalid address", detail);
    let Some((start, accessors)) = parts(address) else {
        return Err(invalid(diags, address.span(), "This must be the address of a resource."));
    };
    let mut steps = start.steps.to_vec();
    for accessor in accessors {
        steps.push(match accessor {
            Accessor::Step(step) => step,
            Accessor::Splat { span, .. } => return Err(invalid(diags, span, "An address cannot have a splat.")),
            Accessor::Index { key, span } => {
                let value = checked(diags, |diags| evaluate(&key, scope, diags))?;
                let key = match value.data() {
                    Data::String(text) if value.marks().is_empty() => StepKey::String(text.clone()),
                    Data::Number(number) if value.marks().is_empty() => StepKey::Number(number.to_string().into()),
                    _ => {
                        let detail = "A key must be a string or a number that is known while planning, and not sensitive.";
                        return Err(invalid(diags, key.span(), detail));
                    }
                };
                TraversalStep { key, span }
            }
        });
    }
    Ok(Traversal { steps: steps.into(), span: address.span(), ..start })
}
