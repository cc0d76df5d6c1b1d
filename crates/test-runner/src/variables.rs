//! What `var` and `run` mean in a test file.

use std::cell::RefCell;
use std::collections::BTreeMap;

use jiff::Timestamp;
use terrane_config::inputs::{Input, Origin};
use terrane_config::suite::{TestFile, TestRun};
use terrane_config::{Module, Variable};
use terrane_diag::{
    Diagnostic, Diagnostics, Reported, Sources, Span, did_you_mean, without_errors,
};
use terrane_engine::Inputs;
use terrane_expr::{Environment, Phase, Scope, evaluate};
use terrane_syntax::{Dialect, Expr, StepKey, Traversal};
use terrane_value::{Marks, Str, Value};

use crate::{Globals, assertions};

/// How many of a file's variables may wait for one another.
const MAX_CHAIN: usize = 1000;

/// The values that the runs of one file share.
pub struct FileValues<'a> {
    file: &'a TestFile,
    globals: &'a Globals<'a>,
    environment: Environment,
    /// Each is evaluated once, and only when it is needed, since it may name a run.
    settled: RefCell<BTreeMap<Str, Result<Input, Reported>>>,
    pending: RefCell<Vec<Str>>,
    /// The outputs of each run that has ended.
    outputs: RefCell<BTreeMap<Str, Value>>,
}

#[derive(Clone, Copy)]
pub struct TestScope<'s> {
    values: &'s FileValues<'s>,
    /// The module of the run, whose declarations give types and defaults.
    module: &'s Module,
    /// These hide the file's variables.
    own: Option<&'s Inputs>,
}

impl<'a> FileValues<'a> {
    pub fn new(
        file: &'a TestFile,
        globals: &'a Globals,
        dialect: Dialect,
        sources: &Sources,
    ) -> Self {
        let phase = Phase::Apply { plan_timestamp: Timestamp::now() };
        let environment = Environment::new(dialect, phase, sources.clone());
        let (settled, pending, outputs) = Default::default();
        Self { file, globals, environment, settled, pending, outputs }
    }

    pub fn scope<'s>(&'s self, module: &'s Module) -> TestScope<'s> {
        TestScope { values: self, module, own: None }
    }

    pub fn add_outputs(&self, run: &TestRun, outputs: Value) {
        self.outputs.borrow_mut().insert(run.name.clone(), outputs);
    }
}

impl<'s> TestScope<'s> {
    pub fn with_own(self, own: &'s Inputs) -> Self {
        Self { own: Some(own), ..self }
    }

    fn dialect(&self) -> Dialect {
        self.values.environment.dialect()
    }

    /// The run's own variables, and the values for the rest of its module's.
    pub fn inputs(&self, run: &TestRun, diags: &mut Diagnostics) -> Result<Inputs, Reported> {
        let mut inputs = Inputs::new();
        without_errors(diags, |diags| {
            for (name, attribute) in &run.variables {
                let is_used =
                    self.module.variables.contains_key(name) || run.named_variables.contains(name);
                if !is_used {
                    let hint = did_you_mean(name, self.module.variables.keys());
                    let detail = format!("The module under test has no variable {name:?}.{hint}");
                    diags.push(
                        Diagnostic::warning("Value for undeclared variable", detail)
                            .at(attribute.name_span),
                    );
                }
                inputs
                    .extend(self.input(&attribute.expr, diags).map(|input| (name.clone(), input)));
            }
            for name in
                self.module.variables.keys().filter(|name| !run.variables.contains_key(*name))
            {
                let found = self.of_file(name, diags).or_else(|| self.of_outside(name, diags));
                inputs.extend(found.and_then(Result::ok).map(|input| (name.clone(), input)));
            }
        })?;
        Ok(inputs)
    }

    fn input(&self, expr: &Expr, diags: &mut Diagnostics) -> Result<Input, Reported> {
        let value = self.known(expr, diags)?;
        // OpenTofu blames the variable's declaration for a bad value.
        let span = (self.dialect() == Dialect::Terraform).then(|| expr.span());
        Ok(Input { value, origin: Origin::Test, span })
    }

    pub fn known(&self, expr: &Expr, diags: &mut Diagnostics) -> Result<Value, Reported> {
        let value = without_errors(diags, |diags| evaluate(expr, self, diags))?;
        if value.is_wholly_known() {
            return Ok(value);
        }
        let detail =
            "This uses an output that an earlier run left unknown. Give that run command = apply.";
        Err(diags.error(expr.span(), "Reference to unknown value", detail))
    }

    /// From the file's `variables` block, unless that is what asks.
    fn of_file(&self, name: &Str, diags: &mut Diagnostics) -> Option<Result<Input, Reported>> {
        let attribute = self.values.file.variables.get(name)?;
        self.once(name, || Self { own: None, ..*self }.input(&attribute.expr, diags))
    }

    fn once(
        &self,
        name: &Str,
        make: impl FnOnce() -> Result<Input, Reported>,
    ) -> Option<Result<Input, Reported>> {
        let FileValues { settled, pending, .. } = self.values;
        if let Some(input) = settled.borrow().get(name) {
            return Some(input.clone());
        }
        if pending.borrow().contains(name) || pending.borrow().len() > MAX_CHAIN {
            return None;
        }
        pending.borrow_mut().push(name.clone());
        let made = make();
        pending.borrow_mut().pop();
        settled.borrow_mut().insert(name.clone(), made.clone());
        // Whoever asks next must hear the reason too.
        if made.is_err() && pending.borrow().is_empty() {
            settled.borrow_mut().retain(|_, input| input.is_ok());
        }
        Some(made)
    }

