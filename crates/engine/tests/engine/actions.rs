use serde_json::json;
use terrane_engine::{Inputs, PlanOptions};
use terrane_plan::{PlanMode, Selection, file};
use terrane_render::{Detail, Style, human, markdown};
use terrane_state::State;

use crate::fake::{Memory, events, run, schemas};

#[derive(Default)]
struct Outcome {
    plan: String,
    summary: String,
    markdown: String,
    /// What the actions said, between the changes to objects.
    story: Vec<String>,
    events: String,
    state: State,
    errors: Vec<String>,
}

/// Plans, and applies that plan as it reads back from a file.
fn apply(config: &str, state: &State, options: PlanOptions) -> Outcome {
    let (outcome, errors) = run(&[("main.tf", config)], async |engine, screen, diags| {
        let plan =
            engine.plan(state.clone(), &options, diags).await.ok().filter(|it| !it.errored)?;
        let (plan, ()) = file::decode(&file::encode(&plan, &()).unwrap()).unwrap();
        let memory = Memory(plan.prior_state.clone().into());
        let totals = engine.apply(&plan, &Inputs::new(), &memory, diags).await;
        assert!(diags.has_errors() || totals == plan.totals());
        let text = screen.text.take();
        let story = text.lines().filter_map(|line| match line.split_once("): ") {
            Some((_, said)) => Some(said),
            None => line.strip_prefix("terraform_data.")?.split_once("...").map(|it| it.0),
        });
        let (schemas, style) = (schemas(), Style::default());
        Some(Outcome {
            summary: human::plan(&plan, &schemas, Style { detail: Detail::Headings, ..style })
                .unwrap(),
            markdown: markdown::plan(&plan, &schemas, &Default::default(), usize::MAX, style)
                .unwrap(),
            plan: human::plan(&plan, &schemas, style).unwrap(),
            story: story.map(String::from).collect(),
            events: screen.events.take(),
            state: memory.0.into_inner().unwrap(),
            errors: Vec::new(),
        })
    });
    Outcome { errors, ..outcome.flatten().unwrap_or_default() }
}

fn create(config: &str) -> Outcome {
    apply(config, &State::default(), PlanOptions::default())
}

/// One action on line 2, and a resource whose trigger is on line 7.
fn triggered(argument: &str, event: &str, rest: &str) -> String {
    format!(
        r#"action "fake_ring" "a" {{
             config {{ {argument} }}
           }}
           resource "terraform_data" "r" {{
             lifecycle {{
               action_trigger {{
                 {rest}
                 events = [{event}]
               }}
             }}
           }}
           resource "terraform_data" "other" {{ input = "near" }}
           variable "pin" {{
             default   = "4711"
             ephemeral = true
           }}"#
    )
}

const RING: &str = "actions = [action.fake_ring.a]";

const DANCE: &str = r#"
    action "fake_ring" "bell" {
      for_each = toset(["ready", "made", "changed"])
      config { say = each.key }
    }
    resource "terraform_data" "dance" {
      input = "jig"
      lifecycle {
        action_trigger {
          events  = [after_create]
          actions = [action.fake_ring.bell["made"], action.fake_ring.bell["changed"]]
        }
        action_trigger {
          events    = [before_create, before_update]
          condition = terraform_data.dance.input != "silence"
          actions   = [action.fake_ring.bell["ready"]]
        }
      }
    }"#;

#[test]
fn actions_run_in_order_around_the_events_that_they_name() {
    let first = create(DANCE);
    assert_eq!(first.story, ["ready", "dance: Creating", "made", "changed"]);
    let again = |config: &str, options| apply(config, &first.state, options).story[1..].to_vec();
    assert!(again(DANCE, PlanOptions::default()).is_empty());
    assert_eq!(
        again(&DANCE.replace("jig", "reel"), PlanOptions::default()),
        ["ready", "dance: Modifying"]
    );
    assert_eq!(
        again(&DANCE.replace("jig", "silence"), PlanOptions::default()),
        ["dance: Modifying"]
    );
    let replace = vec!["terraform_data.dance".parse().unwrap()];
    assert_eq!(
        again(DANCE, PlanOptions { replace, ..PlanOptions::default() }),
        ["ready", "dance: Destroying", "dance: Creating", "made", "changed"]
    );
    assert_eq!(
        again(DANCE, PlanOptions { mode: PlanMode::Destroy, ..PlanOptions::default() }),
        ["dance: Destroying"]
    );
}

#[test]
fn a_later_action_reads_the_object_that_triggered_it() {
    let outcome = create(&triggered("say = length(terraform_data.r.id)", "after_create", RING));
    assert_eq!(outcome.story.last().unwrap(), "36");
    let expected = r#"
    # Actions to be invoked after this change in order:
    action "fake_ring" "a" {
        config {
            say   = (known after apply)
            token = (write-only attribute)
        }
    }


Plan: 2 to add, 0 to change, 0 to destroy. Actions: 1 to invoke.
"#;
    assert!(outcome.plan.ends_with(expected), "{}", outcome.plan);
}

