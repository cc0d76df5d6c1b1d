//! The values that a run gives to the root module's variables.
//!
//! Any of them may be a secret, so their text is a [`Secrecy::Secret`] source and no message here
//! repeats it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use terrane_diag::{Diagnostic, Diagnostics, Reported, Secrecy, Sources, Span, did_you_mean};
use terrane_expr::evaluate_literal;
use terrane_syntax::{Attribute, parse_expression, parse_file, read_source};
use terrane_value::{Str, Value};

use crate::files::{clean, is_companion_file};
use crate::{Disk, Files, Module, Variable};

/// A variables file shared by many configurations has many names that each does not declare.
const UNDECLARED_SHOWN: usize = 2;

/// A command-line option. Later ones win.
#[derive(Clone, PartialEq, Eq)]
pub enum Argument {
    /// The text after `-var`: `NAME=VALUE`.
    Var(String),
    File(PathBuf),
}

impl std::fmt::Debug for Argument {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Var(_) => f.write_str("Var(..)"),
            Self::File(path) => f.debug_tuple("File").field(path).finish(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// `TF_VAR_NAME`.
    Environment,
    /// `terraform.tfvars` or `*.auto.tfvars`, in either syntax.
    AutoFile,
    /// `-var-file`.
    File,
    /// `-var`.
    Flag,
    Prompt,
    /// Recorded in a saved plan.
    Plan,
    /// Written in a test file.
    Test,
}

#[derive(Clone, Debug)]
pub struct Input {
    /// Not yet converted to the variable's type.
    pub value: Value,
    pub origin: Origin,
    /// The expression in a variables file.
    pub span: Option<Span>,
}

/// Gathers values from the environment, the working folder's variables files and the options.
pub fn collect(
    module: &Module,
    arguments: &[Argument],
    sources: &Sources,
    diags: &mut Diagnostics,
) -> BTreeMap<Str, Input> {
    let environment = |name: &str| Some(std::env::var_os(name)?.to_string_lossy().into_owned());
    collect_from(module, arguments, &environment, &Disk, sources, diags)
}

/// [`collect`], with another environment and other files than the process's.
pub fn collect_from(
    module: &Module,
    arguments: &[Argument],
    environment: &dyn Fn(&str) -> Option<String>,
    files: &dyn Files,
    sources: &Sources,
    diags: &mut Diagnostics,
) -> BTreeMap<Str, Input> {
    let mut given = BTreeMap::new();
    for name in module.variables.keys() {
        if let Some(text) = environment(&format!("TF_VAR_{name}")) {
            given.insert(name.clone(), (Raw::Text(text), Origin::Environment));
        }
    }
    given.extend(Offers::in_folder(Path::new("."), files, sources, diags).0);
    given.extend(Offers::in_options(arguments, files, sources, diags).0);
    report_undeclared(module, &given, sources, diags);
    let declared = given.into_iter().filter_map(|(name, (raw, origin))| {
        let variable = module.variables.get(&name)?;
        // A value that failed still counts as given, so that nobody is asked for it again.
        let failed = Input { value: Value::dynamic(), origin, span: None };
        let input = match raw {
            Raw::Text(text) => from_text(variable, &text, origin, sources, diags).unwrap_or(failed),
            Raw::Attribute(Attribute { expr, .. }) => {
                Input { value: evaluate_literal(&expr, diags), origin, span: Some(expr.span()) }
            }
        };
        Some((name, input))
    });
    declared.collect()
}

/// Values by name that no declaration has been matched with yet.
#[derive(Default)]
pub struct Offers(BTreeMap<Str, (Raw, Origin)>);

impl Offers {
    /// Those of the variables files in a folder that are read without being named.
    pub fn in_folder(
        dir: &Path,
        files: &dyn Files,
        sources: &Sources,
        diags: &mut Diagnostics,
    ) -> Self {
        let mut offers = Self::default();
        for name in automatic_files(dir, files) {
            let path = PathBuf::from(clean(&dir.join(name)));
            offers.add(read_file(&path, files, sources, diags), Origin::AutoFile);
        }
        offers
    }

    pub fn in_options(
        arguments: &[Argument],
        files: &dyn Files,
        sources: &Sources,
        diags: &mut Diagnostics,
    ) -> Self {
        let mut offers = Self::default();
        for argument in arguments {
            match argument {
                Argument::Var(text) => {
                    offers.0.extend(split_option(text, diags).map(|(name, value)| {
                        (name.into(), (Raw::Text(value.into()), Origin::Flag))
                    }))
                }
                Argument::File(path) => {
                    offers.add(read_file(path, files, sources, diags), Origin::File)
                }
            }
        }
        offers
    }

    pub fn get(&self, name: &str) -> Option<&(Raw, Origin)> {
        self.0.get(name)
    }

