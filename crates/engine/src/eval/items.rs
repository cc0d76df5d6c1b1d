//! Variables, locals, outputs, module calls and checks.

use std::rc::Rc;

use terrane_config::{ModuleCall, ModuleId, Output, Repetition, Variable};
use terrane_diag::{Diagnostic, Diagnostics, Reported, Span};
use terrane_expr::evaluate;
use terrane_plan::Vertex;
use terrane_provider::Secrets;
use terrane_state::State;
use terrane_syntax::Dialect;
use terrane_value::{Marks, Type, Value, convert};

use super::expansion::INSTANCE_LIMIT;
use super::{Expansion, Frame, Gravity, Rules, Shape};
use crate::blueprint::{Kind, ResourceNode};
use crate::object::stored_value;
use crate::run::Run;

impl Run<'_> {
    /// Fills the cell of an item that needs no provider.
    pub fn evaluate_item(&self, frame: &Rc<Frame>, vertex: Vertex) -> Result<(), Reported> {
        let node = &self.blueprint().graph[vertex];
        let scope = self.scope(frame);
        let value = self.attempt(|diags| match &node.kind {
            Kind::Variable(variable) => self.variable(frame, vertex, variable, diags).map(Some),
            Kind::Local(local) => Ok(Some(evaluate(&local.expr, &scope, diags))),
            Kind::Output(output) => self.output(frame, vertex, output, diags).map(Some),
            Kind::Call(call, child) => self.expand_call(frame, call, *child, diags).map(|()| None),
            Kind::CallResult(child) => Ok(self.call_value(frame, *child)),
            Kind::Check(check) => {
                let rules = Rules::new(vertex, "Check block assertion failed", &check.asserts);
                rules.with_gravity(Gravity::Assertion).check(&scope, diags).map(|()| None)
            }
            Kind::Resource(_)
            | Kind::Provider(_)
            | Kind::Import(_)
            | Kind::Action(_)
            | Kind::List(..) => Ok(None),
        })?;
        value.into_iter().for_each(|value| frame.fill(node, value));
        Ok(())
    }

    fn variable(
        &self,
        frame: &Frame,
        vertex: Vertex,
        variable: &Variable,
        diags: &mut Diagnostics,
    ) -> Result<Value, Reported> {
        let marks = variable.marks();
        let unknown = || Value::unknown(variable.constraint.ty.without_optional());
        let (given, span) = self.given(frame, variable, diags)?;
        let value = match given {
            None if self.is_validating() && frame.addr.is_root() => Ok(unknown()),
            None if self.tolerates_unknowns && variable.default.is_none() => Ok(unknown()),
            given => settle_variable(variable, given.map(|value| value.with_marks(marks))),
        };
        let value = value.map_err(|(summary, detail)| diags.error(span, summary, detail))?;
        let value = value.with_marks(marks);
        if !marks.is_empty() {
            Secrets::share(&value);
        }
        let scope = self.scope(frame).with_candidate(&variable.name, &value);
        let rules = Rules::new(vertex, "Invalid value for variable", &variable.validations);
        rules.blaming(span).check(&scope, diags)?;
        // A module must be valid whatever its callers pass.
        Ok(if self.is_validating() { unknown().with_marks(marks) } else { value })
    }

    /// What the user or the calling module set a variable to, and where.
    fn given(
        &self,
        frame: &Frame,
        variable: &Variable,
        diags: &mut Diagnostics,
    ) -> Result<(Option<Value>, Span), Reported> {
        let (Some(parent), Some(call)) =
            (frame.parent(), self.engine.project.config.call(frame.module))
        else {
            let input = self.inputs.get(&variable.name);
            let span = input.and_then(|input| input.span).unwrap_or(variable.span);
            return Ok((input.map(|input| input.value.clone()), span));
        };
        let Some(argument) = call.arguments.get(&variable.name) else {
            return Ok((None, variable.span));
        };
        let scope = self.scope(&parent).with_each(&frame.each);
        let value = scope.evaluate(&argument.expr, diags)?;
        Ok((Some(value), argument.expr.span()))
    }

    fn output(
        &self,
        frame: &Frame,
        vertex: Vertex,
        output: &Output,
        diags: &mut Diagnostics,
    ) -> Result<Value, Reported> {
        let scope = self.scope(frame);
        let rules =
            Rules::new(vertex, "Module output value precondition failed", &output.preconditions);
        rules.with_gravity(self.gravity).check(&scope, diags)?;
        let span = output.expr.span();
        let mut value = scope.evaluate(&output.expr, diags)?;
        if let Some(constraint) = &output.constraint {
            value = constraint.apply(&value).map_err(|error| {
                let detail = format!("The value does not match the output's type: {error}.");
                diags.error(span, "Invalid output value", detail)
            })?;
        }
        let undeclared = value.deep_marks() - output.marks();
        if undeclared.contains(Marks::EPHEMERAL) {
            let detail = "This value is ephemeral, and must not be stored. Wrap it in \
                ephemeralasnull(), or in a child module declare the output with ephemeral = true.";
            return Err(diags.error(span, "Ephemeral value not allowed", detail));
        }
        if frame.addr.is_root() && undeclared.contains(Marks::SENSITIVE) {
            let detail = "This output holds sensitive data. To confirm that you mean to export it, \
                add sensitive = true.";
            return Err(diags.error(output.span, "Output refers to sensitive values", detail));
        }
        Ok(value.with_marks(output.marks()))
    }

    fn expand_call(
        &self,
        frame: &Rc<Frame>,
        call: &ModuleCall,
        child: ModuleId,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        let expansion = Expansion::evaluate(&call.repetition, &self.scope(frame), diags);
        let expansion = if self.is_validating() { Expansion::sample() } else { expansion? };
        if self.frames.len() + expansion.instances.len() > INSTANCE_LIMIT {
            let detail = format!("A run can have at most {INSTANCE_LIMIT} module instances.");
            return Err(diags.error(call.span, "Too many module instances", detail));
        }
        let cells = self.blueprint().vertices(child).len();
        self.frames.expand(frame, (&call.name, child), cells, expansion);
        if !self.is_validating() {
            self.override_instances(frame, child);
        }
        Ok(())
    }

    /// The outputs of every instance of a call; unknown where one is not evaluated.
    pub fn call_value(&self, frame: &Frame, child: ModuleId) -> Option<Value> {
        let blueprint = self.blueprint();
        let nodes = blueprint.vertices(child).map(|vertex| &blueprint.graph[vertex]);
        let outputs: Vec<_> = nodes
            .filter_map(|node| match node.kind {
                Kind::Output(output) => Some((node, output)),
                _ => None,
            })
            .collect();
        let instance = |frame: Option<&Frame>| {
            Value::object(outputs.iter().map(|(node, output)| {
                let value = frame.and_then(|frame| frame.get(node).cloned());
                (output.name.clone(), value.unwrap_or_else(|| unknown_output(output)))
            }))
        };
        if self.is_validating() {
            let sample = instance(None);
            return Some(match self.engine.project.config.call(child)?.repetition {
                Repetition::Count(_) => Value::unknown(Type::list(sample.ty())),
                Repetition::ForEach(_) => Value::unknown(Type::map(sample.ty())),
                Repetition::Enabled(_) => Value::unknown(sample.ty()),
                Repetition::Single => sample,
            });
        }
        let children = frame.children(child)?;
        let value =
            children.expansion.gather(children.frames.iter().map(|frame| instance(Some(frame))));
        // Where every output declares its type, Terraform has a collection of them.
        let element = instance(None).ty();
        let collection = match children.expansion.shape {
            _ if element.has_dynamic()
                || blueprint.project.config.dialect() != Dialect::Terraform =>
            {
                return Some(value);
            }
            Shape::Count => Type::list(element),
            Shape::ForEach => Type::map(element),
            Shape::Single | Shape::Unknown => return Some(value),
        };
        Some(convert(&value, &collection).unwrap_or(value))
    }

    /// Fills a resource's cell with its objects as a state has them; absent ones are unknown.
    pub fn load_resource(
        &self,
        frame: &Frame,
        vertex: Vertex,
        node: &ResourceNode,
        state: &State,
    ) -> Result<(), Reported> {
        let expansion = self.expand_resource(frame, node)?;
        let addrs =
            expansion.instances.iter().map(|each| frame.instance(&node.addr.resource, &each.key));
        let value = expansion.gather(addrs.map(|addr| stored_value(state, &addr, node)));
        frame.fill(&self.blueprint().graph[vertex], value);
        Ok(())
    }

    pub fn expand_resource(
        &self,
        frame: &Frame,
        node: &ResourceNode,
    ) -> Result<Expansion, Reported> {
        self.attempt(|diags| Expansion::evaluate(&node.block.repetition, &self.scope(frame), diags))
    }

    /// Expands a block in each instance of its module, and reports the faults of them all.
    pub fn expand_in_all(
        &self,
        frames: &[Rc<Frame>],
        node: &ResourceNode,
    ) -> Result<Vec<Expansion>, Reported> {
        let (mut expansions, mut total) = (Vec::with_capacity(frames.len()), 0);
        for frame in frames {
            let expansion = self.expand_resource(frame, node);
            total += expansion.as_ref().map_or(0, |it| it.instances.len());
            if total > INSTANCE_LIMIT {
                let detail = format!(
                    "A block can have at most {INSTANCE_LIMIT} instances, counting those in every \
                     instance of its module."
                );
                return Err(
                    self.fail(Diagnostic::error("Too many instances", detail).at(node.block.span))
                );
            }
            expansions.push(expansion);
        }
        expansions.into_iter().collect()
    }

    /// Reports every root variable that needs a value and has none.
    pub fn require_inputs(&self) -> Result<(), Reported> {
        let variables = self.engine.project.config.root().variables.values();
        let missing = variables.filter(|variable| {
            variable.default.is_none() && !self.inputs.contains_key(&variable.name)
        });
        self.report(missing.map(missing_input).collect())
    }
}

