//! What a traversal in an expression refers to.

use std::fmt::{self, Display};

use terrane_diag::{Diagnostic, Diagnostics, Reported, Span, did_you_mean};
use terrane_syntax::Traversal;

use crate::parse::Cursor;
use crate::{AddrError, InstanceKey, Mode, ModuleStep, Resource, Str};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PathKind {
    Module,
    Root,
    Cwd,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    Variable(Str),
    Local(Str),
    /// An instance key after the name is left to the evaluator.
    Resource(Resource),
    /// `module.m` or `module.m[0]`, whose key is left to the evaluator.
    ModuleCall(Str),
    ModuleOutput {
        call: Str,
        key: InstanceKey,
        output: Str,
    },
    CountIndex,
    EachKey,
    EachValue,
    SelfObject,
    Path(PathKind),
    Workspace,
    Applying,
}

/// The objects whose attributes are fixed. `tofu` is another name for `terraform`.
static FIXED: [(&str, &str, Subject); 8] = [
    ("count", "index", Subject::CountIndex),
    ("each", "key", Subject::EachKey),
    ("each", "value", Subject::EachValue),
    ("path", "module", Subject::Path(PathKind::Module)),
    ("path", "root", Subject::Path(PathKind::Root)),
    ("path", "cwd", Subject::Path(PathKind::Cwd)),
    ("terraform", "workspace", Subject::Workspace),
    ("terraform", "applying", Subject::Applying),
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reference {
    pub subject: Subject,
    /// How many steps after the root name the subject.
    pub consumed: usize,
    /// The root and those steps.
    pub span: Span,
}

impl Reference {
    pub fn parse(traversal: &Traversal, diags: &mut Diagnostics) -> Result<Self, Reported> {
        let (subject, consumed) =
            subject(traversal).map_err(|problem| diags.fail(problem.at(traversal.span)))?;
        let end = traversal.steps[..consumed].last().map_or(traversal.root_span, |step| step.span);
        Ok(Self { subject, consumed, span: traversal.root_span.to(end) })
    }
}

fn invalid(detail: impl ToString) -> Diagnostic {
    Diagnostic::error("Invalid reference", detail.to_string())
}

fn invalid_key(error: AddrError) -> Diagnostic {
    Diagnostic::error("Invalid index key", error.to_string())
}

fn subject(traversal: &Traversal) -> Result<(Subject, usize), Diagnostic> {
    let mut cursor = Cursor::new(traversal);
    let root = traversal.root.as_str();
    let mut attribute = || {
        cursor.name();
        cursor.name().ok_or_else(|| {
            invalid(format!(
                "{root:?} has no value of its own. Name one of its attributes, as in {root}.NAME."
            ))
        })
    };
    match root {
        "self" => Ok((Subject::SelfObject, 0)),
        "var" => Ok((Subject::Variable(attribute()?), 1)),
        "local" => Ok((Subject::Local(attribute()?), 1)),
        "count" | "each" | "path" | "terraform" | "tofu" => Ok((fixed(root, &attribute()?)?, 1)),
        "module" => module(cursor),
        "template" | "lazy" | "arg" => Err(Diagnostic::error(
            "Reserved symbol name",
            format!(
                "The language reserves {root:?}. For a resource of that type, write resource.{root}.NAME."
            ),
        )),
        _ if traversal.steps.is_empty() && Mode::from_keyword(root).is_none() => {
            Err(invalid(format!(
                "{root} on its own names nothing. Write \"{root}\" for text, var.{root} for a variable, \
             local.{root} for a local value, or TYPE.NAME for a resource."
            )))
        }
        _ => {
            let resource = cursor.resource().map_err(invalid)?;
            let consumed = cursor.consumed();
            cursor.key().map_err(invalid_key)?;
            Ok((Subject::Resource(resource), consumed))
        }
    }
}

fn module(mut cursor: Cursor) -> Result<(Subject, usize), Diagnostic> {
    cursor.name();
    let ModuleStep { name: call, key } = cursor.module_step().map_err(invalid)?;
    match cursor.name() {
        Some(output) => Ok((Subject::ModuleOutput { call, key, output }, cursor.consumed())),
        None if cursor.is_done() => Ok((Subject::ModuleCall(call), 1)),
        None => Err(invalid(format!(
            "An output of module.{call}{key} is chosen with a dot, as in module.{call}{key}.NAME."
        ))),
    }
}

fn fixed(root: &str, attribute: &str) -> Result<Subject, Diagnostic> {
    let object = if root == "tofu" { "terraform" } else { root };
    let members = || FIXED.iter().filter(|(owner, ..)| *owner == object);
    if let Some((.., subject)) = members().find(|(_, name, _)| *name == attribute) {
        return Ok(subject.clone());
    }
    let names: Vec<_> = members().map(|(_, name, _)| *name).collect();
    let hint = match (object, attribute) {
        ("terraform", "env") => " It is now written terraform.workspace.".to_owned(),
        _ => did_you_mean(attribute, &names),
    };
    Err(Diagnostic::error(
        format!("Invalid {root:?} attribute"),
        format!("{root:?} has no attribute {attribute:?}, only {}.{hint}", names.join(", ")),
    ))
}

impl Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "var.{name}"),
            Self::Local(name) => write!(f, "local.{name}"),
            Self::Resource(resource) => resource.fmt(f),
            Self::ModuleCall(name) => write!(f, "module.{name}"),
            Self::ModuleOutput { call, key, output } => write!(f, "module.{call}{key}.{output}"),
            Self::SelfObject => f.write_str("self"),
            _ => FIXED
                .iter()
                .filter(|(.., subject)| subject == self)
                .try_for_each(|(object, name, _)| write!(f, "{object}.{name}")),
        }
    }
}
