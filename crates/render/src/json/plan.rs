//! `show -json` of a plan.

use std::collections::BTreeMap;

use serde::Serialize;
use terrane_config::{Config, Schemas};
use terrane_diag::Diagnostic;
use terrane_plan::{Action, Change, Importing, OutputChange, Plan, Reason};
use terrane_provider::{Block, ResourceSchema};
use terrane_syntax::Dialect;
use terrane_value::{Marks, Value};

use super::actions::PlannedAction;
use super::checks::{self, Check};
use super::config::Configuration;
use super::state::{self, Identity, Module, Object, Output, Values};
use super::value::{self, Known, Naming, Quality, Shadow};
use crate::stored::{ModuleTree, schema_of};

/// Fails if `schemas` lacks a type that the plan uses.
pub fn plan(plan: &Plan, config: &Config, schemas: &Schemas) -> Result<String, Diagnostic> {
    let dialect = config.dialect();
    let decoder = state::Decoder::new(schemas, dialect);
    let prior_state = state::Document::new(&plan.prior_state, &decoder);
    let changes = |changes| ResourceChange::all(changes, dialect);
    let relevant = plan.relevant_attributes.iter().map(|relevant| RelevantAttribute {
        resource: relevant.resource.to_string(),
        attribute: value::path(&relevant.path),
    });
    decoder.check(super::compact(&Document {
        format_version: "1.2",
        terraform_version: dialect.version(),
        variables: variables(plan, config),
        planned_values: planned_values(plan, schemas, dialect)?,
        resource_drift: changes(&plan.drift),
        resource_changes: changes(&plan.changes),
        action_invocations: PlannedAction::all(plan),
        output_changes: plan
            .outputs
            .iter()
            .map(|(name, change)| (name.as_str(), Edit::of_output(change)))
            .collect(),
        prior_state: prior_state.values.is_some().then_some(prior_state),
        configuration: Configuration::new(config, schemas)?,
        relevant_attributes: relevant.collect(),
        checks: checks::all(&plan.checks),
        timestamp: plan.timestamp.strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
        verdict: (dialect == Dialect::Terraform)
            .then(|| Verdict { applyable: plan.is_applyable(), complete: plan.is_complete() }),
        errored: plan.errored,
    }))
}

#[derive(Serialize)]
struct Document<'a> {
    format_version: &'static str,
    terraform_version: &'static str,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    variables: BTreeMap<&'a str, Variable<'a>>,
    planned_values: Values<'a, Object<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resource_drift: Vec<ResourceChange<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resource_changes: Vec<ResourceChange<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    action_invocations: Vec<PlannedAction<'a>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    output_changes: BTreeMap<&'a str, Edit<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prior_state: Option<state::Document<'a>>,
    configuration: Configuration<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    relevant_attributes: Vec<RelevantAttribute>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    checks: Vec<Check<'a>>,
    timestamp: String,
    #[serde(flatten)]
    verdict: Option<Verdict>,
    errored: bool,
}

#[derive(Serialize)]
struct Verdict {
    applyable: bool,
    complete: bool,
}

#[derive(Serialize)]
struct Variable<'a> {
    value: Known<&'a Value>,
}

#[derive(Serialize)]
struct RelevantAttribute {
    resource: String,
    attribute: Vec<Known<Value>>,
}

fn variables<'a>(plan: &'a Plan, config: &'a Config) -> BTreeMap<&'a str, Variable<'a>> {
    let defaults = config
        .root()
        .variables
        .iter()
        .filter_map(|(name, variable)| Some((name, variable.default.as_ref()?)));
    defaults
        .chain(&plan.variables)
        .map(|(name, value)| (name.as_str(), Variable { value: Known(value) }))
        .collect()
}

fn planned_values<'a>(
    plan: &'a Plan,
    schemas: &Schemas,
    dialect: Dialect,
) -> Result<Values<'a, Object<'a>>, Diagnostic> {
    let mut remaining: Vec<&Change> = plan
        .changes
        .iter()
        .filter(|change| change.deposed.is_none() && change.action != Action::Delete)
        .collect();
    // Unlike every other list, this one is in the order of text: `[10]` comes before `[2]`.
    remaining.sort_by_cached_key(|change| change.addr.to_string());
    let objects = remaining.into_iter().map(|change| {
        let schema = schema_of(schemas, &change.provider.provider, &change.addr.resource)?;
        Ok((change, planned_object(change, &schema, dialect)))
    });
    let tree = ModuleTree::of(objects.collect::<Result<_, Diagnostic>>()?, |(change, _)| {
        &change.addr.module
    });
    let outputs = plan.outputs.iter().filter(|(_, change)| change.action != Action::Delete);
    Ok(Values {
        outputs: outputs
            .map(|(name, change)| (name.as_str(), Output::new(&change.after, is_sensitive(change))))
            .collect(),
        root_module: Module::new(None, tree, &|(_, object)| object),
    })
}

fn planned_object<'a>(change: &'a Change, schema: &ResourceSchema, dialect: Dialect) -> Object<'a> {
    let planned_twice =
        change.action.is_replace() && change.reason != Some(Reason::ReplaceBecauseTainted);
    let value = if planned_twice {
        unmark_vacancies(&change.after, &schema.block)
    } else {
        change.after.clone()
    };
    let mut object =
        Object::new(Naming::new(&change.addr, &change.provider.provider), schema.version, value);
    object.identity = identity(&change.after_identity, dialect).zip(schema.identity.as_ref()).map(
        |(identity, schema)| Identity {
            identity_schema_version: schema.version,
            identity: Known(identity.0.clone()),
        },
    );
    object
}

