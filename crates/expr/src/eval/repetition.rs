//! `for` expressions.

use rustc_hash::FxHashMap;
use terrane_syntax::{Expr, For};
use terrane_value::{Marks, Str, Type, Value, convert};

use super::{Evaluator, kind_of};

/// How many results the `for`s in one expression may collect between them.
pub const MAX_FOR_RESULTS: usize = 20_000_000;

/// What a `for` has gathered so far.
#[derive(Default)]
struct Results {
    values: Vec<Value>,
    /// For an object: each key's place in `values`, or in `groups`.
    places: FxHashMap<Str, usize>,
    groups: Vec<Vec<Value>>,
    marks: Marks,
    /// Set when a key or a condition is unknown or faulty.
    is_open: bool,
}

impl Results {
    /// Once the result is unknown, the peers report no unfit key or condition.
    fn passes_over(&self, value: &Value, wanted: &Type) -> bool {
        self.is_open && (value.is_null() || convert(value, wanted).is_err())
    }

    fn finish(self, each: &For) -> Value {
        let Self { mut values, places, groups, marks, is_open } = self;
        values.extend(groups.into_iter().map(Value::tuple));
        let result = match each.key {
            _ if is_open => Value::dynamic(),
            None => Value::tuple(values),
            Some(_) => {
                Value::object(places.into_iter().map(|(key, place)| (key, values[place].clone())))
            }
        };
        result.with_marks(marks)
    }
}

impl<'a> Evaluator<'a> {
    pub(super) fn for_expression(&mut self, each: &'a For) -> Value {
        let Some(collection) = self.collection(&each.head.collection) else {
            return Value::dynamic();
        };
        let (outer_locals, outer_veiled) = (self.locals.len(), self.veiled);
        self.veiled |= !collection.marks().is_empty();
        let result = self.iterate(each, &collection, outer_locals);
        self.locals.truncate(outer_locals);
        self.veiled = outer_veiled;
        result
    }

    /// The value to go through, or nothing if it is faulty or not even its type is known.
    fn collection(&mut self, expr: &'a Expr) -> Option<Value> {
        let value = self.value(expr);
        let is_container = !value.children().is_empty() || !value.ty_ref().is_primitive();
        if is_container && !value.is_null() {
            return (!value.is_untyped()).then_some(value);
        }
        self.blame(expr, "Invalid 'for' collection", move |_| {
            format!(
                "A for goes through a list, set, tuple, map or object, but this is {}.",
                kind_of(&value)
            )
        });
        None
    }

    fn bind(&mut self, each: &'a For, outer_locals: usize, key: Value, value: Value) {
        self.locals.truncate(outer_locals);
        self.locals.extend(each.head.key_name.as_ref().map(|name| (name, key)));
        self.locals.push((&each.head.value_name, value));
    }

    fn iterate(&mut self, each: &'a For, collection: &Value, outer_locals: usize) -> Value {
        let mut results = Results { marks: collection.marks(), ..Results::default() };
        // As in the peers, a faulty condition is an error even if there are no elements.
        let mut condition_marks = Marks::empty();
        if let Some(condition) = &each.condition {
            self.bind(each, outer_locals, Value::dynamic(), Value::dynamic());
            let trial =
                self.sound_value(condition).and_then(|test| self.condition(condition, &test));
            let Some(trial) = trial else { return Value::dynamic() };
            condition_marks = trial.marks();
        }
        if !collection.is_known() {
            return Value::dynamic().with_marks(results.marks | condition_marks);
        }
        for (key, value) in collection.entries() {
            if self.collected > MAX_FOR_RESULTS {
                let detail =
                    format!("One expression may produce at most {MAX_FOR_RESULTS} elements.");
                self.settled.error(each.head.collection.span(), "Too many results", detail);
                return Value::dynamic();
            }
            self.work += 1;
            self.bind(each, outer_locals, key, value.clone());
            results.is_open |= self.gather(each, &mut results).is_none();
        }
        results.finish(each)
    }

    /// Adds the result for the bound element. Gives nothing if its place cannot be told.
    fn gather(&mut self, each: &'a For, results: &mut Results) -> Option<()> {
        if let Some(condition) = &each.condition {
            let test = self.value(condition);
            results.marks |= test.marks();
            if !test.is_known() || results.passes_over(&test, &Type::Bool) {
                return None;
            }
            if !self.condition(condition, &test)?.as_bool()? {
                return Some(());
            }
        }
        self.collected += 1;
        let Some(key_expr) = &each.key else {
            results.values.push(self.value(&each.value));
            return Some(());
        };
        let key = self.value(key_expr);
        results.marks |= key.marks();
        if !key.is_known() || results.passes_over(&key, &Type::String) {
            return None;
        }
        let key = self.key(key_expr, key)?;
        let (name, value) = (key.as_str()?.clone(), self.value(&each.value));
        let next = results.places.len();
        match (*results.places.entry(name).or_insert(next), each.groups) {
            (place, false) if place == next => results.values.push(value),
            (place, true) if place == next => results.groups.push(vec![value]),
            (place, true) => results.groups[place].push(value),
            (_, false) => {
                let advice =
                    "To gather the values of each key in a list, write ... after the value.";
                // The earlier, equal key may have been a marked one.
                self.veiled |= !results.marks.is_empty();
                self.duplicate_key(key_expr, key, advice);
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use terrane_diag::{Diagnostics, Secrecy, Sources};

    use super::{Evaluator, MAX_FOR_RESULTS};

    #[test]
    fn nested_loops_share_one_limit() {
        let text = "[for a in [1, 2] : [for b in [1, 2, 3] : b]]";
        let file = Sources::default().add("main.tf", text.into(), Secrecy::Quotable);
        let is_refused = |room: usize| {
            let mut diags = Diagnostics::default();
            let expr = terrane_syntax::parse_expression(&file, &mut diags);
            let collected = MAX_FOR_RESULTS - room;
            Evaluator { collected, ..Evaluator::new(None) }.run(&expr, &mut diags);
            diags.iter().any(|error| error.summary == "Too many results")
        };
        assert!(is_refused(5) && !is_refused(8));
    }
}
