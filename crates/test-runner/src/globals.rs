//! The values of variables that come from outside the test files.

use std::collections::BTreeMap;
use std::path::Path;

use terrane_config::inputs::{self, Argument, Input, Offers, Origin, Raw};
use terrane_config::{Disk, Module, Variable};
use terrane_diag::{Diagnostics, Reported, Sources, without_errors};
use terrane_expr::evaluate_literal;
use terrane_syntax::Dialect;
use terrane_value::{Str, Value};

pub struct Globals<'a> {
    environment: &'a dyn Fn(&str) -> Option<String>,
    root: Offers,
    test_folder: Offers,
    options: Offers,
    dialect: Dialect,
    sources: &'a Sources,
}

impl<'a> Globals<'a> {
    pub fn gather(
        (arguments, test_folder): (&[Argument], &Path),
        environment: &'a dyn Fn(&str) -> Option<String>,
        dialect: Dialect,
        sources: &'a Sources,
        diags: &mut Diagnostics,
    ) -> Self {
        let is_root = test_folder == Path::new(".");
        Self {
            environment,
            root: Offers::in_folder(Path::new("."), &Disk, sources, diags),
            test_folder: match is_root {
                true => Offers::default(),
                false => Offers::in_folder(test_folder, &Disk, sources, diags),
            },
            options: Offers::in_options(arguments, &Disk, sources, diags),
            dialect,
            sources,
        }
    }

    /// The values for a module's variables, as the sources of its modules need them.
    pub fn for_module(&self, module: &Module, diags: &mut Diagnostics) -> BTreeMap<Str, Value> {
        let value = |(name, variable): (&Str, &Variable)| {
            Some((name.clone(), self.get(name, Some(variable), false, diags)?.ok()?.value))
        };
        module.variables.iter().filter_map(value).collect()
    }

    /// `declared` says how to read text.
    pub(crate) fn get(
        &self,
        name: &str,
        declared: Option<&Variable>,
        is_for_test_folder: bool,
        diags: &mut Diagnostics,
    ) -> Option<Result<Input, Reported>> {
        let Self { root, test_folder, options, .. } = self;
        let ranked = match self.dialect {
            Dialect::Terraform if !is_for_test_folder => &[options, root][..],
            _ => &[test_folder, options, root],
        };
        Some(match ranked.iter().find_map(|offers| offers.get(name)) {
            Some((Raw::Attribute(attribute), origin)) => {
                let value = without_errors(diags, |diags| evaluate_literal(&attribute.expr, diags));
                value.map(|value| Input {
                    value,
                    origin: *origin,
                    span: Some(attribute.expr.span()),
                })
            }
            Some((Raw::Text(text), origin)) => self.read(name, declared, text, *origin, diags),
            None => {
                let text = (self.environment)(&format!("TF_VAR_{name}"))?;
                self.read(name, declared, &text, Origin::Environment, diags)
            }
        })
    }

    /// Without a declaration, Terraform reads text as an expression and OpenTofu as a string.
    fn read(
        &self,
        name: &str,
        declared: Option<&Variable>,
        text: &str,
        origin: Origin,
        diags: &mut Diagnostics,
    ) -> Result<Input, Reported> {
        if let Some(variable) = declared {
            return inputs::from_text(variable, text, origin, self.sources, diags);
        }
        let parse =
            || inputs::parse_text(name, text, self.sources, &mut Diagnostics::default()).ok();
        let parsed = (self.dialect == Dialect::Terraform).then(parse).flatten();
        Ok(Input { value: parsed.unwrap_or_else(|| Value::string(text)), origin, span: None })
    }
}
