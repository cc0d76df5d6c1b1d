//! Attributes, indexes and splats.

use terrane_diag::{Span, did_you_mean};
use terrane_syntax::{Accessor, Expr, StepKey, TraversalStep};
use terrane_value::{Data, Number, Refinement, Str, Type, Value, convert, normalize};

use super::fault::Disclosure;
use super::{Evaluator, kind_of};

/// Why an attribute or element could not be had.
#[derive(Clone, Copy)]
pub(super) enum Miss {
    NullTarget,
    /// The target has no attributes, or cannot be indexed.
    WrongTarget,
    WrongKey,
    Absent,
}

/// An attribute of an object or an element of a map, without the target's marks.
fn member(target: &Value, name: &Str) -> Result<Value, Miss> {
    let normalized = (!name.is_ascii()).then(|| normalize(name.clone()));
    let name = normalized.as_ref().unwrap_or(name);
    match target.data() {
        Data::Object(fields) | Data::Map(fields) => fields.get(name).cloned().ok_or(Miss::Absent),
        Data::Null(_) => Err(Miss::NullTarget),
        Data::Unknown(unknown) => match unknown.ty() {
            Type::Dynamic => Ok(Value::dynamic()),
            Type::Map(element) => Ok(Value::unknown(Type::clone(element))),
            Type::Object(object) => {
                object.get(name).cloned().map(Value::unknown).ok_or(Miss::Absent)
            }
            _ => Err(Miss::WrongTarget),
        },
        _ => Err(Miss::WrongTarget),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Container {
    List,
    Tuple,
    Map,
    Object,
    Set,
    Untyped,
    None,
}

/// Avoids working out the full type of a known value.
fn container_of(value: &Value) -> Container {
    match value.data() {
        Data::Tuple(_) => Container::Tuple,
        Data::Object(_) => Container::Object,
        Data::List(_) => Container::List,
        Data::Map(_) => Container::Map,
        _ => match value.ty_ref() {
            Type::Tuple(_) => Container::Tuple,
            Type::Object(_) => Container::Object,
            Type::List(_) => Container::List,
            Type::Map(_) => Container::Map,
            Type::Set(_) => Container::Set,
            Type::Dynamic => Container::Untyped,
            _ => Container::None,
        },
    }
}

fn index(target: &Value, key: &Value) -> Result<Value, Miss> {
    let container = container_of(target);
    let key_type = match container {
        _ if target.is_null() => return Err(Miss::NullTarget),
        _ if key.is_null() => return Err(Miss::WrongKey),
        _ if key.is_untyped() || container == Container::Untyped => {
            return Ok(Value::dynamic().with_marks(target.marks()));
        }
        Container::List | Container::Tuple => Type::Number,
        Container::Map | Container::Object => Type::String,
        _ => return Err(Miss::WrongTarget),
    };
    let key = convert(key, &key_type).map_err(|_| Miss::WrongKey)?;
    let element = match (key.data(), target.as_seq()) {
        (Data::String(name), _) => member(target, name)?,
        (Data::Number(number), Some(elements)) => at(elements, number)?.clone(),
        (Data::Number(number), None) if container == Container::Tuple => {
            Value::unknown(at(target.ty_ref().children(), number)?.clone())
        }
        _ => Value::unknown(target.ty_ref().element().cloned().unwrap_or(Type::Dynamic)),
    };
    // The peers pass on a key's marks only when it picks an element of a list, tuple or map.
    let picks = key.is_known() && (target.is_known() || container == Container::Tuple);
    let key_marks =
        if picks && container != Container::Object { key.marks() } else { Default::default() };
    Ok(element.with_marks(target.marks() | key_marks))
}

fn at<'t, T>(items: &'t [T], position: &Number) -> Result<&'t T, Miss> {
    position.to_usize().and_then(|position| items.get(position)).ok_or(Miss::Absent)
}

fn key_value(key: &StepKey) -> Value {
    match key {
        StepKey::Attribute(name) | StepKey::String(name) => Value::string(name.clone()),
        StepKey::Number(text) => {
            Number::parse(text).map_or(Value::null(Type::Number), Value::number)
        }
    }
}