fn missing_input(variable: &Variable) -> Diagnostic {
    let name = &variable.name;
    let detail = format!(
        "The root module input variable {name:?} is not set, and has no default value. Set it with \
         -var, -var-file or TF_VAR_{name}."
    );
    Diagnostic::error("No value for required variable", detail).at(variable.span)
}

fn unknown_output(output: &Output) -> Value {
    let ty =
        output.constraint.as_ref().map_or(Type::Dynamic, |declared| declared.ty.without_optional());
    Value::unknown(ty).with_marks(output.marks() & Marks::EPHEMERAL)
}

/// Applies a variable's type, default and `nullable` to what it was given.
fn settle_variable(
    variable: &Variable,
    given: Option<Value>,
) -> Result<Value, (&'static str, String)> {
    let name = &variable.name;
    let Some(given) = given.filter(|given| variable.nullable || !given.is_null()) else {
        let detail = || format!("The variable {name:?} needs a value, and that cannot be null.");
        return variable.default.clone().ok_or_else(|| ("Required variable not set", detail()));
    };
    if !variable.ephemeral && given.deep_marks().contains(Marks::EPHEMERAL) {
        let detail = format!("This value is ephemeral, so declare {name:?} with ephemeral = true.");
        return Err(("Ephemeral value not allowed", detail));
    }
    variable.constraint.apply(&given).map_err(|error| {
        let detail = format!("The value does not suit the type of var.{name}: {error}.");
        ("Invalid value for input variable", detail)
    })
}
