//! Checks a configured object against the rules of its table.

use terrane_provider::Problem;
use terrane_value::{Path, Step, Value};

use super::{Field, Table};

impl Table {
    /// What is unknown is checked once it is known.
    pub fn validate(&self, config: &Value) -> Vec<Problem> {
        let mut problems = Vec::new();
        self.validate_at(config, &Path::default(), &mut problems);
        problems
    }

    fn validate_at(&self, config: &Value, at: &Path, problems: &mut Vec<Problem>) {
        if config.as_fields().is_none() {
            return;
        }
        for (field, value) in self.fields().iter().zip(config.children()) {
            if field.is_unset(value) || !value.is_known() {
                continue;
            }
            let path = at.join(Step::Attribute(field.name.clone()));
            if let Some(advice) = &field.deprecation {
                let title = format!("Argument {:?} is deprecated", field.name);
                problems.push(Problem::warning(title, advice.as_str()).at(path.clone()));
            }
            for fault in field.faults(value).chain(self.clashes(field, config)) {
                let detail = format!("{:?} {fault}.", field.name);
                problems.push(Problem::error("Invalid argument value", detail).at(path.clone()));
            }
            match &field.nested {
                Some(it) if it.nesting.is_single() => it.table.validate_at(value, &path, problems),
                Some(it) => value.steps().for_each(|(step, object)| {
                    it.table.validate_at(object, &path.join(step), problems);
                }),
                None => {}
            }
        }
        for error in self.hooks.rules.iter().filter_map(|rule| rule(config).err()) {
            for problem in error.into_problems("Invalid configuration", self) {
                let inner = problem.path.iter().flat_map(|path| &path.0);
                let path = Path(at.0.iter().chain(inner).cloned().collect());
                problems.push(Problem { path: Some(path).filter(|it| !it.is_empty()), ..problem });
            }
        }
    }

    fn clashes(&self, field: &Field, config: &Value) -> impl Iterator<Item = String> {
        let is_set = |name: &str| {
            let (other, value) = self.field(name).zip(config.get(name))?;
            value.is_known().then(|| !other.is_unset(value))
        };
        let conflicts = field.conflicts.iter().filter(move |name| is_set(name) == Some(true));
        let missing = field.needs.iter().filter(move |name| is_set(name) == Some(false));
        (conflicts.map(|name| format!("cannot be set together with {name:?}")))
            .chain(missing.map(|name| format!("can be set only together with {name:?}")))
    }
}

impl Field {
    fn faults(&self, value: &Value) -> impl Iterator<Item = String> {
        let is_known = value.is_wholly_known();
        // The engine counts blocks itself.
        let count = Some(value.children().len()).filter(|_| is_known && !self.is_block());
        let (min, max) = (self.min_items, self.max_items);
        let is_fraction =
            self.is_whole && value.as_number().is_some_and(|it| it.to_i64().is_none());
        let built_in = [
            is_fraction.then(|| "must be a whole number that fits in 64 bits".to_owned()),
            count.filter(|&count| count < min).map(|_| format!("needs at least {min} element(s)")),
            count
                .filter(|&n| max > 0 && n > max)
                .map(|_| format!("takes at most {max} element(s)")),
        ];
        let checks = self.checks.iter().filter(move |_| is_known);
        built_in.into_iter().flatten().chain(checks.filter_map(|check| check(value).err()))
    }
}
