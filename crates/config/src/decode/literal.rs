//! Arguments that are read for their form, or as constants.

use terrane_addr::Constraints;
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_expr::evaluate_literal;
use terrane_syntax::{Expr, ExprKind, Label, Traversal, is_identifier};
use terrane_value::{Str, Type, Value, convert};

use super::Decoder;
use crate::content::Content;
use crate::{AddressExpr, without_errors};

pub(super) fn constant(expr: &Expr, diags: &mut Diagnostics) -> Result<Value, Reported> {
    let value = without_errors(diags, |diags| evaluate_literal(expr, diags))?;
    // Only a syntax error, which is already reported, leaves a constant unknown.
    if value.is_wholly_known() { Ok(value) } else { Err(Reported) }
}

pub(super) fn to_text(
    value: &Value,
    expr: &Expr,
    diags: &mut Diagnostics,
) -> Result<Str, Reported> {
    let text = convert(value, &Type::String).ok().and_then(|it| it.as_str().cloned());
    text.ok_or_else(|| {
        diags.error(expr.span(), "Unsuitable value type", "A string is required here.")
    })
}

pub(super) fn to_versions(
    text: &str,
    expr: &Expr,
    diags: &mut Diagnostics,
) -> Result<Constraints, Reported> {
    let parsed = text.parse::<Constraints>();
    parsed
        .map_err(|error| diags.error(expr.span(), "Invalid version constraint", error.to_string()))
}

impl Decoder<'_> {
    pub(super) fn text(&mut self, expr: &Expr) -> Result<Str, Reported> {
        to_text(&constant(expr, self.diags)?, expr, self.diags)
    }

    pub(super) fn set_text(&mut self, target: &mut Option<Str>, content: &Content, name: &str) {
        if let Some(attribute) = content.get(name) {
            *target = self.text(&attribute.expr).ok();
        }
    }

    pub(super) fn flag(&mut self, content: &Content, name: &str) -> Option<bool> {
        let expr = &content.get(name)?.expr;
        let value = constant(expr, self.diags).ok()?;
        let flag = convert(&value, &Type::Bool).ok().and_then(|it| it.as_bool());
        if flag.is_none() {
            self.diags.error(
                expr.span(),
                "Unsuitable value type",
                format!("{name:?} must be true or false."),
            );
        }
        flag
    }

    pub(super) fn set_flag(&mut self, target: &mut bool, content: &Content, name: &str) {
        *target = self.flag(content, name).unwrap_or(*target);
    }

    /// A version constraint with its text. Null sets none.
    pub(super) fn versions(&mut self, expr: &Expr) -> Option<(Constraints, Str)> {
        let value = constant(expr, self.diags).ok().filter(|value| !value.is_null())?;
        let text = to_text(&value, expr, self.diags).ok()?;
        Some((to_versions(&text, expr, self.diags).ok()?, text))
    }

    pub(super) fn check_name(&mut self, label: &Label, what: &str) {
        if !is_identifier(&label.text) {
            let detail = "A name starts with a letter or an underscore, and has only letters, digits, \
                          underscores and hyphens.";
            self.diags.error(label.span, format!("Invalid {what} name"), detail);
        }
    }

    /// The items of a list that must be written out.
    pub(super) fn list(&mut self, expr: &Expr) -> Vec<Expr> {
        expr.as_list().unwrap_or_else(|| {
            let detail = "This list is read before anything is evaluated, so write it out in square brackets.";
            self.diags.error(expr.span(), "Invalid expression", detail);
            Vec::new()
        })
    }

    pub(super) fn traversal(&mut self, expr: &Expr) -> Result<Traversal, Reported> {
        // `null.second` names a provider here, though the parser sees an attribute of null.
        let address = AddressExpr::parse(expr).filter(|it| it.keys().next().is_none());
        address.map(|it| it.outline().clone()).ok_or_else(|| {
            let detail = "A plain reference is required here: names and constant indexes, with no \
                          quotes, templates, functions or operators.";
            self.diags.error(expr.span(), "Invalid expression", detail)
        })
    }

    /// The reference or keyword in a quoted string, which some arguments still accept.
    pub(super) fn unquote(&mut self, expr: &Expr) -> Option<Traversal> {
        let traversal = expr.as_quoted_traversal()?;
        let detail = format!(
            "Quotes here are a leftover from before version 0.12. Write {traversal} without them."
        );
        self.diags
            .push(Diagnostic::warning("Quoted references are deprecated", detail).at(expr.span()));
        Some(traversal)
    }

    pub(super) fn traversal_or_quoted(&mut self, expr: &Expr) -> Result<Traversal, Reported> {
        self.unquote(expr).map_or_else(|| self.traversal(expr), Ok)
    }

    pub(super) fn keyword_or_quoted<T: Copy>(
        &mut self,
        expr: &Expr,
        name: &str,
        choices: &[(&str, T)],
    ) -> Result<T, Reported> {
        let unquoted = self.unquote(expr).map(|it| Expr::new(ExprKind::Traversal(it), expr.span()));
        self.keyword(unquoted.as_ref().unwrap_or(expr), name, choices)
    }

    /// The meaning of a keyword from a fixed list.
    pub(super) fn keyword<T: Copy>(
        &mut self,
        expr: &Expr,
        name: &str,
        choices: &[(&str, T)],
    ) -> Result<T, Reported> {
        let word = expr.as_keyword();
        let chosen = choices.iter().find(|(keyword, _)| word.as_deref() == Some(keyword));
        chosen.map(|&(_, meaning)| meaning).ok_or_else(|| {
            let keywords: Vec<_> = choices.iter().map(|(keyword, _)| *keyword).collect();
            let detail = format!("The choices for {name:?} are: {}.", keywords.join(", "));
            self.diags.error(expr.span(), format!("Invalid {name:?} keyword"), detail)
        })
    }
}
