//! What the engine does with providers that bend or break the plan contract.

use std::sync::Arc;

use terrane_diag::Diagnostics;
use terrane_engine::PlanOptions;
use terrane_plan::{Action, Plan};
use terrane_provider::{Applied, Planned};
use terrane_simulation::Bench;
use terrane_simulation::fake::{Fault, INJECTED, THING, with};
use terrane_state::{Attributes, Object, Operation};
use terrane_value::{Path, Step, Type, Value};

const INVALID_PLAN: &str = "Provider produced invalid plan";
const INCONSISTENT_PLAN: &str = "Provider produced inconsistent final plan";
const INCONSISTENT_RESULT: &str = "Provider produced inconsistent result after apply";
const INVALID_RESULT: &str = "Provider returned invalid result object after apply";
const INVALID_OBJECT: &str = "Provider produced invalid object";
const NO_ERRORS: [&str; 0] = [];

fn thing(name: &str, arguments: &str) -> String {
    format!("resource \"fake_thing\" \"{name}\" {{\n tag = \"{name}\"\n {arguments}\n}}\n")
}

fn errors(diags: &Diagnostics) -> Vec<String> {
    diags.iter().filter(|it| it.is_error()).map(|it| it.summary.clone()).collect()
}

/// The fake cloud, with one file.
#[derive(Default)]
struct Project {
    bench: Bench,
    text: String,
}

impl Project {
    fn new(text: String) -> Project {
        Project { text, ..Project::default() }
    }

    fn applied(text: String) -> Project {
        let project = Project::new(text);
        assert_eq!(project.run(), NO_ERRORS);
        project.calls();
        project
    }

    fn plan(&self) -> Result<Plan, Vec<String>> {
        let files = [("main.tf".into(), self.text.clone())].into();
        let plan = self.bench.open(&files, |session| session.plan(&PlanOptions::default()));
        plan.map_err(|diags| errors(&diags))
    }

    fn apply(&self, plan: &Plan) -> Vec<String> {
        let files = [("main.tf".into(), self.text.clone())].into();
        let diags = self.bench.open(&files, |session| session.apply(plan));
        assert_eq!(self.bench.world.lock().violations, NO_ERRORS);
        errors(&diags)
    }

    fn run(&self) -> Vec<String> {
        self.plan().map_or_else(|errors| errors, |plan| self.apply(&plan))
    }

    fn on_plan(&self, quirk: impl FnMut(&mut Planned) + Send + 'static) {
        self.bench.world.lock().quirks.plan = Some(Box::new(quirk));
    }

    fn on_apply(&self, quirk: impl FnMut(&mut Applied) + Send + 'static) {
        self.bench.world.lock().quirks.apply = Some(Box::new(quirk));
    }

    fn calls(&self) -> Vec<String> {
        std::mem::take(&mut self.bench.world.lock().calls)
    }

    fn object(&self, name: &str) -> Option<Arc<Object>> {
        self.bench.state().object(&format!("fake_thing.{name}").parse().unwrap(), None).cloned()
    }

    fn stored(&self, name: &str, attribute: &str) -> Value {
        self.object(name).unwrap().decode(THING.ty()).unwrap().get(attribute).unwrap().clone()
    }

    fn edit_state(&self, edit: impl Fn(&mut Object)) {
        let state = &mut self.bench.world.lock().journal.state;
        let instances = state.resources.values_mut().flat_map(|it| it.instances.values_mut());
        instances.filter_map(|it| it.current.as_mut()).map(Arc::make_mut).for_each(edit);
    }
}

fn set(object: &mut Value, name: &str, value: Value) {
    *object = with(object, name, value);
}

fn nothing() -> Value {
    Value::null(THING.ty().clone())
}

#[test]
fn a_plan_that_departs_from_the_configuration_is_refused_unless_legacy() {
    for legacy in [false, true] {
        let project = Project::new(thing("a", "revision = 1"));
        project.on_plan(move |planned| {
            set(&mut planned.object.value, "revision", Value::number(2_i64));
            planned.legacy = legacy;
        });
        assert_eq!(project.run(), Vec::from_iter((!legacy).then_some(INVALID_PLAN)));
        assert_eq!(project.calls(), Vec::from_iter(legacy.then_some("create a")));
    }
}

#[test]
fn planning_no_object_is_refused_even_if_legacy() {
    for value in [nothing(), Value::unknown(THING.ty().clone())] {
        let project = Project::new(thing("a", ""));
        project
            .on_plan(move |planned| (planned.object.value, planned.legacy) = (value.clone(), true));
        assert_eq!(project.run(), [INVALID_PLAN]);
    }
}

#[test]
fn a_final_plan_that_differs_is_not_applied_even_if_legacy() {
    let project = Project::new(thing("a", "revision = 1"));
    let plan = project.plan().unwrap();
    project.on_plan(|planned| {
        set(&mut planned.object.value, "revision", Value::number(2_i64));
        planned.legacy = true;
    });
    assert_eq!(project.apply(&plan), [INCONSISTENT_PLAN]);
    assert_eq!(project.calls(), NO_ERRORS);
    assert!(project.bench.world.lock().journal.intents.is_empty(), "it is left in doubt");
}

