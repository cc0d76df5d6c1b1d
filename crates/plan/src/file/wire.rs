//! The body of a plan file. Addresses are text, and the prior state is a state file.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use terrane_addr::{ProviderConfig, ResourceInstance};
use terrane_state::{Snapshot, State};
use terrane_syntax::Dialect;
use terrane_value::Str;

use super::PlanFileError;
use super::values::{ValueReader, ValueWriter, WirePath, WireValue};
use crate::explanation::Setting;
use crate::{
    Action, Change, Graph, Importing, Invocation, Item, Operation, Operations, OutputChange, Plan,
    PlanMode, PutOff, Reason, RelevantAttribute, Selection, Trigger, Vertex,
};

#[derive(Serialize, Deserialize)]
pub struct WirePlan {
    mode: PlanMode,
    selection: WireSelection,
    timestamp: i64,
    variables: Vec<(Str, WireValue)>,
    ephemeral_variables: BTreeSet<Str>,
    settings: BTreeMap<Str, Setting>,
    earlier_reads: String,
    prior_state: String,
    /// A state file that holds only the plan's check results.
    checks: String,
    changes: Vec<WireChange>,
    moves: BTreeMap<ResourceInstance, ResourceInstance>,
    trusts_state: bool,
    drift: Vec<WireChange>,
    invocations: Vec<(ResourceInstance, ProviderConfig, WireValue, Option<Trigger>)>,
    outputs: Vec<WireOutput>,
    relevant_attributes: Vec<(String, WirePath)>,
    modules: Vec<String>,
    operations: Vec<(WireOperation, Vec<u32>)>,
    errored: bool,
    types: String,
}

impl WirePlan {
    pub fn new(plan: &Plan) -> Result<WirePlan, PlanFileError> {
        let mut values = ValueWriter::default();
        let only_checks = State { checks: Some(plan.checks.clone()), ..State::default() };
        let graph = &plan.operations.graph;
        let waits = |vertex| graph.waits(vertex).iter().map(|earlier| earlier.0).collect();
        Ok(WirePlan {
            mode: plan.mode,
            selection: match &plan.selection {
                Selection::All => WireSelection::All,
                Selection::Only(targets) => WireSelection::Only(texts(targets)),
                Selection::Except(targets) => WireSelection::Except(texts(targets)),
            },
            timestamp: plan.timestamp.as_second(),
            variables: each(&plan.variables, |(name, v)| Ok((name.clone(), values.value(v)?)))?,
            ephemeral_variables: plan.ephemeral_variables.clone(),
            settings: plan.settings.clone(),
            earlier_reads: state_text(plan.earlier_reads.clone())?,
            prior_state: state_text(plan.prior_state.clone())?,
            checks: state_text(only_checks)?,
            changes: each(&plan.changes, |change| WireChange::new(change, &mut values))?,
            moves: plan.moves.clone(),
            trusts_state: plan.trusts_state,
            drift: each(&plan.drift, |change| WireChange::new(change, &mut values))?,
            invocations: each(&plan.invocations, |it| {
                let Invocation { addr, provider, config, trigger } = it.clone();
                Ok((addr, provider, values.value(&config)?, trigger))
            })?,
            outputs: each(&plan.outputs, |(name, output)| {
                let (before, after) = (values.value(&output.before)?, values.value(&output.after)?);
                let OutputChange { action, sensitive, .. } = *output;
                Ok(WireOutput { name: name.clone(), action, before, after, sensitive })
            })?,
            relevant_attributes: each(&plan.relevant_attributes, |attribute| {
                Ok((attribute.resource.to_string(), values.path(&attribute.path)?))
            })?,
            modules: texts(&plan.operations.modules),
            operations: graph.iter().map(|(at, step)| (step.into(), waits(at))).collect(),
            errored: plan.errored,
            types: values.finish()?,
        })
    }

