//! Evaluation that cannot reach the disk, with variables of every kind.

use terrane_diag::{Diagnostics, Reported, Sources};
use terrane_expr::{Environment, Phase, Scope};
use terrane_syntax::{Dialect, Expr, Free, Traversal};
use terrane_value::{Marks, Type, Value};

pub fn environment(dialect: Dialect) -> Environment {
    Environment::new(dialect, Phase::Plan { timestamp: Default::default() }, Sources::default())
}

pub fn scope() -> impl Scope {
    Variables(environment(Dialect::OpenTofu))
}

/// An expression that names an impure function is not evaluated.
pub fn evaluate(expr: &Expr, diags: &mut Diagnostics) -> Value {
    let mut pure = true;
    expr.visit_free(&mut |free| {
        if let Free::Call { name, .. } = free {
            pure &= is_pure(name);
        }
    });
    if !pure {
        return Value::dynamic();
    }
    let scope = scope();
    terrane_expr::explain(expr, &scope);
    terrane_expr::evaluate(expr, &scope, diags)
}

/// A template can call any function, and the path functions read the process's surroundings.
fn is_pure(function: &str) -> bool {
    !terrane_expr::is_impure(function)
        && !["file", "template", "abspath", "pathexpand"].iter().any(|part| function.contains(part))
}

/// One letter names each kind of value, so that a small mutation swaps one for another.
struct Variables(Environment);

impl Scope for Variables {
    fn lookup(
        &self,
        traversal: &Traversal,
        diags: &mut Diagnostics,
    ) -> Result<(Value, usize), Reported> {
        let secret = || Value::string("secret").with_marks(Marks::SENSITIVE);
        let mixed = || vec![Value::string("a"), Value::unknown(Type::String), secret()];
        let named = || ["a", "b", "c"].map(Into::into).into_iter().zip(mixed());
        let value = match traversal.root.as_str() {
            "b" => Value::unknown(Type::Bool),
            "c" => Value::unknown_not_null(Type::list(Type::String)),
            "d" => Value::dynamic(),
            "e" => Value::list(Type::Number, Vec::new()).with_marks(Marks::EPHEMERAL),
            "l" => Value::list(Type::String, mixed()),
            "m" => Value::map(Type::String, named()),
            "n" => Value::unknown(Type::Number),
            "o" => Value::object(named()),
            "s" => secret(),
            "t" => Value::set(Type::String, mixed()),
            "u" => Value::unknown(Type::String),
            "z" => Value::null(Type::map(Type::String)),
            _ => return Err(diags.error(traversal.span, "Unknown variable", "")),
        };
        Ok((value, 0))
    }

    fn environment(&self) -> &Environment {
        &self.0
    }
}
