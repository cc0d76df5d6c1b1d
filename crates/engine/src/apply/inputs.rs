//! The variables of an apply: those of the plan, and ephemeral ones given again.

use terrane_config::inputs::{Input, Origin};
use terrane_diag::{Diagnostic, Diagnostics, Reported, without_errors};
use terrane_plan::Plan;
use terrane_value::Value;

use crate::{Engine, Inputs};

pub fn of_plan(plan: &Plan) -> Inputs {
    let saved = |value: &Value| Input { value: value.clone(), origin: Origin::Plan, span: None };
    plan.variables.iter().map(|(name, value)| (name.clone(), saved(value))).collect()
}

pub fn for_apply(
    engine: &Engine,
    plan: &Plan,
    given: &Inputs,
    diags: &mut Diagnostics,
) -> Result<Inputs, Reported> {
    let mut inputs = of_plan(plan);
    without_errors(diags, |diags| {
        diags.extend(engine.blueprint.faults.iter().filter(|fault| fault.is_error()).cloned());
        if plan.errored {
            diags.push(Diagnostic::error(
                "Cannot apply incomplete plan",
                "Planning failed part of the way. Fix its errors and plan again.",
            ));
        }
        for (name, variable) in &engine.project.config.root().variables {
            match given.get(name) {
                Some(input) if variable.ephemeral => _ = inputs.insert(name.clone(), input.clone()),
                None if plan.ephemeral_variables.contains(name) => {
                    let detail = format!(
                        "The ephemeral variable {name:?} was set for the plan, which does not keep it. Set it again."
                    );
                    diags.error(variable.span, "No value for required variable", detail);
                }
                // A plan keeps no marks, and only a test gives values that have them.
                Some(input) if !input.value.deep_marks().is_empty() => {
                    inputs.insert(name.clone(), input.clone());
                }
                Some(input) => {
                    let typed = |value| variable.constraint.apply(value).ok();
                    let planned =
                        plan.variables.get(name).or(variable.default.as_ref()).and_then(typed);
                    if !planned
                        .zip(typed(&input.value))
                        .is_some_and(|(planned, given)| planned.same(&given))
                    {
                        let detail = format!(
                            "The plan was made with another value of {name:?}. Leave the variable out, or make a new plan."
                        );
                        diags.push(
                            Diagnostic::error(
                                "Can't change variable when applying a saved plan",
                                detail,
                            )
                            .at(input.span),
                        );
                    }
                }
                None => {}
            }
        }
    })?;
    Ok(inputs)
}