pub(super) fn static_step(target: &Value, key: &StepKey) -> Result<Value, Miss> {
    match key {
        StepKey::Attribute(name) => Ok(member(target, name)?.with_marks(target.marks())),
        _ => index(target, &key_value(key)),
    }
}

/// Spreadsheets in many countries save CSV with semicolons, which reads as one column.
fn suggest(name: &str, names: &[Str]) -> String {
    match names {
        [only] if only.split([';', '\t']).any(|column| column == name) => format!(
            " It has only {only:?}. If that is from a CSV separated by semicolons or tabs, save \
             the file with commas."
        ),
        _ => did_you_mean(name, names),
    }
}

fn describe_absence(target: &Value, key: &Value, disclosure: Disclosure) -> String {
    let (container, shown) = (container_of(target), disclosure.show(key));
    if matches!(container, Container::Map | Container::Object) {
        let names = match target.as_fields() {
            Some(fields) => fields.keys(),
            None => target.ty_ref().as_object().map_or(&[][..], |object| object.names()),
        };
        let suggestion = match key.as_str() {
            Some(name) if disclosure.allows(target) && disclosure.allows(key) => {
                suggest(name, names)
            }
            _ => String::new(),
        };
        let lacks =
            if container == Container::Map { "map has no key" } else { "object has no attribute" };
        return format!("This {lacks} {shown}.{suggestion}");
    }
    let range = match target.length_range().0 {
        _ if !disclosure.allows(target) => "Indexes are whole numbers, counted from 0.".to_owned(),
        0 => "It is empty.".to_owned(),
        1 => "Its only index is 0.".to_owned(),
        length => format!("Its indexes are the whole numbers from 0 to {}.", length - 1),
    };
    format!("There is no element {shown} in {}. {range}", kind_of(target))
}

fn describe(
    miss: Miss,
    target: &Value,
    key: &Value,
    dotted: bool,
    disclosure: Disclosure,
) -> String {
    let kind = kind_of(target);
    match (miss, container_of(target)) {
        (Miss::NullTarget, _) => "This value is null, so nothing can be read from it. Test it \
                                  against null first, or give a fallback with try()."
            .to_owned(),
        (Miss::Absent, _) => describe_absence(target, key, disclosure),
        (Miss::WrongKey, _) if key.is_null() => "An index cannot be null.".to_owned(),
        (Miss::WrongKey, Container::List | Container::Tuple) => {
            format!("This is {kind}, so its index must be a number, not {}.", kind_of(key))
        }
        (Miss::WrongKey, _) => {
            format!("This is {kind}, so its key must be a string, not {}.", kind_of(key))
        }
        (_, Container::Set) => format!(
            "This is {kind}, whose elements have no index or key. Go through it with a for \
             expression or [*], or convert it with tolist()."
        ),
        (_, Container::List | Container::Tuple) => format!(
            "This is {kind}, which has no attributes of its own. Pick an element first, as in \
             [0].name, or read from all of them with [*].name."
        ),
        _ => format!(
            "This is {kind}, which has no {}.",
            if dotted { "attributes" } else { "elements" }
        ),
    }
}

impl<'a> Evaluator<'a> {
    fn miss(&mut self, miss: Miss, target: Value, key: Value, dotted: bool, span: Span) -> Value {
        let summary = match (miss, dotted) {
            (Miss::NullTarget, true) => "Attempt to get attribute from null value",
            (Miss::NullTarget, false) => "Attempt to index null value",
            (_, true) => "Unsupported attribute",
            (_, false) => "Invalid index",
        };
        self.fail(span, summary, move |disclosure| {
            describe(miss, &target, &key, dotted, disclosure)
        })
    }

    fn step(&mut self, target: Value, step: &TraversalStep) -> Value {
        static_step(&target, &step.key).unwrap_or_else(|miss| {
            let dotted = matches!(step.key, StepKey::Attribute(_));
            self.miss(miss, target, key_value(&step.key), dotted, step.span)
        })
    }