#[test]
fn an_approved_update_does_not_become_a_replacement() {
    let mut project = Project::applied(thing("a", "revision = 1"));
    project.text = thing("a", "revision = 2");
    let plan = project.plan().unwrap();
    project.on_plan(|planned| {
        planned.requires_replace = vec![Path(vec![Step::Attribute("revision".into())])];
    });
    assert_eq!(project.apply(&plan), [INCONSISTENT_PLAN]);
    assert_eq!(project.calls(), NO_ERRORS);
}

#[test]
fn an_inconsistent_result_is_kept_and_tainted_unless_legacy() {
    for legacy in [false, true] {
        let project = Project::new(thing("a", "revision = 1"));
        project.on_apply(move |applied| {
            set(&mut applied.object.value, "revision", Value::number(2_i64));
            applied.legacy = legacy;
        });
        assert_eq!(project.run(), Vec::from_iter((!legacy).then_some(INCONSISTENT_RESULT)));
        assert_eq!(project.stored("a", "revision"), Value::number(2_i64));
        assert_eq!(project.object("a").unwrap().tainted, !legacy);
    }
}

#[test]
fn unknown_values_in_a_result_are_saved_as_null_even_if_legacy() {
    let project =
        Project::new(thing("a", "revision = 1") + &thing("b", "parents = [fake_thing.a.id]"));
    project.on_apply(|applied| {
        set(&mut applied.object.value, "revision", Value::unknown(Type::Number));
        applied.legacy = true;
    });
    assert_eq!(project.run(), [INVALID_RESULT]);
    assert!(project.stored("a", "revision").is_null());
    assert_eq!(project.calls(), ["create a"]);
}

#[test]
fn an_update_that_returns_no_object_keeps_the_old_one() {
    let mut project = Project::applied(thing("a", "revision = 1"));
    project.text = thing("a", "revision = 2");
    project.on_apply(|applied| applied.object.value = nothing());
    assert_eq!(project.run(), [INCONSISTENT_RESULT]);
    assert_eq!(project.stored("a", "revision"), Value::number(1_i64));
}

#[test]
fn a_result_that_does_not_fit_the_schema_keeps_the_intent_open() {
    let project = Project::new(thing("a", ""));
    project.on_apply(|applied| {
        set(&mut applied.object.value, "revision", Value::tuple(Vec::new()));
        applied.legacy = true;
    });
    assert_eq!(project.run(), [INVALID_OBJECT]);
    assert_eq!(project.bench.world.lock().journal.intents.len(), 1);
}

#[test]
fn a_delete_that_returns_the_object_keeps_it() {
    let mut project = Project::applied(thing("a", ""));
    let object = project.object("a").unwrap().decode(THING.ty()).unwrap();
    project.text.clear();
    project.on_apply(move |applied| applied.object.value = object.clone());
    assert_eq!(project.run(), [INVALID_RESULT]);
    assert_eq!(project.stored("a", "id"), Value::string("a-1"));
}

#[test]
fn a_plan_that_keeps_a_deleted_object_is_refused() {
    let mut project = Project::applied(thing("a", ""));
    project.text.clear();
    project.on_plan(|planned| planned.object.value = THING.empty_value());
    assert_eq!(project.run(), [INVALID_PLAN]);
}

#[test]
fn a_data_source_must_be_read_in_full() {
    for value in [Value::null(Type::Dynamic), Value::dynamic()] {
        let project = Project::new("data \"fake_lookup\" \"a\" { of = [] }".into());
        project.bench.world.lock().quirks.lookup =
            Some(Box::new(move |read| *read = value.clone()));
        assert_eq!(project.run(), [INVALID_OBJECT]);
    }
}

#[test]
fn unknown_values_from_a_refresh_do_not_pass_for_a_change() {
    let project = Project::applied(thing("a", "generation = 1"));
    project.bench.world.lock().quirks.read =
        Some(Box::new(|read| set(&mut read.value, "generation", Value::unknown(Type::Number))));
    assert_eq!(project.run(), [INVALID_OBJECT]);
    assert_eq!(project.calls(), NO_ERRORS);
}

#[test]
fn write_only_values_in_replies_reach_neither_plan_nor_state() {
    let leak = |object: &mut Value| set(object, "secret", Value::string("hunter2"));
    let project = Project::new(thing("a", "secret = \"hunter2\""));
    project.on_plan(move |planned| {
        leak(&mut planned.object.value);
        planned.legacy = true;
    });
    project.on_apply(move |applied| {
        leak(&mut applied.object.value);
        applied.legacy = true;
    });
    project.bench.world.lock().quirks.read = Some(Box::new(move |read| leak(&mut read.value)));
    project.bench.world.lock().quirks.upgrade = Some(Box::new(leak));
    for action in [Action::Create, Action::NoOp] {
        let plan = project.plan().unwrap();
        let saved = terrane_plan::file::encode(&plan, &()).unwrap();
        assert!(!String::from_utf8_lossy(&saved).contains("hunter2"));
        assert_eq!(plan.changes[0].action, action);
        assert_eq!(project.apply(&plan), NO_ERRORS);
        assert!(project.stored("a", "secret").is_null());
    }
}

