//! Metadata and label selectors, which nearly every kind has.

use super::rows::*;
use super::rules;

/// These are sent even when empty, so that an update removes our keys and not the whole map.
pub fn labels_and_annotations() -> [Field; 2] {
    [
        string_map("annotations").always_sent().check(rules::annotations()),
        string_map("labels").always_sent().check(rules::labels()),
    ]
}

fn prefix() -> Field {
    string("generate_name").replaces().doc("The start of a name, which the server completes.")
}

/// For a cluster-scoped kind whose name cannot be generated.
pub fn named() -> Table {
    table(labels_and_annotations()).with([
        string("name").optional_computed().replaces().check(rules::dns_name()),
        int("generation").computed(),
        string("resource_version").computed(),
        string("uid").computed(),
    ])
}

pub fn cluster_scoped() -> Table {
    named().with([prefix().check(rules::name_prefix()).conflicts_with("name")])
}

pub fn template() -> Table {
    named().with([prefix().check(rules::name_prefix()), string("namespace").replaces()])
}

pub fn namespaced() -> Table {
    template().edit("namespace", |it| it.default("default"))
}

/// The names of roles and bindings may hold nearly anything, such as `system:node`.
pub fn loosely_named(metadata: Table) -> Table {
    let names = [string("name").optional_computed().replaces(), prefix()];
    metadata.with(names.map(|it| it.check(rules::path_segment())))
}

/// The table of a whole object, or of a template for one.
pub fn described(metadata: Table, fields: impl IntoIterator<Item = Field>) -> Table {
    let metadata = block("metadata", metadata).required();
    // Old servers leave out metadata that is empty.
    let metadata = metadata.on_receive(|around, _| {
        let members = around["metadata"].as_object().into_iter().flatten();
        let used = members.filter(|(key, _)| *key != "managedFields");
        Ok(used.map(|(key, value)| (key.as_str(), value.clone())).collect())
    });
    table(fields.into_iter().chain([metadata]))
}

pub fn selector(is_fixed: bool) -> Table {
    let expression = fixed(is_fixed, [string("key"), string("operator"), set("values")]);
    // The official provider stores null for a selector that selects everything.
    let labels = string_map("match_labels").nullable().on_receive(|around, _| {
        Ok(if is_empty(around) { Json::Null } else { or(&around["matchLabels"], json!({})) })
    });
    table(fixed(is_fixed, [many("match_expressions", expression), labels]))
}

/// For the types that must be given the whole name.
pub fn without_prefix(object: Table) -> Table {
    object.edit("metadata", |it| it.map_table(|it| it.without(["generate_name"])))
}