    pub fn into_plan(self) -> Option<Plan> {
        let values = ValueReader::new(&self.types)?;
        let changes = |wire: Vec<WireChange>| all(wire, |change| change.into_change(&values));
        let mut graph = Graph::default();
        for (operation, waits) in self.operations {
            let later = graph.add(operation.into_operation()?);
            waits.into_iter().for_each(|earlier| graph.wait(later, Vertex(earlier)));
        }
        Some(Plan {
            mode: self.mode,
            selection: match self.selection {
                WireSelection::All => Selection::All,
                WireSelection::Only(targets) => Selection::Only(parsed(&targets)?),
                WireSelection::Except(targets) => Selection::Except(parsed(&targets)?),
            },
            timestamp: jiff::Timestamp::from_second(self.timestamp).ok()?,
            variables: all(self.variables, |(name, value)| Some((name, values.value(value)?)))?,
            ephemeral_variables: self.ephemeral_variables,
            settings: self.settings,
            earlier_reads: state_from(self.earlier_reads)?,
            prior_state: state_from(self.prior_state)?,
            checks: state_from(self.checks)?.checks.unwrap_or_default(),
            changes: changes(self.changes)?,
            moves: self.moves,
            trusts_state: self.trusts_state,
            drift: changes(self.drift)?,
            invocations: all(self.invocations, |(addr, provider, config, trigger)| {
                Some(Invocation { addr, provider, config: values.value(config)?, trigger })
            })?,
            outputs: all(self.outputs, |WireOutput { name, action, before, after, sensitive }| {
                let (before, after) = (values.value(before)?, values.value(after)?);
                Some((name, OutputChange { action, before, after, sensitive }))
            })?,
            relevant_attributes: all(self.relevant_attributes, |(resource, path)| {
                let resource = resource.parse().ok()?;
                Some(RelevantAttribute { resource, path: values.path(path)? })
            })?,
            operations: Operations { modules: parsed(&self.modules)?, graph },
            put_off: PutOff::default(),
            errored: self.errored,
        })
    }
}

fn each<T, U>(
    items: impl IntoIterator<Item = T>,
    convert: impl FnMut(T) -> Result<U, PlanFileError>,
) -> Result<Vec<U>, PlanFileError> {
    items.into_iter().map(convert).collect()
}

fn all<T, U, C: FromIterator<U>>(items: Vec<T>, convert: impl FnMut(T) -> Option<U>) -> Option<C> {
    items.into_iter().map(convert).collect()
}

fn texts(items: &[impl Display]) -> Vec<String> {
    items.iter().map(ToString::to_string).collect()
}

fn parsed<T: FromStr>(texts: &[String]) -> Option<Vec<T>> {
    texts.iter().map(|text| text.parse().ok()).collect()
}

fn state_text(state: State) -> Result<String, PlanFileError> {
    let dialect = Dialect::Terraform;
    let tool_version = dialect.version().into();
    let snapshot = Snapshot { lineage: "plan".into(), serial: 0, tool_version, state };
    String::from_utf8(terrane_state::file::encode(&snapshot, dialect))
        .map_err(|error| PlanFileError::Unsavable(error.to_string()))
}

fn state_from(text: String) -> Option<State> {
    Some(terrane_state::file::decode(text.into_bytes()).ok()?.state)
}

#[derive(Serialize, Deserialize)]
enum WireSelection {
    All,
    Only(Vec<String>),
    Except(Vec<String>),
}

#[derive(Serialize, Deserialize)]
struct WireOutput {
    name: Str,
    action: Action,
    before: WireValue,
    after: WireValue,
    sensitive: bool,
}

#[derive(Serialize, Deserialize)]
struct WireChange {
    addr: String,
    deposed: Option<String>,
    moved_from: Option<String>,
    provider: String,
    action: Action,
    reason: Option<Reason>,
    before: WireValue,
    after: WireValue,
    before_identity: Option<WireValue>,
    after_identity: Option<WireValue>,
    replace_paths: Vec<WirePath>,
    private: Vec<u8>,
    importing: Option<WireImporting>,
    generated_config: Option<String>,
}

#[derive(Serialize, Deserialize)]
enum WireImporting {
    Id(Str),
    Identity(WireValue),
}

impl WireChange {
    fn new(change: &Change, values: &mut ValueWriter) -> Result<WireChange, PlanFileError> {
        Ok(WireChange {
            addr: change.addr.to_string(),
            deposed: change.deposed.map(|key| key.to_string()),
            moved_from: change.moved_from.as_ref().map(ToString::to_string),
            provider: change.provider.to_string(),
            action: change.action,
            reason: change.reason,
            before: values.value(&change.before)?,
            after: values.value(&change.after)?,
            before_identity: values.optional(change.before_identity.as_ref())?,
            after_identity: values.optional(change.after_identity.as_ref())?,
            replace_paths: values.paths(&change.replace_paths)?,
            private: change.private.clone(),
            importing: match &change.importing {
                None => None,
                Some(Importing::Id(id)) => Some(WireImporting::Id(id.clone())),
                Some(Importing::Identity(value)) => {
                    Some(WireImporting::Identity(values.value(value)?))
                }
            },
            generated_config: change.generated_config.clone(),
        })
    }