#[test]
fn an_old_object_is_upgraded_and_a_newer_one_refused() {
    let project = Project::applied(thing("a", ""));
    project.edit_state(|object| {
        object.schema_version = 0;
        object.attributes = Attributes::Json(r#"{"id":"a-1","label":"a"}"#.to_owned().into());
    });
    assert_eq!(project.run(), NO_ERRORS);
    assert_eq!(project.calls(), NO_ERRORS);
    assert_eq!(project.object("a").unwrap().schema_version, 1);
    project.edit_state(|object| object.schema_version = 2);
    assert_eq!(project.run(), ["Resource instance managed by newer provider version"]);
}

#[test]
fn attributes_that_the_schema_has_dropped_are_not_sent() {
    let project = Project::applied(thing("a", ""));
    let stored = r#"{"id":"a-1","tag":"a","colour":"red"}"#;
    project.edit_state(|object| object.attributes = Attributes::Json(stored.to_owned().into()));
    assert!(!project.plan().unwrap().has_changes());
}

#[test]
fn an_upgrade_to_null_does_not_forget_the_object() {
    let project = Project::applied(thing("a", ""));
    project.bench.world.lock().quirks.upgrade = Some(Box::new(|value| *value = nothing()));
    assert_eq!(project.run(), [INVALID_OBJECT]);
}

#[test]
fn private_data_passes_from_each_call_to_the_next() {
    let mut project = Project::applied(thing("a", "revision = 1"));
    project.bench.world.lock().quirks.read = Some(Box::new(|read| read.private.extend(b" read")));
    assert_eq!(project.run(), NO_ERRORS);
    assert_eq!(project.object("a").unwrap().private, b"a-1 read");
    project.text = thing("a", "revision = 2");
    assert_eq!(project.plan().unwrap().changes[0].private, b"a-1 read read planned");
    project.on_apply(|applied| applied.object.private.extend(b" applied"));
    assert_eq!(project.run(), NO_ERRORS);
    assert_eq!(project.object("a").unwrap().private, b"a-1 applied");
}

#[test]
fn an_ephemeral_resource_is_renewed_during_a_slow_call_and_closed_after_a_failed_one() {
    let user = thing("a", "secret = ephemeral.fake_token.t.value");
    let project = Project::new(format!("ephemeral \"fake_token\" \"t\" {{}}\n{user}"));
    let plan = project.plan().unwrap();
    assert!(project.calls().last().unwrap().starts_with("close token+"));
    project.bench.world.lock().quirks.awaited_renewals = 2;
    project.bench.world.lock().faults.push(("a".into(), Operation::Create, Fault::Partial));
    assert_eq!(project.apply(&plan), [INJECTED]);
    let mut calls = project.calls();
    calls.retain(|call| call != "create a");
    // Each call gives a lease with one more plus sign, which the next call must bring.
    assert_eq!(calls[..3], ["open token", "renew token+", "renew token++"]);
    assert!(calls.last().unwrap().starts_with("close token+++"));
}

#[test]
fn a_failing_journal_stops_the_apply_and_keeps_what_was_made() {
    for (flushes, made) in [(0, None), (1, Some("create a"))] {
        let project = Project::new(thing("a", "") + &thing("b", "parents = [fake_thing.a.id]"));
        project.bench.world.lock().journal.fails_after = Some(flushes);
        assert!(project.run().contains(&"Failed to record progress".into()));
        assert_eq!(project.calls(), Vec::from_iter(made));
        assert_eq!(project.object("a").is_some(), made.is_some());
    }
}

#[test]
fn a_create_with_no_answer_stays_named_in_the_journal() {
    let project = Project::new(thing("a", ""));
    project.bench.world.lock().faults.push(("a".into(), Operation::Create, Fault::Silent));
    assert_eq!(project.run(), [INJECTED]);
    assert_eq!(project.bench.world.lock().journal.intents.len(), 1);
}

#[test]
fn of_two_objects_on_a_chain_of_moves_the_later_one_is_kept() {
    let mut project = Project::applied(thing("a", "") + &thing("b", ""));
    let moved =
        |from, to| format!("moved {{\n from = fake_thing.{from}\n to = fake_thing.{to}\n}}\n");
    project.text = thing("c", "") + &moved("a", "b") + &moved("b", "c");
    assert_eq!(project.run(), NO_ERRORS);
    assert_eq!(project.calls().iter().filter(|call| call.starts_with("delete a-")).count(), 1);
}
