//! Matching and replacing with regular expressions.

use std::sync::Arc;

use regex::{Captures, Regex, RegexBuilder};
use terrane_value::{Str, Type, Value};

use super::{Declarations, check_size, re2, text};
use crate::environment::Cache;
use crate::function::{Call, Fault, Function, Outcome};

pub(super) fn declarations() -> Declarations {
    let searched = || [text("pattern"), text("string")];
    let replaced = [text("str"), text("substr"), text("replace")];
    vec![
        ("regex", Function::generic(searched(), match_type, regex)),
        ("regexall", Function::generic(searched(), |c| match_type(c).map(Type::list), regexall)),
        ("replace", Function::new(replaced, Type::String, replace)),
    ]
}

pub(super) type PatternCache = Cache<Str, Pattern, 1024>;

pub(super) struct Pattern {
    pub(super) regex: Regex,
    /// The name of each group, from the first. Names may repeat.
    names: Vec<Option<Str>>,
}

pub(super) fn compiled(call: &Call, source: &Str) -> Outcome<Arc<Pattern>> {
    call.environment().caches.patterns.get_or_make(source.clone(), || {
        let (translated, names) =
            re2::translate(source).map_err(|r| Fault::new(r).quoting(source))?;
        let mut builder = RegexBuilder::new(&translated);
        let regex = builder.size_limit(128 << 20).nest_limit(4 * re2::MAX_DEPTH as u32).build();
        let regex = regex.map_err(|error| match error {
            regex::Error::CompiledTooBig(_) => Fault::new("the regular expression is too large"),
            _ => Fault::new("the regular expression is not valid").quoting(source),
        })?;
        Ok(Pattern { regex, names })
    })
}

impl Pattern {
    /// The pattern of `regex` or `regexall`, where the groups decide the shape of a match.
    fn for_matching(call: &Call) -> Outcome<Arc<Self>> {
        let pattern = compiled(call, call.text(0)).map_err(|fault| fault.blaming(0))?;
        if pattern.names.windows(2).any(|pair| pair[0].is_some() != pair[1].is_some()) {
            return Err(Fault::at(0, "either every capture group must have a name, or none"));
        }
        Ok(pattern)
    }

    fn shape(&self, group: impl Fn(usize) -> Value) -> Value {
        match self.names.first() {
            None => group(0),
            Some(None) => Value::tuple((1..=self.names.len()).map(group).collect()),
            Some(Some(_)) => {
                Value::object(self.names.iter().flatten().cloned().zip((1..).map(group)))
            }
        }
    }

    fn match_type(&self) -> Type {
        self.shape(|_| Value::null(Type::String)).ty()
    }

    fn value(&self, captures: &Captures) -> Value {
        self.shape(|index| match captures.get(index) {
            Some(found) => Value::string(found.as_str()),
            None => Value::null(Type::String),
        })
    }

    fn group<'t>(&self, captures: &Captures<'t>, name: &str) -> Option<&'t str> {
        let found = match name.parse() {
            Ok(index) if name == "0" || !name.starts_with('0') => captures.get(index),
            _ => (self.names.iter().zip(1..))
                .filter(|(known, _)| known.as_deref() == Some(name))
                .find_map(|(_, index)| captures.get(index)),
        };
        found.map(|found| found.as_str())
    }

    /// Writes `template` with `$name`, `${name}` and `$$` replaced. Any other `$` is itself.
    fn expand(&self, captures: &Captures, mut template: &str, out: &mut String) {
        while let Some((before, after)) = template.split_once('$') {
            out.push_str(before);
            if let Some((name, rest)) = reference(after) {
                out.push_str(self.group(captures, name).unwrap_or_default());
                template = rest;
            } else {
                out.push('$');
                template = after.strip_prefix('$').unwrap_or(after);
            }
        }
        out.push_str(template);
    }
}

/// The name that follows a `$`, and the text after it.
fn reference(text: &str) -> Option<(&str, &str)> {
    let inner = text.strip_prefix('{');
    let start = inner.unwrap_or(text);
    let rest = start.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
    let name = &start[..start.len() - rest.len()];
    let rest = if inner.is_some() { rest.strip_prefix('}')? } else { rest };
    (!name.is_empty()).then_some((name, rest))
}

fn match_type(call: &Call) -> Outcome<Type> {
    if !call.args[0].is_known() {
        return Ok(Type::Dynamic);
    }
    Ok(Pattern::for_matching(call)?.match_type())
}

fn regex(call: &Call) -> Outcome {
    let pattern = Pattern::for_matching(call)?;
    let captures = pattern.regex.captures(call.text(1));
    Ok(pattern
        .value(&captures.ok_or_else(|| Fault::new("the pattern matches nothing in the string"))?))
}

fn regexall(call: &Call) -> Outcome {
    let pattern = Pattern::for_matching(call)?;
    let matches = pattern.regex.captures_iter(call.text(1)).map(|found| pattern.value(&found));
    Ok(Value::list(pattern.match_type(), matches.collect()))
}

fn replace(call: &Call) -> Outcome {
    let (text, wanted, replacement) = (call.text(0), call.text(1).as_str(), call.text(2));
    let Some(source) = wanted.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) else {
        check_size(text.matches(wanted).count().saturating_mul(replacement.len()))?;
        return Ok(Value::string(text.replace(wanted, replacement)));
    };
    let pattern = compiled(call, &source.into()).map_err(|fault| fault.blaming(1))?;
    let (mut out, mut done) = (String::new(), 0);
    for captures in pattern.regex.captures_iter(text) {
        let found = captures.get_match();
        out.push_str(&text[done..found.start()]);
        pattern.expand(&captures, replacement, &mut out);
        check_size(out.len())?;
        done = found.end();
    }
    Ok(Value::string(out + &text[done..]))
}