    pub(super) fn steps(&mut self, value: Value, steps: &[TraversalStep]) -> Value {
        steps.iter().fold(value, |value, step| self.step(value, step))
    }

    pub(super) fn access(&mut self, source: &'a Expr, accessors: &'a [Accessor]) -> Value {
        let faults = self.faults.len();
        let value = self.value(source);
        self.accessors(value, accessors, faults)
    }

    /// `faults` is how many there were before `value` was computed.
    fn accessors(&mut self, value: Value, accessors: &'a [Accessor], faults: usize) -> Value {
        accessors.iter().fold(value, |value, accessor| match accessor {
            Accessor::Step(step) => self.step(value, step),
            Accessor::Index { key, span } => {
                let key = self.value(key);
                index(&value, &key).unwrap_or_else(|miss| self.miss(miss, value, key, false, *span))
            }
            Accessor::Splat { .. } if self.faults.len() > faults => Value::dynamic(),
            Accessor::Splat { each, span } => self.splat(&value, each, *span),
        })
    }

    fn each(&mut self, element: Value, each: &'a [Accessor]) -> Value {
        self.accessors(element, each, self.faults.len())
    }

    fn splat(&mut self, source: &Value, each: &'a [Accessor], span: Span) -> Value {
        let container = container_of(source);
        let is_sequence = matches!(container, Container::List | Container::Set | Container::Tuple);
        let result = match source.data() {
            Data::Null(_) if is_sequence => {
                return self.fail(span, "Splat of null value", |_| {
                    "This list, set or tuple is null, so there is nothing to go through.".into()
                });
            }
            Data::Null(_) => Value::tuple(Vec::new()),
            _ if container == Container::Untyped => Value::dynamic(),
            Data::Unknown(_) if is_sequence => self.splat_unknown(source, each),
            Data::List(_) if each.is_empty() => source.clone(),
            _ if is_sequence => self.splat_known(source, each, span),
            _ => {
                let single = self.splat_known(&Value::tuple(vec![source.clone()]), each, span);
                // An unknown that turns out to be null gives no elements at all.
                let may_be_null = source.refinement().is_some_and(|known| !known.not_null);
                if may_be_null { Value::dynamic() } else { single }
            }
        };
        result.with_marks(source.marks())
    }

    /// The type that a splat gives for a list, set or tuple of this type.
    fn splat_type(&mut self, source: &Type, each: &'a [Accessor]) -> Type {
        let mut result_of = |element: &Type| self.each(Value::unknown(element.clone()), each).ty();
        match source.element() {
            Some(element) => Type::list(result_of(element)),
            None => Type::tuple(source.children().iter().map(result_of)),
        }
    }

    fn splat_unknown(&mut self, source: &Value, each: &'a [Accessor]) -> Value {
        let (min_length, max_length) = source.length_range();
        let refinement = Refinement { min_length, max_length, ..Refinement::not_null() };
        Value::refined(self.splat_type(source.ty_ref(), each), refinement)
    }

    fn splat_known(&mut self, source: &Value, each: &'a [Accessor], span: Span) -> Value {
        let faults = self.faults.len();
        let results: Vec<_> =
            source.children().iter().map(|item| self.each(item.clone(), each)).collect();
        self.work += results.len();
        if self.faults.len() > faults {
            let faults = self.faults.len();
            let ty = self.splat_type(source.ty_ref(), each);
            self.faults.truncate(faults);
            return Value::unknown(ty);
        }
        if matches!(source.data(), Data::Tuple(_)) {
            return Value::tuple(results);
        }
        if results.is_empty() {
            let ty = self.splat_type(source.ty_ref(), each);
            return Value::list(ty.element().cloned().unwrap_or(Type::Dynamic), results);
        }
        let mut types = results.iter().map(Value::ty_ref).filter(|ty| !ty.is_dynamic());
        if types.next().is_some_and(|first| types.any(|other| other != first)) {
            return self.fail(span, "Invalid nested splat expressions", |_| {
                "The results differ in type, so they cannot form a list. Use a for expression."
                    .into()
            });
        }
        Value::list(Type::Dynamic, results)
    }
}
