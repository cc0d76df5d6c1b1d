//! Evaluates expressions in the root module, after a run has filled its cells.

use terrane_diag::{Diagnostics, Reported};
use terrane_expr::Phase;
use terrane_state::State;
use terrane_syntax::Expr;
use terrane_value::Value;

use crate::blueprint::Kind;
use crate::run::Run;
use crate::{Engine, Inputs};

pub struct Console<'a> {
    run: Run<'a>,
}

impl<'a> Console<'a> {
    pub(crate) fn new(run: Run<'a>) -> Console<'a> {
        Console { run }
    }

    pub(crate) async fn of_state(
        engine: &'a Engine<'a>,
        state: &State,
        inputs: &Inputs,
        diags: &mut Diagnostics,
    ) -> Result<Console<'a>, Reported> {
        diags.extend(engine.blueprint.faults.iter().cloned());
        engine.blueprint.faults.check()?;
        let phase = Phase::Apply { plan_timestamp: jiff::Timestamp::now() };
        let run = Run::new(engine, phase, inputs.clone()).tolerating_unknowns();
        for vertex in engine.blueprint.graph.order() {
            for frame in run.frames.of(engine.blueprint.graph[vertex].module) {
                // A failed item stays unknown, so that the rest can still be explored.
                let _ = match &engine.blueprint.graph[vertex].kind {
                    Kind::Resource(node) => run.load_resource(&frame, vertex, node, state),
                    Kind::Provider(_) | Kind::Check(_) | Kind::Import(_) => Ok(()),
                    _ => run.evaluate_item(&frame, vertex),
                };
            }
        }
        diags.extend(run.take_diagnostics());
        Ok(Console { run })
    }

    pub fn evaluate(&self, expr: &Expr, diags: &mut Diagnostics) -> Value {
        let errors = diags.error_count();
        self.run.blueprint().check_root_references(expr, diags);
        if diags.error_count() > errors {
            return Value::dynamic();
        }
        terrane_expr::evaluate(expr, &self.run.scope(&self.run.frames.root()), diags)
    }

    /// What a reference can start with, such as `var.region`, for completion.
    pub fn names(&self) -> Vec<String> {
        self.run.blueprint().root_names()
    }
}