    fn into_change(self, values: &ValueReader) -> Option<Change> {
        Some(Change {
            addr: self.addr.parse().ok()?,
            deposed: self.deposed.map(|key| key.parse()).transpose().ok()?,
            moved_from: self.moved_from.map(|addr| addr.parse()).transpose().ok()?,
            provider: self.provider.parse().ok()?,
            action: self.action,
            reason: self.reason,
            before: values.value(self.before)?,
            after: values.value(self.after)?,
            before_identity: values.optional(self.before_identity)?,
            after_identity: values.optional(self.after_identity)?,
            replace_paths: values.paths(self.replace_paths)?,
            private: self.private,
            importing: match self.importing {
                None => None,
                Some(WireImporting::Id(id)) => Some(Importing::Id(id)),
                Some(WireImporting::Identity(value)) => {
                    Some(Importing::Identity(values.value(value)?))
                }
            },
            generated_config: self.generated_config,
        })
    }
}

#[derive(Serialize, Deserialize)]
enum WireOperation {
    Evaluate(usize, WireItem),
    Expand(usize, String),
    Write(usize, usize),
    Delete(usize),
    Invoke(usize, usize),
    Barrier,
}

impl From<&Operation> for WireOperation {
    fn from(operation: &Operation) -> Self {
        match operation {
            Operation::Evaluate { module, item } => Self::Evaluate(*module, item.into()),
            Operation::Expand { module, resource } => Self::Expand(*module, resource.to_string()),
            Operation::Write { module, change } => Self::Write(*module, *change),
            Operation::Delete { change } => Self::Delete(*change),
            Operation::Invoke { module, invocation } => Self::Invoke(*module, *invocation),
            Operation::Barrier => Self::Barrier,
        }
    }
}

impl WireOperation {
    fn into_operation(self) -> Option<Operation> {
        Some(match self {
            Self::Evaluate(module, item) => Operation::Evaluate { module, item: item.into_item()? },
            Self::Expand(module, text) => {
                Operation::Expand { module, resource: text.parse().ok()? }
            }
            Self::Write(module, change) => Operation::Write { module, change },
            Self::Delete(change) => Operation::Delete { change },
            Self::Invoke(module, invocation) => Operation::Invoke { module, invocation },
            Self::Barrier => Operation::Barrier,
        })
    }
}

#[derive(Serialize, Deserialize)]
enum WireItem {
    Variable(Str),
    Local(Str),
    Output(Str),
    Resource(String),
    Provider(String, Option<Str>),
    Check(Str),
    Call(Str),
    CallResult(Str),
    Import(usize),
}

impl From<&Item> for WireItem {
    fn from(item: &Item) -> Self {
        match item.clone() {
            Item::Variable(name) => Self::Variable(name),
            Item::Local(name) => Self::Local(name),
            Item::Output(name) => Self::Output(name),
            Item::Resource(resource) => Self::Resource(resource.to_string()),
            Item::Provider { provider, alias } => Self::Provider(provider.to_string(), alias),
            Item::Check(name) => Self::Check(name),
            Item::Call(name) => Self::Call(name),
            Item::CallResult(name) => Self::CallResult(name),
            Item::Import(position) => Self::Import(position),
        }
    }
}

impl WireItem {
    fn into_item(self) -> Option<Item> {
        Some(match self {
            Self::Variable(name) => Item::Variable(name),
            Self::Local(name) => Item::Local(name),
            Self::Output(name) => Item::Output(name),
            Self::Resource(text) => Item::Resource(text.parse().ok()?),
            Self::Provider(text, alias) => Item::Provider { provider: text.parse().ok()?, alias },
            Self::Check(name) => Item::Check(name),
            Self::Call(name) => Item::Call(name),
            Self::CallResult(name) => Item::CallResult(name),
            Self::Import(position) => Item::Import(position),
        })
    }
}