    fn of_outside(&self, name: &Str, diags: &mut Diagnostics) -> Option<Result<Input, Reported>> {
        let FileValues { file, globals, .. } = self.values;
        let given =
            |reader, diags: &mut _| globals.get(name, reader, file.is_in_test_folder, diags);
        let Some(variable) = file.declared.get(name) else {
            return given(self.module.variables.get(name), diags);
        };
        self.once(name, || {
            self.declared(variable, given(Some(variable), diags).transpose()?, diags)
        })
    }

    /// Holds a value against a `variable` block of the test file.
    fn declared(
        &self,
        variable: &Variable,
        given: Option<Input>,
        diags: &mut Diagnostics,
    ) -> Result<Input, Reported> {
        let Variable { name, span, .. } = variable;
        let default = || {
            Some(Input {
                value: variable.default.clone()?,
                origin: Origin::Test,
                span: Some(*span),
            })
        };
        let given =
            given.filter(|given| variable.nullable || !given.value.is_null()).or_else(default);
        let given = given.ok_or_else(|| {
            let detail = format!(
                "Set {name:?} with -var, -var-file or TF_VAR_{name}, or give it a default."
            );
            diags.error(*span, "Required variable not set", detail)
        })?;
        let value = variable.constraint.apply(&given.value.with_marks(variable.marks())).map_err(
            |error| {
                let detail = format!("The value does not suit the type of var.{name}: {error}.");
                diags.error(given.span.unwrap_or(*span), "Invalid value for input variable", detail)
            },
        )?;
        let input = Input { value, ..given };
        let candidate = Inputs::from([(name.clone(), input.clone())]);
        let scope = self.with_own(&candidate);
        let judge = |rule| assertions::judge(rule, "Invalid value for variable", &scope).1;
        let findings = variable.validations.iter().flat_map(judge);
        without_errors(diags, |diags| diags.extend(findings.map(|it| it.diagnostic)))?;
        Ok(input)
    }

    fn variable(&self, name: &Str, at: Span, diags: &mut Diagnostics) -> Result<Value, Reported> {
        let FileValues { file, pending, .. } = self.values;
        let declared = self.module.variables.get(name);
        let default =
            || Some(Input { value: declared?.default.clone()?, origin: Origin::Test, span: None });
        let outside = |diags: &mut Diagnostics| {
            let found = self.of_outside(name, diags);
            if found.is_some()
                && !file.declared.contains_key(name)
                && self.dialect() == Dialect::Terraform
            {
                let detail = format!(
                    "Declare {name:?} in this file with a variable block, which says how to read its value."
                );
                diags.push(
                    Diagnostic::warning("Variable referenced without definition", detail).at(at),
                );
            }
            found.or_else(|| default().map(Ok))
        };
        let own = self.own.and_then(|own| own.get(name)).cloned().map(Ok);
        // For OpenTofu, the variables of a file do not hide anything from one another.
        let found = match self.dialect() == Dialect::OpenTofu && !pending.borrow().is_empty() {
            true => own.or_else(|| outside(diags)).or_else(|| self.of_file(name, diags)),
            false => own.or_else(|| self.of_file(name, diags)).or_else(|| outside(diags)),
        };
        let input = found.ok_or_else(|| {
            let detail = match file.variables.contains_key(name) || file.declared.contains_key(name) {
                true => format!("var.{name} depends on itself, or on more than {MAX_CHAIN} others."),
                false => format!(
                    "Nothing gives var.{name} a value here: not the file's variables block, an option, a \
                     variables file or the environment.{}",
                    did_you_mean(name, file.variables.keys().chain(file.declared.keys()))
                ),
            };
            diags.error(at, "Reference to unavailable variable", detail)
        })??;
        Ok(input
            .value
            .with_marks(declared.map_or(Marks::empty(), |it| it.marks() & Marks::SENSITIVE)))
    }

    fn run(&self, name: &Str, at: Span, diags: &mut Diagnostics) -> Result<Value, Reported> {
        self.values.outputs.borrow().get(name).cloned().ok_or_else(|| {
            let mut names = self.values.file.runs.iter().map(|run| &run.name);
            let hint = did_you_mean(name, names.clone());
            match names.any(|other| other == name) {
                true => diags.error(
                    at,
                    "Reference to unavailable run block",
                    format!("The run {name:?} has not ended yet. Only earlier runs have outputs."),
                ),
                false => diags.error(
                    at,
                    "Reference to unknown run block",
                    format!("This file has no run {name:?}.{hint}"),
                ),
            }
        })
    }
}

/// The NAME of `ROOT.NAME`.
pub fn member(traversal: &Traversal) -> Option<&Str> {
    match &traversal.steps.first()?.key {
        StepKey::Attribute(name) | StepKey::String(name) => Some(name),
        StepKey::Number(_) => None,
    }
}

impl Scope for TestScope<'_> {
    fn lookup(
        &self,
        traversal: &Traversal,
        diags: &mut Diagnostics,
    ) -> Result<(Value, usize), Reported> {
        let value = match (traversal.root.as_str(), member(traversal)) {
            ("var", Some(name)) => self.variable(name, traversal.span, diags),
            ("run", Some(name)) => self.run(name, traversal.span, diags),
            _ => {
                let detail = "Outside its assertions, a test file can name only var.NAME and run.NAME.OUTPUT.";
                Err(diags.error(traversal.span, "Invalid reference", detail))
            }
        };
        Ok((value?, 1))
    }

    fn environment(&self) -> &Environment {
        &self.values.environment
    }
}