/// In a replacement's planned values, Terraform omits the marks that come from the schema. They are
/// omitted here only from null and unknown attributes, where no secret is left unflagged.
fn unmark_vacancies(object: &Value, block: &Block) -> Value {
    let is_vacant =
        |path: &_| object.at(path).is_some_and(|part| part.is_null() || !part.is_known());
    let vacant: std::collections::HashSet<_> =
        block.sensitive_paths(object).into_iter().filter(is_vacant).collect();
    let mut marked = object.marked_paths(Marks::SENSITIVE);
    marked.retain(|path| !vacant.contains(path));
    object.unmarked_deep().with_marked_paths(&marked, Marks::SENSITIVE)
}

fn identity(identity: &Option<Value>, dialect: Dialect) -> Option<Known<&Value>> {
    identity.as_ref().filter(|value| dialect == Dialect::Terraform && !value.is_null()).map(Known)
}

pub(super) fn is_sensitive(change: &OutputChange) -> bool {
    change.sensitive || change.before.marks().contains(Marks::SENSITIVE)
}

#[derive(Serialize)]
struct ResourceChange<'a> {
    #[serde(flatten)]
    naming: Naming<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    previous_address: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    module_address: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    deposed: Option<String>,
    change: Edit<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    action_reason: Option<&'static str>,
}

impl<'a> ResourceChange<'a> {
    fn all(changes: &'a [Change], dialect: Dialect) -> Vec<Self> {
        let one = |change: &'a Change| Self {
            naming: Naming::new(&change.addr, &change.provider.provider),
            previous_address: change.moved_from.as_ref().map(ToString::to_string),
            module_address: change.addr.module.to_string(),
            deposed: change.deposed.map(|key| key.to_string()),
            change: Edit::of_object(change, dialect),
            action_reason: change.reason.map(reason),
        };
        changes.iter().map(one).collect()
    }
}

#[derive(Serialize)]
struct Edit<'a> {
    actions: &'static [&'static str],
    before: Known<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<Known<&'a Value>>,
    after_unknown: Shadow,
    before_sensitive: Shadow,
    after_sensitive: Shadow,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    replace_paths: Vec<Vec<Known<Value>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    importing: Option<Import<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    generated_config: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    before_identity: Option<Known<&'a Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    after_identity: Option<Known<&'a Value>>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Import<'a> {
    Id(&'a str),
    Identity(Known<&'a Value>),
}

impl<'a> Edit<'a> {
    /// `when_known` is the value whose shadow stands for "nothing is unknown".
    fn new(action: Action, before: &'a Value, after: &'a Value, when_known: Value) -> Self {
        Self {
            actions: actions(action),
            before: Known(before),
            after: after.is_known().then_some(Known(after)),
            after_unknown: Shadow(
                if after.is_wholly_known() { when_known } else { after.clone() },
                Quality::Unknown,
            ),
            before_sensitive: Shadow(before.clone(), Quality::Sensitive),
            after_sensitive: Shadow(after.clone(), Quality::Sensitive),
            replace_paths: Vec::new(),
            importing: None,
            generated_config: None,
            before_identity: None,
            after_identity: None,
        }
    }

    fn of_output(change: &'a OutputChange) -> Self {
        let marks = if is_sensitive(change) { Marks::SENSITIVE } else { Marks::empty() };
        let flag = Shadow(Value::bool(false).with_marks(marks), Quality::Sensitive);
        let edit = Self::new(change.action, &change.before, &change.after, Value::bool(false));
        Self { before_sensitive: flag.clone(), after_sensitive: flag, ..edit }
    }

    fn of_object(change: &'a Change, dialect: Dialect) -> Self {
        Self {
            replace_paths: change.replace_paths.iter().map(value::path).collect(),
            importing: change.importing.as_ref().map(|importing| match importing {
                Importing::Id(id) => Import::Id(id),
                Importing::Identity(identity) => Import::Identity(Known(identity)),
            }),
            generated_config: change.generated_config.as_deref(),
            before_identity: identity(&change.before_identity, dialect),
            after_identity: identity(&change.after_identity, dialect),
            ..Self::new(change.action, &change.before, &change.after, Value::object([]))
        }
    }
}

pub(crate) fn actions(action: Action) -> &'static [&'static str] {
    match action {
        Action::NoOp => &["no-op"],
        Action::Create => &["create"],
        Action::Read => &["read"],
        Action::Update => &["update"],
        Action::DeleteThenCreate => &["delete", "create"],
        Action::CreateThenDelete => &["create", "delete"],
        Action::Delete => &["delete"],
        Action::Forget => &["forget"],
    }
}

pub(super) fn reason(reason: Reason) -> &'static str {
    match reason {
        Reason::ReplaceBecauseTainted => "replace_because_tainted",
        Reason::ReplaceBecauseCannotUpdate => "replace_because_cannot_update",
        Reason::ReplaceByRequest => "replace_by_request",
        Reason::ReplaceByTriggers => "replace_by_triggers",
        Reason::DeleteBecauseNoResourceConfig => "delete_because_no_resource_config",
        Reason::DeleteBecauseWrongRepetition => "delete_because_wrong_repetition",
        Reason::DeleteBecauseCountIndex => "delete_because_count_index",
        Reason::DeleteBecauseEachKey => "delete_because_each_key",
        Reason::DeleteBecauseEnabledFalse => "delete_because_enabled_false",
        Reason::DeleteBecauseNoModule => "delete_because_no_module",
        Reason::DeleteBecauseNoMoveTarget => "delete_because_no_move_target",
        Reason::ReadBecauseConfigUnknown => "read_because_config_unknown",
        Reason::ReadBecauseDependencyPending => "read_because_dependency_pending",
        Reason::ReadBecauseCheckNested => "read_because_check_nested",
    }
}
