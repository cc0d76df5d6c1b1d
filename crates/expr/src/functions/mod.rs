//! The built-in functions of both dialects.
//!
//! Each module lists its declarations first. What a declaration leaves out (nulls, unknowns,
//! marks, conversion) is done by the wrapper in `function.rs`.

mod charset;
mod choice;
mod cidr;
mod conversion;
mod crypto;
mod csv;
mod deflate;
mod encoding;
mod file;
mod float;
mod format;
mod glob;
mod graphemes;
mod list;
mod map;
mod number;
mod path;
mod pattern;
mod re2;
mod search;
mod set;
mod string;
mod template;
#[cfg(test)]
mod tests;
mod tfvars;
mod time;
mod yaml;

use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;
use terrane_value::{Refinement, Str, Type, Value, convert};

pub use self::path::{clean as clean_path, from_home, working_folder};
pub(crate) use self::template::Nesting;
pub use self::tfvars::source_of;
use crate::function::{Accepts, Call, Fault, Function, Outcome, Parameter};

type Declarations = Vec<(&'static str, Function)>;

static BUILTINS: LazyLock<FxHashMap<&'static str, Function>> = LazyLock::new(|| {
    let modules = [
        choice::declarations,
        cidr::declarations,
        conversion::declarations,
        crypto::declarations,
        encoding::declarations,
        file::declarations,
        format::declarations,
        list::declarations,
        map::declarations,
        number::declarations,
        path::declarations,
        pattern::declarations,
        search::declarations,
        set::declarations,
        string::declarations,
        template::declarations,
        time::declarations,
    ];
    modules.into_iter().flat_map(|declarations| declarations()).collect()
});

/// `try`, `can` and `convert` take expressions, so the evaluator has them.
pub fn builtin(name: &str) -> Option<&'static Function> {
    BUILTINS.get(name)
}

/// In alphabetical order.
pub fn names() -> impl Iterator<Item = &'static str> {
    let mut names: Vec<_> = BUILTINS.keys().copied().collect();
    names.sort_unstable();
    names.into_iter()
}

/// A function of the built-in provider: `provider::terraform::NAME`.
pub fn terraform_provider(name: &str) -> Option<Arc<Function>> {
    tfvars::declarations().into_iter().find(|(known, _)| *known == name).map(|(_, f)| Arc::new(f))
}

#[derive(Default)]
pub(crate) struct Caches {
    patterns: pattern::PatternCache,
    templates: template::TemplateCache,
    searched: search::SearchCache,
}

/// The longest text that a function may read, or make out of less.
const MAX_TEXT: usize = 256 << 20;

pub(crate) fn check_size(bytes: usize) -> Outcome<()> {
    if bytes > MAX_TEXT {
        return Err(Fault::new("the text would be over the limit of 256 MiB").firm());
    }
    Ok(())
}

/// The most values that a function may make out of fewer.
const MAX_VALUES: usize = 20_000_000;

fn check_count(values: usize) -> Outcome<()> {
    if values > MAX_VALUES {
        return Err(Fault::new("the result would hold more than 20 million values").firm());
    }
    Ok(())
}

fn parameter(name: &str, ty: Type) -> Parameter {
    Parameter { name: name.into(), ty, accepts: Accepts::empty() }
}

fn text(name: &str) -> Parameter {
    parameter(name, Type::String)
}

fn number(name: &str) -> Parameter {
    parameter(name, Type::Number)
}

fn any(name: &str) -> Parameter {
    parameter(name, Type::Dynamic)
}

fn list_of(name: &str, element: Type) -> Parameter {
    parameter(name, Type::list(element))
}

/// A container whose elements keep their own marks.
fn container(name: &str) -> Parameter {
    any(name).accepting(Accepts::MARKED_INSIDE)
}

/// Any value at all, without its marks.
const ANYTHING: Accepts = Accepts::NULL.union(Accepts::UNKNOWN).union(Accepts::DYNAMIC);

/// A function from one string to another.
fn text_function(name: &str, body: fn(&str) -> Outcome<String>) -> Function {
    Function::new([text(name)], Type::String, move |call| body(call.text(0)).map(Value::string))
}

fn string_list<T: Into<Str>>(strings: impl IntoIterator<Item = T>) -> Value {
    Value::list(Type::String, strings.into_iter().map(Value::string).collect())
}

fn element_type(collection: &Type) -> Type {
    collection.element().cloned().unwrap_or(Type::Dynamic)
}

fn argument_as(call: &Call, index: usize, ty: &Type) -> Outcome {
    convert(&call.args[index], ty).map_err(|error| Fault::unconvertible(index, error))
}

/// The elements of a known list, tuple or set, unless unknown elements of a set may yet merge.
fn settled_items(value: &Value) -> Option<&[Value]> {
    value.as_seq().filter(|_| value.length().is_known())
}

fn is_sequence(ty: &Type) -> bool {
    matches!(ty, Type::List(_) | Type::Set(_) | Type::Tuple(_))
}

fn starting_with(prefix: &str) -> Value {
    Value::refined(Type::String, Refinement { prefix: prefix.into(), ..Refinement::default() })
}

fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}
