//! `templatefile` and `templatestring`.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use terrane_diag::{Diagnostics, Reported, Secrecy, Sources, Span, closest};
use terrane_syntax::{Expr, Free, Traversal, is_identifier, parse_template};
use terrane_value::{Fields, Str, Type, Value, convert};

use super::map::fields;
use super::{Declarations, any, file, text};
use crate::environment::Cache;
use crate::eval::evaluate_nested;
use crate::function::{Accepts, Call, Fault, Function, Outcome};
use crate::{Environment, Scope};

pub(super) fn declarations() -> Declarations {
    let path = text("path").accepting(Accepts::MARKED_INSIDE | Accepts::UNKNOWN);
    let of_file = [path, any("vars").accepting(Accepts::UNKNOWN)];
    let of_text = [text("template").accepting(Accepts::MARKED_INSIDE), any("vars")];
    vec![
        ("templatefile", Function::new(of_file, Type::Dynamic, from_file).nullable()),
        ("templatestring", Function::new(of_text, Type::String, from_text)),
    ]
}

const DEFAULT_DEPTH: usize = 1024;
/// What the stack has room for, whatever the setting asks.
const MAX_DEPTH: usize = 4096;
const MAX_NESTED_RENDERS: usize = 1_000_000;

/// How many templates may be open under the outermost one.
fn depth_limit() -> Outcome<usize> {
    static LIMIT: LazyLock<Option<usize>> =
        LazyLock::new(|| match std::env::var("TF_TEMPLATE_RECURSION_DEPTH") {
            Ok(text) if !text.is_empty() => text.parse().ok(),
            _ => Some(DEFAULT_DEPTH),
        });
    let rule = "TF_TEMPLATE_RECURSION_DEPTH must be a whole number, 0 or more";
    Ok(LIMIT.ok_or_else(|| Fault::new(rule))?.min(MAX_DEPTH))
}

/// The templates that are being rendered around an evaluation.
#[derive(Clone, Default)]
pub(crate) struct Nesting {
    depth: usize,
    /// Under the outermost template. Running too deep uses them all up: otherwise a template
    /// that calls itself twice would reach the limit of depth once for every path down.
    renders: Option<Arc<AtomicUsize>>,
}

impl Nesting {
    fn enter(&self) -> Outcome<Self> {
        let renders = self.renders.clone().unwrap_or_default();
        let cost = if self.depth <= depth_limit()? { 1 } else { MAX_NESTED_RENDERS };
        renders.fetch_add(cost, Ordering::Relaxed);
        let inner = Self { depth: self.depth + 1, renders: Some(renders) };
        inner.check().map(|()| inner)
    }

    fn check(&self) -> Outcome<()> {
        match &self.renders {
            Some(renders) if renders.load(Ordering::Relaxed) > MAX_NESTED_RENDERS => {
                Err(Fault::new(
                    "templates call templates over a million times, or deeper than \
                     TF_TEMPLATE_RECURSION_DEPTH allows (1024 unless set, and at most 4096)",
                ))
            }
            _ => Ok(()),
        }
    }
}

/// By name and text, so a file that changes during a run is parsed again.
pub(super) type TemplateCache = Cache<(Str, Str), Template, 1024>;

pub(super) struct Template {
    expr: Expr,
    variables: Vec<(Str, Span)>,
}

/// Words the first error in a text that is the first argument, or is named by it.
pub(super) fn check(rule: &'static str, diags: &Diagnostics, sources: &Sources) -> Outcome<()> {
    let Some(error) = diags.iter().find(|diagnostic| diagnostic.is_error()) else { return Ok(()) };
    let place = error.span.map(|span| sources.locate(span) + ": ").unwrap_or_default();
    let detail = error.detail.trim_end_matches('.');
    Err(Fault::new(rule).within(place + &error.summary).with(detail))
}

impl Template {
    fn parse(name: &str, text: &str, sources: &Sources) -> Outcome<Self> {
        let mut diags = Diagnostics::default();
        let expr = parse_template(&sources.add(name, text.into(), Secrecy::Secret), &mut diags);
        check("the template is not valid", &diags, sources)?;
        let mut variables = Vec::new();
        expr.visit_free(&mut |free| {
            if let Free::Traversal(traversal) = free {
                variables.push((traversal.root.clone(), traversal.root_span));
            }
        });
        Ok(Self { expr, variables })
    }

    /// Every name must be given, even one in a branch that is not taken.
    fn check_variables(&self, given: &Fields, sources: &Sources) -> Outcome<()> {
        if let Some(name) = given.keys().iter().find(|name| !is_identifier(name)) {
            return Err(Fault::at(1, "a key is not a valid name for a variable").quoting(name));
        }
        let Some((name, span)) = self.variables.iter().find(|(name, _)| given.get(name).is_none())
        else {
            return Ok(());
        };
        let fault = Fault::at(1, "lacks a variable that the template uses")
            .within(format!("{}: {name}", sources.locate(*span)));
        Err(match closest(name, given.keys().iter().map(Str::as_str)) {
            Some(similar) => fault.with(format_args!("did you mean {similar:?}?")),
            None => fault,
        })
    }
}

fn render(call: &Call, name: &str, text: Str) -> Outcome {
    let (outer, variables) = (call.environment(), fields(call, 1)?);
    let (environment, sources) = (outer.with_nesting(outer.nesting.enter()?), outer.sources());
    let parse = || Template::parse(name, &text, sources);
    let template = outer.caches.templates.get_or_make((name.into(), text.clone()), parse)?;
    template.check_variables(variables, sources)?;

    let mut diags = Diagnostics::default();
    let scope = Variables { variables, environment, caller: call.scope };
    let (value, may_catch) = evaluate_nested(&template.expr, &scope, &mut diags);
    scope.environment.nesting.check()?;
    check("the template could not be rendered", &diags, sources)
        .map_err(|fault| if may_catch { fault } else { fault.firm() })?;
    if value.is_null() {
        return Err(Fault::new("the template gives null"));
    }
    Ok(value)
}

fn from_file(call: &Call) -> Outcome {
    if !call.args.iter().all(Value::is_known) {
        return Ok(Value::dynamic());
    }
    render(call, call.text(0), file::read_text(call.text(0))?.into())
}

fn from_text(call: &Call) -> Outcome {
    let value = render(call, "template", call.text(0).clone())?;
    convert(&value, &Type::String).map_err(|_| Fault::new("the template must give a string"))
}

struct Variables<'a> {
    variables: &'a Fields,
    environment: Environment,
    caller: &'a dyn Scope,
}

impl Scope for Variables<'_> {
    fn lookup(
        &self,
        traversal: &Traversal,
        diags: &mut Diagnostics,
    ) -> Result<(Value, usize), Reported> {
        let found = self.variables.get(&traversal.root).map(|value| (value.clone(), 0));
        found.ok_or_else(|| {
            diags.error(traversal.span, "Unknown variable", "The template was not given this.")
        })
    }

    fn provider_function(
        &self,
        name: &str,
        span: Span,
        diags: &mut Diagnostics,
    ) -> Result<Arc<Function>, Reported> {
        self.caller.provider_function(name, span, diags)
    }

    fn environment(&self) -> &Environment {
        &self.environment
    }
}
