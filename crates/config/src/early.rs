//! Evaluates the variables and locals that choose a module's source, before there is any plan.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use terrane_addr::{PathKind, Reference, Subject};
use terrane_diag::{Diagnostics, Reported, Span, did_you_mean};
use terrane_expr::{Environment, Phase, Scope, evaluate};
use terrane_syntax::Traversal;
use terrane_value::{Str, Value};

use crate::{LoadOptions, Loader, Module, ModuleCall};

/// Gives the values of the root module's variables, not yet converted.
pub type EarlyValues<'a> = &'a dyn Fn(&Module, &mut Diagnostics) -> BTreeMap<Str, Value>;

/// How many variables and locals may wait for one another.
const MAX_CHAIN: usize = 1000;

/// What the scopes of one load share.
pub(crate) struct Early<'a> {
    loader: &'a Loader<'a>,
    options: LoadOptions<'a>,
    root_dir: Str,
    root_values: OnceCell<BTreeMap<Str, Value>>,
    environment: OnceCell<Environment>,
    chain: Cell<usize>,
}

impl<'a> Early<'a> {
    pub fn new(loader: &'a Loader<'a>, options: LoadOptions<'a>, root_dir: Str) -> Self {
        let (root_values, environment, chain) = Default::default();
        Self { loader, options, root_dir, root_values, environment, chain }
    }
}

pub(crate) struct EarlyScope<'a> {
    early: &'a Early<'a>,
    module: &'a Module,
    dir: Str,
    caller: Option<(&'a EarlyScope<'a>, &'a ModuleCall)>,
    /// Variables and locals by their declaration. `None` marks one that is being evaluated.
    known: RefCell<FxHashMap<Span, Option<Result<Value, Reported>>>>,
}

impl<'a> EarlyScope<'a> {
    pub fn root(early: &'a Early<'a>, module: &'a Module) -> Self {
        Self { early, module, dir: early.root_dir.clone(), caller: None, known: RefCell::default() }
    }

    pub fn child(&'a self, call: &'a ModuleCall, module: &'a Module, dir: Str) -> Self {
        Self { dir, caller: Some((self, call)), ..Self::root(self.early, module) }
    }

    fn once(
        &self,
        declaration: Span,
        diags: &mut Diagnostics,
        compute: impl FnOnce(&mut Diagnostics) -> Result<Value, Reported>,
    ) -> Result<Value, Reported> {
        let chain = self.early.chain.get();
        match self.known.borrow().get(&declaration) {
            Some(Some(result)) => return result.clone(),
            Some(None) => {
                let detail = "This value depends on itself, so it cannot choose a module.";
                return Err(diags.error(declaration, "Cycle", detail));
            }
            None if chain > MAX_CHAIN => {
                let detail = format!("A module's source may use a chain of {MAX_CHAIN} values.");
                return Err(diags.error(declaration, "Too many nested references", detail));
            }
            None => {}
        }
        self.known.borrow_mut().insert(declaration, None);
        self.early.chain.set(chain + 1);
        let result = compute(diags);
        self.early.chain.set(chain);
        self.known.borrow_mut().insert(declaration, Some(result.clone()));
        result
    }

    fn variable(&self, name: &Str, at: Span, diags: &mut Diagnostics) -> Result<Value, Reported> {
        let variable = declared(&self.module.variables, "input variable", name, at, diags)?;
        self.once(variable.span, diags, |diags| {
            let given = match self.caller {
                Some((scope, call)) => {
                    call.arguments.get(name).map(|it| evaluate(&it.expr, scope, diags))
                }
                None => {
                    let ask = || (self.early.options.values)(self.module, diags);
                    self.early.root_values.get_or_init(ask).get(name).cloned()
                }
            };
            let given = given.filter(|value| variable.nullable || !value.is_null());
            let value = given.or_else(|| variable.default.clone()).ok_or_else(|| {
                let detail =
                    format!("var.{name} is needed to choose a module or a state. Give it a value.");
                diags.error(variable.span, "No value for required variable", detail)
            })?;
            variable.constraint.apply(&value.with_marks(variable.marks())).map_err(|error| {
                let detail = format!("The value for var.{name} does not fit its type: {error}.");
                diags.error(variable.span, "Invalid value for input variable", detail)
            })
        })
    }
}

fn declared<'m, T>(
    all: &'m BTreeMap<Str, T>,
    what: &str,
    name: &Str,
    at: Span,
    diags: &mut Diagnostics,
) -> Result<&'m T, Reported> {
    all.get(name).ok_or_else(|| {
        let detail =
            format!("This module has no {what} {name:?}.{}", did_you_mean(name, all.keys()));
        diags.error(at, format!("Reference to undeclared {what}"), detail)
    })
}

impl Scope for EarlyScope<'_> {
    fn lookup(
        &self,
        traversal: &Traversal,
        diags: &mut Diagnostics,
    ) -> Result<(Value, usize), Reported> {
        let Reference { subject, consumed, span } = Reference::parse(traversal, diags)?;
        let value = match &subject {
            Subject::Variable(name) => self.variable(name, span, diags)?,
            Subject::Local(name) => {
                let local = declared(&self.module.locals, "local value", name, span, diags)?;
                self.once(local.span, diags, |diags| Ok(evaluate(&local.expr, self, diags)))?
            }
            Subject::Path(PathKind::Module) => Value::string(self.dir.clone()),
            Subject::Path(PathKind::Root) => Value::string(self.early.root_dir.clone()),
            Subject::Path(PathKind::Cwd) => terrane_expr::functions::working_folder()
                .map(|dir| Value::string(dir.to_string_lossy()))
                .map_err(|error| {
                    diags.error(span, "Unreadable working directory", error.to_string())
                })?,
            Subject::Workspace => Value::string(self.early.options.workspace),
            _ => {
                let detail = "Module sources and the backend are needed before any plan, so they \
                              can use only variables, locals, path and terraform.workspace.";
                return Err(diags.error(span, "Value not available yet", detail));
            }
        };
        Ok((value, consumed))
    }

    fn environment(&self) -> &Environment {
        let Loader { dialect, sources, .. } = *self.early.loader;
        let create = || Environment::new(dialect, Phase::Validate, sources.clone());
        self.early.environment.get_or_init(create)
    }
}
