//! Hides secrets that have passed through `terraform_data` or a remote state's `defaults`, or into a
//! Kubernetes manifest's `object`.
//!
//! The first copies `input` to `output` without its marks, and configurations rely on that. So the copies
//! are found by their text, and marked only in the views for people.

use std::collections::{BTreeSet, HashSet};

use aho_corasick::AhoCorasick;
use terrane_addr::Resource;
use terrane_plan::{Plan, RelevantAttribute};
use terrane_provider::{echo_source, echoed_argument, echoing_type};
use terrane_state::{Object, State};
use terrane_value::{Marks, Path, Step, Str, Value};

/// A shorter secret is looked for only as a whole string, or it would hide much that is unrelated.
const DISTINCTIVE_LENGTH: usize = 6;

/// The sensitive strings in the `input` of some `terraform_data` objects.
#[derive(Default)]
pub(crate) struct Echoes {
    whole: HashSet<Str>,
    within: Option<AhoCorasick>,
}

impl Echoes {
    pub fn of_state(state: &State) -> Self {
        Self::of(stored_sources(state, |_| true))
    }

    /// Leaves out the objects that nothing reads, whose secrets can recur only by chance.
    pub fn of_plan(plan: &Plan) -> Self {
        let reads_output = |attribute: &&RelevantAttribute| match attribute.path.0.first() {
            Some(Step::Attribute(name)) => name == "output" || name == "outputs",
            _ => true,
        };
        let relevant =
            plan.relevant_attributes.iter().filter(reads_output).map(|it| &it.resource.resource);
        let stored = plan.prior_state.objects().flat_map(|(.., object)| &*object.dependencies);
        let read: BTreeSet<_> =
            relevant.chain(stored.map(|it| &it.resource)).filter(|it| echoes(it)).collect();
        // Nothing says what the state's outputs, or the arguments of actions, were made from.
        let is_untraced = !plan.prior_state.outputs.is_empty() || !plan.invocations.is_empty();
        let is_read = |resource: &Resource| is_untraced || read.contains(resource);
        let planned = plan
            .changes
            .iter()
            .filter(|change| echoes(&change.addr.resource) && is_read(&change.addr.resource));
        let planned =
            planned.filter_map(|it| echo_source(&it.addr.resource.type_name, &it.after).cloned());
        Self::of(stored_sources(&plan.prior_state, is_read).chain(planned))
    }

    fn of(arguments: impl Iterator<Item = Value>) -> Self {
        let mut whole = HashSet::new();
        arguments.for_each(|argument| collect(&argument, &mut whole));
        let long: Vec<_> = whole.iter().filter(|text| text.len() >= DISTINCTIVE_LENGTH).collect();
        let within = (!long.is_empty())
            .then(|| AhoCorasick::new(long.iter().map(|text| text.as_bytes())).ok())
            .flatten();
        Self { whole, within }
    }

    /// Whether an object depends on a `terraform_data`, however indirectly.
    pub fn may_reach(object: &Object) -> bool {
        object.dependencies.iter().any(|dependency| echoes(&dependency.resource))
    }

    /// Marks each string that holds one of the secrets.
    pub fn hide(&self, value: &Value) -> Value {
        self.hide_beside(value, &[value])
    }

    /// Leaves alone what any version has marked: it is hidden anyway, and the change of marks is news.
    fn hide_beside(&self, value: &Value, versions: &[&Value]) -> Value {
        let is_marked = |version: &&Value| version.marks().contains(Marks::SENSITIVE);
        let is_echo = |text: &Str| {
            self.whole.contains(text)
                || self.within.as_ref().is_some_and(|secrets| secrets.is_match(text.as_bytes()))
        };
        match value.as_str() {
            _ if self.whole.is_empty() || versions.iter().any(is_marked) => value.clone(),
            Some(text) if is_echo(text) => value.with_marks(Marks::SENSITIVE),
            _ => value.map_children(|step, child| {
                let others = versions.iter().filter_map(|version| version.child(&step));
                self.hide_beside(child, &others.chain([child]).collect::<Vec<_>>())
            }),
        }
    }

