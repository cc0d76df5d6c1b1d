//! Hides secrets that have passed through `terraform_data`.
//!
//! It copies `input` to `output` without its marks, and configurations rely on that. So the copies
//! are found by their text, and marked only in the views for people.

use std::collections::{BTreeSet, HashSet};

use aho_corasick::AhoCorasick;
use terrane_addr::Resource;
use terrane_plan::{Plan, RelevantAttribute};
use terrane_provider::builtin;
use terrane_state::{Object, State};
use terrane_value::{Marks, Step, Str, Value};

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
            Some(Step::Attribute(name)) => name == "output",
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
        let planned = planned.map(|change| change.after.clone());
        Self::of(stored_sources(&plan.prior_state, is_read).chain(planned))
    }

    fn of(objects: impl Iterator<Item = Value>) -> Self {
        let mut whole = HashSet::new();
        for object in objects {
            object.get("input").into_iter().for_each(|input| collect(input, &mut whole));
        }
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

    /// Hides the echoes in these versions of one object. What is sensitive in the `input` of any
    /// version of a `terraform_data` is hidden in the `output` of all, whatever its type.
    pub fn hide_in_object<const N: usize>(
        &self,
        resource: &Resource,
        versions: [&Value; N],
    ) -> [Value; N] {
        let part = |name| versions.iter().filter_map(move |object| object.get(name));
        let inputs = part("input").filter(|_| echoes(resource));
        let paths: Vec<_> = inputs.flat_map(|input| input.marked_paths(Marks::SENSITIVE)).collect();
        let was_echoed = part("output").any(|output| output.is_known() && !output.is_null());
        versions.map(|object| match paths.is_empty() || !was_echoed {
            true => self.hide_beside(object, &versions),
            false => self.hide_beside(object, &versions).map_children(|step, child| match step {
                Step::Attribute(name) if name == "output" => {
                    child.with_marked_paths(&paths, Marks::SENSITIVE)
                }
                _ => child.clone(),
            }),
        })
    }
}

fn echoes(resource: &Resource) -> bool {
    resource.type_name == builtin::TYPE_NAME
}

/// The stored `terraform_data` objects that have a sensitive part.
fn stored_sources(
    state: &State,
    wanted: impl Fn(&Resource) -> bool,
) -> impl Iterator<Item = Value> {
    let resources = state.resources.iter();
    let sources =
        resources.filter(move |(addr, _)| echoes(&addr.resource) && wanted(&addr.resource));
    let objects = sources.flat_map(|(_, resource)| resource.instances.values());
    objects
        .flat_map(|instance| instance.objects())
        .filter(|(_, object)| !object.sensitive_paths.is_empty())
        .filter_map(|(_, object)| object.decode(builtin::OBJECT.ty()).ok())
}

fn collect(value: &Value, secrets: &mut HashSet<Str>) {
    value.visit_marked_leaves(Marks::SENSITIVE, &mut |leaf| {
        secrets.extend(leaf.as_str().filter(|text| !text.is_empty()).cloned());
    });
}
