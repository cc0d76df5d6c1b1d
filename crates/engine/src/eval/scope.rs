//! What names mean inside a module instance.

use std::sync::Arc;

use terrane_addr::{InstanceKey, PathKind, Reference, Resource, Subject};
use terrane_config::ModuleId;
use terrane_diag::{Diagnostics, Reported, Span, did_you_mean, without_errors};
use terrane_expr::{Accepts, CallError, Environment, Function, Parameter, Phase, Scope};
use terrane_plan::Item;
use terrane_provider::FunctionParameter;
use terrane_syntax::{Expr, Traversal};
use terrane_value::{Marks, Str, Type, Value};

use super::{Each, Frame};
use crate::run::Run;

#[derive(Clone, Copy)]
pub struct ModuleScope<'s> {
    pub run: &'s Run<'s>,
    pub frame: &'s Frame,
    each: Option<&'s Each>,
    this: Option<&'s Value>,
    /// The resource that `self` belongs to, which is not in its cell yet.
    own: Option<(&'s Resource, &'s Value)>,
    /// A variable that is being validated, and so is not in its cell yet.
    candidate: Option<(&'s Str, &'s Value)>,
}

impl Run<'_> {
    pub fn scope<'s>(&'s self, frame: &'s Frame) -> ModuleScope<'s> {
        ModuleScope { run: self, frame, each: None, this: None, own: None, candidate: None }
    }
}

impl<'s> ModuleScope<'s> {
    pub fn with_each(self, each: &'s Each) -> Self {
        ModuleScope { each: Some(each), ..self }
    }

    pub fn with_self(self, resource: &'s Resource, object: &'s Value) -> Self {
        let is_only_instance = self.each.is_none_or(|each| each.key.is_none());
        let own = is_only_instance.then_some((resource, object));
        ModuleScope { this: Some(object), own, ..self }
    }

    pub fn with_siblings(self, resource: &'s Resource, instances: &'s Value) -> Self {
        ModuleScope { own: Some((resource, instances)), ..self }
    }

    pub fn with_candidate(self, variable: &'s Str, value: &'s Value) -> Self {
        ModuleScope { candidate: Some((variable, value)), ..self }
    }

    /// Fails where evaluating reports an error, and so gives no partial value.
    pub fn evaluate(&self, expr: &Expr, diags: &mut Diagnostics) -> Result<Value, Reported> {
        without_errors(diags, |diags| terrane_expr::evaluate(expr, self, diags))
    }

    fn cell(&self, frame: &Frame, item: Item) -> Option<Value> {
        let blueprint = self.run.blueprint();
        frame.get(&blueprint.graph[blueprint.find(frame.module, &item)?]).cloned()
    }

    fn child(&self, call: &Str) -> Option<ModuleId> {
        self.run.engine.project.config[self.frame.module].children.get(call).copied()
    }

    fn output(&self, call: &Str, key: &InstanceKey, output: Str) -> Option<Value> {
        let children =
            self.frame.children(self.child(call)?).filter(|_| !self.run.is_validating())?;
        self.cell(children.find(key)?, Item::Output(output))
    }

    /// Nothing, for a cell that an error has left empty.
    fn value(&self, subject: Subject) -> Option<Value> {
        let config = self.run.engine.project.config;
        let key = self.each.map(|each| &each.key);
        match subject {
            Subject::Variable(name) => match self.candidate {
                Some((candidate, value)) if *candidate == name => Some(value.clone()),
                _ => self.cell(self.frame, Item::Variable(name)),
            },
            Subject::Local(name) => self.cell(self.frame, Item::Local(name)),
            Subject::Resource(resource) => match self.own {
                Some((own, value)) if *own == resource => Some(value.clone()),
                _ => self.cell(self.frame, Item::Resource(resource)),
            },
            Subject::ModuleCall(call) | Subject::ModuleOutput { call, .. } => {
                let filled = self.cell(self.frame, Item::CallResult(call.clone()));
                filled.or_else(|| self.run.call_value(self.frame, self.child(&call)?))
            }
            Subject::CountIndex => Some(match key {
                Some(InstanceKey::Int(index)) => Value::number(*index),
                _ => Value::unknown(Type::Number),
            }),
            Subject::EachKey => Some(match key {
                Some(InstanceKey::String(key)) => Value::string(key.clone()),
                Some(InstanceKey::Int(index)) => Value::number(*index),
                _ => Value::unknown(Type::String),
            }),
            Subject::EachValue => Some(self.each?.value.clone()),
            Subject::SelfObject => Some(self.this?.clone()),
            Subject::Path(kind) => Some(Value::string(match kind {
                PathKind::Module => config[self.frame.module].dir.clone(),
                PathKind::Root => config[ModuleId::ROOT].dir.clone(),
                PathKind::Cwd => self.run.engine.host.original_dir.into(),
            })),
            Subject::Workspace => Some(Value::string(self.run.engine.host.workspace)),
            Subject::Applying => {
                let applying = matches!(self.run.phase, Phase::Apply { .. });
                Some(Value::bool(applying).with_marks(Marks::EPHEMERAL))
            }
        }
    }
}

