use serde_json::json;
use terrane_engine::{Parallelism, PlanOptions};
use terrane_plan::PlanMode;

use crate::fake::{LIMIT, MOST_READING, ONE_AT_A_TIME, PARALLELISM, run};

/// Refreshes bells of these names. Returns the indexes of those found gone, and the most reads at once.
fn refresh(names: &[&str], parallelism: Parallelism) -> (Vec<String>, usize) {
    let instance = |(index, name)| json!({"index_key": index, "schema_version": 0, "attributes": {"code": "c", "name": name, "weight": 1}});
    let state = json!({"version": 4, "serial": 1, "lineage": "l", "resources": [{
        "mode": "managed", "type": "fake_bell", "name": "b",
        "provider": r#"provider["registry.terraform.io/hashicorp/fake"]"#,
        "instances": names.iter().enumerate().map(instance).collect::<Vec<_>>(),
    }]});
    let state = terrane_state::file::decode(state.to_string().as_bytes()).unwrap().state;
    let options = PlanOptions { mode: PlanMode::RefreshOnly, ..PlanOptions::default() };
    MOST_READING.set(0);
    PARALLELISM.set(parallelism);
    let (plan, errors) =
        run(&[("main.tf", "")], async |engine, _, diags| engine.plan(state, &options, diags).await);
    assert_eq!(errors, [""; 0]);
    let drift = plan.unwrap().unwrap().drift;
    (drift.iter().map(|change| change.addr.key.to_string()).collect(), MOST_READING.get())
}

#[test]
fn refreshes_widen_unless_parallelism_is_given() {
    let (_, most) = refresh(&["plain"; 500], Parallelism::Usual);
    assert!((11..=64).contains(&most), "{most}");
    assert_eq!(refresh(&["plain"; 20], ONE_AT_A_TIME), (vec![], 1));
}

#[test]
fn a_providers_limit_caps_the_widening() {
    for limit in [3, 12] {
        LIMIT.set(std::num::NonZeroUsize::new(limit));
        let (_, most) = refresh(&["plain"; 200], Parallelism::Usual);
        assert!((limit.min(10)..=limit).contains(&most), "{most}");
    }
    LIMIT.set(None);
}

#[test]
fn what_a_throttled_provider_says_is_not_believed() {
    let mut names = ["shy", "loud"].repeat(200);
    names[50] = "melted";
    let (gone, most) = refresh(&names, Parallelism::Usual);
    assert_eq!(gone, ["[50]"]);
    assert!(most > 10, "{most}");
}