#[test]
fn a_target_brings_in_what_its_actions_read() {
    let config = triggered("say = terraform_data.other.output", "before_create", RING);
    let selection = Selection::Only(vec!["terraform_data.r".parse().unwrap()]);
    let outcome =
        apply(&config, &State::default(), PlanOptions { selection, ..PlanOptions::default() });
    assert_eq!(outcome.story, ["other: Creating", "near", "r: Creating"]);
    let object = outcome.state.object(&"terraform_data.r".parse().unwrap(), None).unwrap();
    assert_eq!(*object.dependencies, ["terraform_data.other".parse().unwrap()]);
    let selection = Selection::Except(vec!["terraform_data.other".parse().unwrap()]);
    let outcome =
        apply(&config, &State::default(), PlanOptions { selection, ..PlanOptions::default() });
    assert_eq!(outcome.errors, ["4: Action needs an excluded object"]);
}

#[test]
fn invoking_runs_one_action_and_changes_nothing() {
    let config = triggered("say = terraform_data.other.output", "after_update", RING);
    let invoke = |config: &str, state: &State, target: &str| {
        let invoke = target.parse().ok();
        apply(
            config,
            state,
            PlanOptions { mode: PlanMode::RefreshOnly, invoke, ..PlanOptions::default() },
        )
    };
    let state = create(&config).state;
    let outcome = invoke(&config.replace("near", "far"), &state, "action.fake_ring.a");
    assert_eq!(outcome.story, ["other: Refreshing state", "near"]);
    assert_eq!(outcome.state.resources, state.resources);
    assert_eq!(
        invoke(&config, &State::default(), "action.fake_ring.a").errors,
        ["1: Partially applied configuration"]
    );
    assert_eq!(invoke(&config, &state, "action.fake_ring.a[0]").errors, ["1: No such action"]);
    assert_eq!(invoke(&config, &state, "action.fake_ring.b").errors, ["0: No such action"]);
}

#[test]
fn a_failure_holds_back_the_change_but_taints_nothing() {
    let addr = "terraform_data.r".parse().unwrap();
    let before = create(&triggered(r#"say = "crack""#, "before_create", RING));
    assert_eq!(before.errors, ["7: Error when invoking action"]);
    assert!(before.state.object(&addr, None).is_none());
    let after = create(&triggered(r#"say = "crack""#, "after_create", RING));
    assert!(!after.state.object(&addr, None).unwrap().tainted);
    let hook = &events(&after.events, "action_errored")[0]["hook"];
    assert_eq!(hook["error"], "Cracked: It rings no more.");
    assert_eq!(hook["lifecycle"]["trigger_event"], "AfterCreate");
    let action = json!({"addr": "action.fake_ring.a", "module": "", "action": "action.fake_ring.a",
        "implied_provider": "fake", "action_type": "fake_ring", "action_name": "a", "action_key": null});
    assert_eq!(hook["action"], action);
}

#[test]
fn secrets_reach_the_provider_and_nothing_else() {
    for argument in ["token = var.pin", r#"say = sensitive("4711")"#] {
        let outcome = create(&triggered(argument, "after_create", RING));
        assert_eq!(outcome.story.last().unwrap(), "(sensitive value)");
        assert!(!outcome.plan.contains("4711"));
    }
}

#[test]
fn what_cannot_work_is_refused_before_any_change() {
    let unknown = format!("condition = terraform_data.other.id == \"x\"\n{RING}");
    let table = [
        (
            "say = terraform_data.r.input",
            "before_create",
            RING,
            "7: Action needs the change that it precedes",
        ),
        ("say = var.pin", "after_create", RING, "2: Invalid use of ephemeral value"),
        ("say = action.fake_ring.a", "after_create", RING, "2: Invalid reference"),
        ("shout = 1", "after_create", RING, "2: Unsupported argument"),
        ("", "after_create", "actions = [action.fake_ring.b]", "7: Reference to undeclared action"),
        ("", "after_create", "actions = [action.fake_ring.a[0]]", "7: No such action"),
        ("", "after_create", &unknown, "7: Invalid action condition"),
    ];
    for (argument, event, rest, error) in table {
        let outcome = create(&triggered(argument, event, rest));
        assert_eq!((outcome.errors, outcome.story), (vec![error.to_owned()], vec![]));
    }
    let stray = r#"action "fake_ring" "a" { provider = fake.absent }"#;
    assert_eq!(create(stray).errors, ["1: Provider configuration not present"]);
}

#[test]
fn summaries_and_comments_name_the_actions() {
    let Outcome { summary, markdown, .. } = create(DANCE);
    let line = "  # (invokes action.fake_ring.bell[\"ready\"] before this change)\n";
    assert!(summary.contains(line) && !summary.contains("say"), "{summary}");
    let line = "action.fake_ring.bell[\"made\"]  # after the change to terraform_data.dance\n";
    assert!(markdown.contains(line) && markdown.contains("= \"made\""), "{markdown}");
}

#[test]
fn a_secret_that_passed_through_terraform_data_stays_hidden_in_an_action() {
    let source = r#"resource "terraform_data" "source" { input = sensitive("hunter2") }"#;
    let state = create(source).state;
    let user = triggered("say = terraform_data.source.output", "after_create", RING);
    let outcome = apply(&format!("{user}\n{source}"), &state, PlanOptions::default());
    for text in [outcome.plan, outcome.markdown] {
        assert!(text.contains("= (sensitive value)") && !text.contains("hunter2"), "{text}");
    }
}