    fn add(&mut self, file: Result<Vec<Attribute>, Reported>, origin: Origin) {
        let attributes = file.into_iter().flatten();
        self.0.extend(attributes.map(|it| (it.name.clone(), (Raw::Attribute(it), origin))));
    }
}

/// Reads text from a flag, the environment or a prompt, as the variable's declared type says.
pub fn from_text(
    variable: &Variable,
    text: &str,
    origin: Origin,
    sources: &Sources,
    diags: &mut Diagnostics,
) -> Result<Input, Reported> {
    if !variable.parses_text_as_hcl() {
        return Ok(Input { value: Value::string(text), origin, span: None });
    }
    Ok(Input { value: parse_text(&variable.name, text, sources, diags)?, origin, span: None })
}

/// Reads the text for a variable as a constant expression.
pub fn parse_text(
    name: &str,
    text: &str,
    sources: &Sources,
    diags: &mut Diagnostics,
) -> Result<Value, Reported> {
    let name = format!("<value for var.{name}>");
    let file = read_source(sources, &name, text.into(), Secrecy::Secret, diags)?;
    let expr = crate::without_errors(diags, |diags| parse_expression(&file, diags))?;
    crate::without_errors(diags, |diags| evaluate_literal(&expr, diags))
}

/// A value is parsed only if no later source replaces it.
pub enum Raw {
    Text(String),
    Attribute(Attribute),
}

fn automatic_files(dir: &Path, files: &dyn Files) -> Vec<String> {
    let rank = |name: &str| match name.strip_suffix(".json").unwrap_or(name) {
        "terraform.tfvars" => Some(0),
        other => other.ends_with(".auto.tfvars").then_some(1),
    };
    // The loader has already reported a working folder that cannot be listed.
    let mut names = files.list(dir).unwrap_or_default();
    names.retain(|name| rank(name).is_some() && !is_companion_file(name));
    names.sort_unstable_by(|a, b| (rank(a), a).cmp(&(rank(b), b)));
    names
}

fn split_option<'a>(text: &'a str, diags: &mut Diagnostics) -> Option<(&'a str, &'a str)> {
    let detail = match text.split_once('=') {
        Some((name, _)) if name.ends_with(' ') => {
            format!("Remove the space between {:?} and the equals sign.", name.trim_end())
        }
        None => "One -var option has no equals sign. Write it as -var NAME=VALUE.".into(),
        pair => return pair,
    };
    diags.push(Diagnostic::error("Invalid -var option", detail));
    None
}

fn read_file(
    path: &Path,
    files: &dyn Files,
    sources: &Sources,
    diags: &mut Diagnostics,
) -> Result<Vec<Attribute>, Reported> {
    let name = path.to_string_lossy();
    let bytes = files.read(path).map_err(|error| {
        let detail = format!("Cannot read {name:?}: {error}.");
        diags.fail(Diagnostic::error("Failed to read variables file", detail))
    })?;
    let file = read_source(sources, &name, bytes, Secrecy::Secret, diags)?;
    let body = crate::without_errors(diags, |diags| parse_file(&file, diags))?;
    crate::without_errors(diags, |diags| {
        for (_, span, _) in
            body.names().filter(|(name, _, is_block)| *is_block && *name == "variable")
        {
            let detail = "A variables file only gives values, as in `name = \"value\"`. Declare \
                          the variable in a .tf file.";
            diags.error(span, "Variable declaration in a variables file", detail);
        }
    })?;
    Ok(body.attributes(diags))
}

fn report_undeclared(
    module: &Module,
    given: &BTreeMap<Str, (Raw, Origin)>,
    sources: &Sources,
    diags: &mut Diagnostics,
) {
    const SUMMARY: &str = "Value for undeclared variable";
    let explain = |name: &str, place: &str| {
        let suggestion = did_you_mean(name, module.variables.keys());
        format!("{place} sets {name:?}, but the root module has no such variable.{suggestion}")
    };
    let mut in_files = Vec::new();
    for (name, (raw, _)) in given.iter().filter(|(name, _)| !module.variables.contains_key(*name)) {
        match raw {
            Raw::Text(_) => diags.push(Diagnostic::error(SUMMARY, explain(name, "A -var option"))),
            Raw::Attribute(attribute) => in_files.push(attribute),
        }
    }
    let (shown, others) = in_files.split_at(in_files.len().min(UNDECLARED_SHOWN));
    for Attribute { name, name_span, .. } in shown {
        diags.push(Diagnostic::warning(SUMMARY, explain(name, &sources.locate(*name_span))));
    }
    if !others.is_empty() {
        let names: Vec<_> = others.iter().map(|it| format!("{:?}", it.name.as_str())).collect();
        let detail = format!("These names are not declared either: {}.", names.join(", "));
        diags.push(Diagnostic::warning("Values for undeclared variables", detail));
    }
}