impl Scope for ModuleScope<'_> {
    fn lookup(
        &self,
        traversal: &Traversal,
        diags: &mut Diagnostics,
    ) -> Result<(Value, usize), Reported> {
        let faulty = &self.run.blueprint().faulty_references;
        if !faulty.is_empty() && faulty.contains(&traversal.span) {
            return Ok((Value::dynamic(), traversal.steps.len()));
        }
        let Reference { subject, mut consumed, .. } = Reference::parse(traversal, diags)?;
        if let Subject::ModuleOutput { call, key, output } = &subject {
            match self.output(call, key, output.clone()) {
                Some(value) => return Ok((value, consumed)),
                // Stepping into the whole call gives the error that names what is missing.
                None => consumed = 1,
            }
        }
        Ok((self.value(subject).unwrap_or_else(Value::dynamic), consumed))
    }

    fn provider_function(
        &self,
        name: &str,
        span: Span,
        diags: &mut Diagnostics,
    ) -> Result<Arc<Function>, Reported> {
        let module = &self.run.engine.project.config[self.frame.module].module;
        let (local_name, name) = name.split_once("::").unwrap_or((name, ""));
        if !module.required_providers.contains_key(local_name) {
            let detail = format!(
                "To call its functions, add {local_name:?} to this module's required_providers.{}",
                did_you_mean(local_name, module.required_providers.keys())
            );
            return Err(diags.error(span, "Unknown provider function", detail));
        }
        let addr = module.provider_for(local_name);
        if let Some(builtin) =
            terrane_expr::functions::terraform_provider(name).filter(|_| addr.is_builtin())
        {
            return Ok(builtin);
        }
        let schema = self.run.blueprint().provider_schema(&addr, diags)?;
        let Some(signature) = schema.function(name) else {
            let hint = did_you_mean(name, schema.function_names());
            let detail = format!("The provider {} has no function {name:?}.{hint}", addr.short());
            return Err(diags.error(span, "Unknown provider function", detail));
        };
        let provider =
            self.run.function_provider(&addr).map_err(|error| diags.fail(error.at(span)))?;
        let (name, is_final) = (name.to_owned(), matches!(self.run.phase, Phase::Apply { .. }));
        Ok(Arc::new(Function::external(
            signature.parameters.iter().map(parameter).collect(),
            signature.variadic.as_ref().map(parameter),
            signature.returns.clone(),
            move |arguments| {
                let result = provider.call_function(&name, arguments).map_err(|error| {
                    CallError { argument: error.argument, message: error.message }
                })?;
                // It could never become known, and an output that held it would be dropped.
                if is_final
                    && !result.is_wholly_known()
                    && arguments.iter().all(Value::is_wholly_known)
                {
                    let message =
                        "the provider returned an unknown value, which is a bug in it".into();
                    return Err(CallError { argument: None, message });
                }
                Ok(result)
            },
        )))
    }

    fn environment(&self) -> &Environment {
        &self.run.environment
    }
}

fn parameter(declared: &FunctionParameter) -> Parameter {
    let mut accepts = Accepts::DYNAMIC;
    accepts.set(Accepts::NULL, declared.allow_null);
    accepts.set(Accepts::UNKNOWN, declared.allow_unknown);
    Parameter { name: declared.name.clone(), ty: declared.ty.clone(), accepts }
}