    /// Hides the echoes in these versions of one object. What is sensitive in the copied argument of
    /// any version is hidden in the copy of all, whatever its type.
    pub fn hide_in_object<const N: usize>(
        &self,
        resource: &Resource,
        versions: [&Value; N],
    ) -> [Value; N] {
        let hidden = versions.map(|object| self.hide_beside(object, &versions));
        let Some((source, copy)) = echoed_argument(&resource.type_name) else { return hidden };
        let part = |name| versions.iter().filter_map(move |object| object.get(name));
        let mut paths: Vec<_> =
            part(source).flat_map(|it| it.marked_paths(Marks::SENSITIVE)).collect();
        if paths.is_empty() || !part(copy).any(|it| it.is_known() && !it.is_null()) {
            return hidden;
        }
        // A cluster does not keep everything in its place.
        let mut moved = Self::default();
        if !echoes(resource) {
            paths.extend(paths.iter().filter_map(in_secret_data).collect::<Vec<_>>());
            moved = Self::of(part(source).cloned());
        }
        hidden.map(|object| {
            object.map_children(|step, child| match step {
                Step::Attribute(name) if name == copy => {
                    moved.hide(&child.with_marked_paths(&paths, Marks::SENSITIVE))
                }
                _ => child.clone(),
            })
        })
    }
}

/// Where Kubernetes stores, in base64, what a secret is given as `stringData`.
fn in_secret_data(path: &Path) -> Option<Path> {
    let (Step::Attribute(name) | Step::Key(name), rest) = path.0.split_first()? else {
        return None;
    };
    (name == "stringData").then(|| Path([&[Step::Attribute("data".into())], rest].concat()))
}

fn echoes(resource: &Resource) -> bool {
    echoing_type(&resource.type_name).is_some()
}

/// The copied arguments of the stored objects that have a sensitive part.
fn stored_sources(
    state: &State,
    wanted: impl Fn(&Resource) -> bool,
) -> impl Iterator<Item = Value> {
    let resources = state.resources.iter();
    let sources =
        resources.filter(move |(addr, _)| echoes(&addr.resource) && wanted(&addr.resource));
    sources.flat_map(|(addr, resource)| {
        let type_name = &addr.resource.type_name;
        (resource.instances.values().flat_map(|instance| instance.objects()))
            .filter(|(_, object)| !object.sensitive_paths.is_empty())
            .filter_map(|(_, object)| object.decode(echoing_type(type_name)?).ok())
            .filter_map(|object| echo_source(type_name, &object).cloned())
    })
}

fn collect(value: &Value, secrets: &mut HashSet<Str>) {
    value.visit_marked_leaves(Marks::SENSITIVE, &mut |leaf| {
        secrets.extend(leaf.as_str().filter(|text| !text.is_empty()).cloned());
    });
}

#[cfg(test)]
mod tests {
    use terrane_addr::ResourceInstance;
    use terrane_value::json::decode_implied;

    use super::*;

    #[test]
    fn a_manifests_secrets_are_hidden_in_its_object() {
        let secret = |text| Value::string(text).with_marks(Marks::SENSITIVE);
        let manifest = Value::object([
            ("stringData".into(), Value::object([("key".into(), secret("first"))])),
            ("list".into(), Value::tuple(vec![secret("second")])),
        ]);
        let object = r#"{"stringData": {"key": "first"}, "data": {"key": "Zmlyc3Q=", "other": ""},
                         "list": ["drifted", "second", "plain"], "note": "was second"}"#;
        let object = decode_implied(object).unwrap();
        let resource = Value::object([("manifest".into(), manifest), ("object".into(), object)]);
        let addr: ResourceInstance = "kubernetes_manifest.a".parse().unwrap();
        let [shown] = Echoes::default().hide_in_object(&addr.resource, [&resource]);
        let paths = shown.get("object").unwrap().marked_paths(Marks::SENSITIVE);
        let paths: BTreeSet<_> = paths.iter().map(ToString::to_string).collect();
        let expected = [".data.key", ".list[0]", ".list[1]", ".note", ".stringData.key"];
        assert_eq!(Vec::from_iter(paths), expected);
    }
}
