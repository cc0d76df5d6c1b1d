//! `variable`, `locals` and `output` blocks.

use terrane_addr::Subject;
use terrane_diag::{Diagnostic, Diagnostics, Reported, Span, did_you_mean};
use terrane_expr::TypeConstraint;
use terrane_syntax::{Attribute, Block, Dialect, Expr, ExprKind, Label, Shape};
use terrane_value::{PathError, Str, Type, Value, convert};

use super::call::CALL;
use super::common::subjects;
use super::literal::constant;
use super::{Decoder, Role};
use crate::content::{Content, Layout};
use crate::{Local, Module, Output, Variable};

const VARIABLE: Layout = Layout {
    attributes: &[
        "const",
        "default",
        "deprecated",
        "description",
        "ephemeral",
        "nullable",
        "sensitive",
        "type",
    ],
    blocks: &[("validation", 0)],
};
const OUTPUT: Layout = Layout {
    attributes: &[
        "depends_on",
        "deprecated",
        "description",
        "ephemeral",
        "sensitive",
        "type",
        "value",
    ],
    blocks: &[("precondition", 0)],
};
const INVALID_DEFAULT: &str = "Invalid default value for variable";

impl Decoder<'_> {
    pub(super) fn variable(&mut self, module: &mut Module, block: &Block) -> Result<(), Reported> {
        let label = &block.labels[0];
        self.check_name(label, "variable");
        if CALL.item(&label.text).is_some() {
            let detail = format!(
                "{:?} has a meaning of its own in module blocks. Choose another name.",
                label.text
            );
            self.diags.error(label.span, "Invalid variable name", detail);
        }
        let content = Content::all(&block.body, &VARIABLE, self.diags);
        let blank = Variable {
            name: label.text.clone(),
            constraint: TypeConstraint::any(),
            declares_type: false,
            default: None,
            description: None,
            sensitive: false,
            ephemeral: false,
            nullable: true,
            constant: false,
            deprecated: None,
            validations: Vec::new(),
            span: block.header,
        };
        let apply = |this: &mut Self, it: &mut Variable| this.apply_variable(it, &content, block);
        self.declare(
            &mut module.variables,
            ("variable", label.text.clone(), block.header),
            |_| Ok(blank),
            apply,
        )
    }

    fn apply_variable(&mut self, variable: &mut Variable, content: &Content, block: &Block) {
        self.set_text(&mut variable.description, content, "description");
        self.set_text(&mut variable.deprecated, content, "deprecated");
        self.check_deprecation(&mut variable.deprecated, block.header);
        self.set_flag(&mut variable.sensitive, content, "sensitive");
        self.set_flag(&mut variable.ephemeral, content, "ephemeral");
        self.set_flag(&mut variable.nullable, content, "nullable");
        self.set_flag(&mut variable.constant, content, "const");
        if variable.constant && (variable.sensitive || variable.ephemeral) {
            let detail = "The value of a const variable may be shown and stored, so it cannot be sensitive or ephemeral.";
            self.diags.error(block.header, "Invalid const variable", detail);
        }
        self.apply_type_and_default(variable, content, block.header);
        for rule in self.conditions(content, "validation") {
            if !subjects(&rule.condition)
                .any(|it| matches!(it, Subject::Variable(name) if name == variable.name))
            {
                let detail = format!(
                    "This condition must test var.{}, the variable that it belongs to.",
                    variable.name
                );
                self.diags.error(
                    rule.condition.span(),
                    "Invalid variable validation condition",
                    detail,
                );
            }
            variable.validations.push(rule);
        }
    }

    fn variable_type(&mut self, expr: &Expr) -> TypeConstraint {
        let mut constraint = TypeConstraint::any();
        match (expr.kind(), expr.as_keyword().as_deref()) {
            (ExprKind::String(old), _) => {
                let today = match old.as_str() {
                    "list" | "map" => format!("{old}(string)"),
                    _ => old.escape_debug().to_string(),
                };
                let detail =
                    format!("Types have had no quotes since version 0.12. Write `type = {today}`.");
                self.diags.error(expr.span(), "Invalid quoted type constraints", detail);
            }
            (_, Some("list")) => constraint.ty = Type::list(Type::Dynamic),
            (_, Some("map")) => constraint.ty = Type::map(Type::Dynamic),
            _ => constraint = TypeConstraint::parse(expr, self.diags),
        }
        constraint
    }

    fn apply_type_and_default(&mut self, variable: &mut Variable, content: &Content, header: Span) {
        let declared = content.get("type").map(|attribute| self.variable_type(&attribute.expr));
        // The path to a fault would show the keys of a secret map.
        let is_secret = !variable.marks().is_empty();
        if let Some(Attribute { expr, .. }) = content.get("default") {
            let mut value = constant(expr, self.diags).unwrap_or(Value::dynamic());
            if let Some(constraint) = &declared {
                if self.dialect == Dialect::OpenTofu && !is_secret {
                    warn_of_dropped_attributes(expr, &constraint.ty, self.diags);
                }
                value = self.converted_default(constraint.apply(&value), expr.span(), is_secret);
            }
            variable.default = Some(value);
        }
        variable.declares_type |= declared.is_some();
        match declared {
            // The other tools keep the original block's `optional` defaults under a new type.
            Some(constraint) if self.overriding => variable.constraint.ty = constraint.ty,
            Some(constraint) => variable.constraint = constraint,
            None => {}
        }
        let Some(default) = &mut variable.default else { return };
        if self.overriding {
            *default = self.converted_default(
                convert(default, &variable.constraint.ty),
                header,
                is_secret,
            );
        }
        if default.is_null() && !variable.nullable {
            let written = content.get("default").filter(|_| !self.overriding);
            let detail = "The default cannot be null when nullable is false.";
            self.diags.error(written.map_or(header, |it| it.expr.span()), INVALID_DEFAULT, detail);
        }
    }

    fn converted_default(
        &mut self,
        converted: Result<Value, PathError>,
        span: Span,
        is_secret: bool,
    ) -> Value {
        converted.unwrap_or_else(|error| {
            let reason = if is_secret { String::new() } else { format!(": {error}") };
            let detail = format!("The default does not fit the variable's type{reason}.");
            self.diags.error(span, INVALID_DEFAULT, detail);
            Value::dynamic()
        })
    }

    /// Terraform takes a blank message, and OpenTofu refuses it.
    fn check_deprecation(&mut self, message: &mut Option<Str>, span: Span) {
        if self.dialect == Dialect::OpenTofu && message.take_if(|it| it.trim().is_empty()).is_some()
        {
            self.diags.error(
                span,
                "Empty deprecation message",
                "Say in \"deprecated\" what to use instead.",
            );
        }
    }

    pub(super) fn locals(&mut self, module: &mut Module, block: &Block) -> Result<(), Reported> {
        let mut result = Ok(());
        for attribute in block.body.attributes(self.diags) {
            let (name, span) = (attribute.name, attribute.span);
            self.check_name(
                &Label { text: name.clone(), span: attribute.name_span },
                "local value",
            );
            let local = Local { name: name.clone(), expr: attribute.expr, span };
            let blank = |_: &mut Self| Ok(local.clone());
            let replace = |_: &mut Self, it: &mut Local| it.clone_from(&local);
            result = result.and(self.declare(
                &mut module.locals,
                ("local value", name, span),
                blank,
                replace,
            ));
        }
        result
    }

    pub(super) fn output(&mut self, module: &mut Module, block: &Block) -> Result<(), Reported> {
        let label = &block.labels[0];
        self.check_name(label, "output");
        let content = Content::all(&block.body, &OUTPUT, self.diags);
        let blank = |this: &mut Self| {
            Ok(Output {
                name: label.text.clone(),
                expr: this.required_expr(&content, "value"),
                constraint: None,
                sensitive: false,
                ephemeral: false,
                description: None,
                deprecated: None,
                depends_on: Vec::new(),
                preconditions: Vec::new(),
                span: block.header,
            })
        };
        let apply = |this: &mut Self, it: &mut Output| this.apply_output(it, &content);
        self.declare(
            &mut module.outputs,
            ("output", label.text.clone(), block.header),
            blank,
            apply,
        )
    }

    fn apply_output(&mut self, output: &mut Output, content: &Content) {
        if let Some(value) = content.get("value") {
            output.expr = value.expr.clone();
        }
        if let Some(attribute) = content.get("type") {
            output.constraint = Some(TypeConstraint::parse(&attribute.expr, self.diags));
        }
        self.set_text(&mut output.description, content, "description");
        self.set_text(&mut output.deprecated, content, "deprecated");
        self.set_flag(&mut output.sensitive, content, "sensitive");
        self.set_flag(&mut output.ephemeral, content, "ephemeral");
        if output.ephemeral && self.role == Role::Root {
            let detail = "The outputs of a root module are stored, so they cannot be ephemeral.";
            self.late.error(output.span, "Ephemeral output not allowed", detail);
        }
        if let Some(attribute) = content.get("deprecated") {
            self.check_deprecation(&mut output.deprecated, attribute.span);
        }
        self.depends_on(&mut output.depends_on, content);
        output.preconditions.extend(self.conditions(content, "precondition"));
        if let Some(attribute) = content.get("deprecated")
            && (self.role, self.dialect) == (Role::Root, Dialect::Terraform)
        {
            let detail = "No module calls the root module, so nobody would see this warning. Remove the argument.";
            self.late.error(attribute.span, "Root module output deprecated", detail);
        }
    }

    /// A stand-in takes the place of a missing argument, so that the rest of the block is checked.
    pub(super) fn required_expr(&mut self, content: &Content, name: &str) -> Expr {
        match content.require(name, self.diags) {
            Ok(attribute) => attribute.expr.clone(),
            Err(Reported) => Expr::new(ExprKind::Invalid, content.span),
        }
    }
}

/// Conversion drops the attributes that an object type lacks, which hides misspellings.
fn warn_of_dropped_attributes(expr: &Expr, ty: &Type, diags: &mut Diagnostics) {
    for (index, item) in expr.as_list().unwrap_or_default().iter().enumerate() {
        let item_type = if let Type::Tuple(types) = ty { types.get(index) } else { ty.element() };
        item_type.inspect(|ty| warn_of_dropped_attributes(item, ty, diags));
    }
    for (key, value) in expr.as_map().unwrap_or_default() {
        let Ok(name) = constant(&key, &mut Diagnostics::default()) else { continue };
        let Some(name) = name.as_str() else { continue };
        if let Some(ty) = ty.attribute(name).or(ty.element()) {
            warn_of_dropped_attributes(&value, ty, diags);
        } else if let Type::Object(object) = ty {
            let suggestion = did_you_mean(name, object.iter().map(|(name, _)| name));
            let detail = format!("The variable's type has no attribute {name:?} here.{suggestion}");
            diags.push(Diagnostic::warning("Object attribute is ignored", detail).at(key.span()));
        }
    }
}
