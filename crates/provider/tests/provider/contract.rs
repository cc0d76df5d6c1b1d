use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use terrane_provider::contract::*;
use terrane_value::{PathError, Type, Value};

use crate::{everything, object, texts};

/// The rows of a table, each a name and then cells. Quotes are written as `'`, and cells are set apart by `|`.
fn rows<const N: usize>(table: &str) -> Vec<[String; N]> {
    let row =
        |line: &str| texts(line.replace('\'', "\"").split('|').map(str::trim)).try_into().unwrap();
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(row).collect()
}

fn paths(errors: &[PathError]) -> String {
    texts(errors.iter().map(|error| format!("${}", error.path))).join(" ")
}

#[test]
fn proposals() {
    let block = everything();
    for [name, prior, config, expected] in rows(include_str!("proposals.txt")) {
        let [prior, config, expected] = [prior, config, expected].map(|text| object(&block, &text));
        assert_eq!(proposed_new(&block, &prior, &config), expected, "{name}");
        assert_eq!(check_plan(&block, &prior, &config, &expected), [], "{name}");
    }
}

#[test]
fn plans() {
    let block = everything();
    for [name, prior, config, planned, expected] in rows(include_str!("plans.txt")) {
        let [prior, config, planned] = [prior, config, planned].map(|text| object(&block, &text));
        let errors = check_plan(&block, &prior, &config, &planned);
        assert_eq!(paths(&errors), expected, "{name}: {errors:?}");
        assert!(!texts(errors).concat().contains("hidden"), "{name}");
    }
}

#[test]
fn results() {
    let block = everything();
    for [name, planned, actual, expected] in rows(include_str!("results.txt")) {
        let errors = check_compatible(&block, &object(&block, &planned), &object(&block, &actual));
        assert_eq!(paths(&errors), expected, "{name}: {errors:?}");
        assert!(!texts(errors).concat().contains("hidden"), "{name}");
    }
}

#[test]
fn what_is_known_about_an_unknown_binds_the_result_but_not_the_plan() {
    let block = everything();
    let vague = object(&block, r#"{"a":"?"}"#);
    let refined = vague.map_children(|_, it| {
        if it.is_known() { it.clone() } else { Value::unknown_not_null(Type::String) }
    });
    assert_eq!(check_plan(&block, &object(&block, "null"), &refined, &vague), []);
    assert_eq!(paths(&check_compatible(&block, &refined, &object(&block, "{}"))), "$.a");
    assert_eq!(check_compatible(&block, &refined, &object(&block, r#"{"a":"x"}"#)), []);
}

#[test]
fn a_deferred_read_is_unknown_where_computed_except_inside_sets_and_maps() {
    let block = everything();
    let config =
        object(&block, r#"{"oc":"x","list":[{}],"one":{},"set":[{"a":"x"}],"map":{"k":{}}}"#);
    let expected = r#"{"c":"?","oc":"x","n_oc":"?","group":{"c":"?","oc":"?"},"list":[{"c":"?","oc":"?"}],
        "one":{"c":"?","oc":"?"},"set":[{"a":"x"}],"map":{"k":{}}}"#;
    assert_eq!(planned_data(&block, &config), object(&block, expected));
}

#[test]
fn legacy_blocks_are_neither_null_nor_unknown() {
    let block = everything();
    for (given, expected) in [
        (r#"{"list":null,"set":[{"list":null}],"group":null,"one":null}"#, r#"{"set":[{}]}"#),
        (
            r#"{"vault":"?","vault_set":"?"}"#,
            r#"{"vault":[{"secret":"?","once":"?"}],"vault_set":[{"secret":"?"}]}"#,
        ),
        (r#"{"one":"?"}"#, r#"{"one":{"a":"?","b":"?","c":"?","oc":"?"}}"#),
        (r#"{"map":null,"n_list":null,"a":"!x"}"#, r#"{"map":null,"a":"!x"}"#),
        ("null", "null"),
    ] {
        assert_eq!(
            normalize_legacy(&block, &object(&block, given)),
            object(&block, expected),
            "{given}"
        );
    }
}

#[test]
fn only_attributes_that_the_schema_lacks_are_dropped() {
    let block = everything();
    for (stored, expected) in [
        (r#"{ "a": "x", "tags": {"old": "y"} }"#, r#"{ "a": "x", "tags": {"old": "y"} }"#),
        (r#"{"old":1,"a":12345678901234567890.10}"#, r#"{"a":12345678901234567890.10}"#),
        (
            r#"{"set":[{"list":[{"a":"x","old":1}]}],"map":{"k":{"old":1}}}"#,
            r#"{"map":{"k":{}},"set":[{"list":[{"a":"x"}]}]}"#,
        ),
        (
            r#"{"any":{"value":{"old":1},"type":"x"},"old":1}"#,
            r#"{"any":{"value":{"old":1},"type":"x"}}"#,
        ),
        (r#"{"list":{"old":1},"one":null}"#, r#"{"list":{"old":1},"one":null}"#),
        ("{", "{"),
    ] {
        assert_eq!(drop_unknown_attributes(stored, block.ty()), expected);
    }
}

fn set_of(elements: impl IntoIterator<Item = String>) -> Value {
    object(&everything(), &format!(r#"{{"set":[{}]}}"#, texts(elements).join(",")))
}

#[test]
fn a_large_set_is_paired_element_by_element() {
    let block = everything();
    let with = |computed: fn(u32) -> String| {
        set_of((0..2000).map(|n| format!(r#"{{"a":"{n}","c":{}}}"#, computed(n))))
    };
    let (config, planned, applied) =
        (with(|_| "null".into()), with(|_| r#""?""#.into()), with(|n| (n * 7).to_string()));
    assert_eq!(check_compatible(&block, &planned, &applied), []);
    assert_eq!(proposed_new(&block, &applied, &config), applied);
}

/// Large enough that trying every pair would hold up the suite.
#[test]
fn a_large_set_whose_elements_differ_only_in_nested_blocks_is_paired() {
    const SIZE: u32 = 4000;
    let block = everything();
    let with = |computed: fn(u32) -> String| {
        set_of((0..SIZE).map(|n| format!(r#"{{"c":{},"list":[{{"a":"{n}"}}]}}"#, computed(n))))
    };
    let (config, planned) = (with(|_| "null".into()), with(|_| r#""?""#.into()));
    // The computed values put the set in another order.
    let applied = with(|n| (n * 1237 % SIZE).to_string());
    assert_eq!(check_compatible(&block, &planned, &applied), []);
    assert_eq!(proposed_new(&block, &applied, &config), applied);
}

/// Elements with values for `a`, `b` and `oc`, drawn from few so that they often collide.
fn elements(values: &'static [&'static str]) -> impl Strategy<Value = Vec<String>> {
    let element = prop::array::uniform3(prop::sample::select(values));
    prop::collection::vec(
        element.prop_map(|[a, b, oc]| format!(r#"{{"a":{a},"b":{b},"oc":{oc}}}"#)),
        0..5,
    )
}

/// Elements whose inner list has such values, or is one of `lists`.
fn deep_elements(
    values: &'static [&'static str],
    lists: &'static [&'static str],
) -> impl Strategy<Value = Vec<String>> {
    let listed = elements(values).prop_map(|it| format!("[{}]", it[..it.len() / 2].join(",")));
    let list = prop_oneof![3 => listed, 1 => prop::sample::select(lists).prop_map(String::from)];
    let element = (prop::sample::select(values), list);
    prop::collection::vec(
        element.prop_map(|(a, list)| format!(r#"{{"a":{a},"list":{list}}}"#)),
        0..5,
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn grouping_a_set_gives_the_verdict_of_trying_every_pair(
        (planned, actual) in prop_oneof![
            (elements(&["1", "null", r#""?""#, r#""?""#]), elements(&["1", "1", "null"])),
            (deep_elements(&["1", r#""?""#], &[r#""?""#]), deep_elements(&["1"], &[r#""?""#, "null"])),
        ],
    ) {
        let (block, planned, actual) = (everything(), set_of(planned), set_of(actual));
        let fits = |p, a| check_compatible(&block.blocks["set"].block, p, a).is_empty();
        let [ps, others] = [&planned, &actual].map(|object| object.get("set").unwrap().children());
        let expected = others.len() <= ps.len()
            && ps.iter().all(|p| others.iter().any(|a| fits(p, a)))
            && others.iter().all(|a| ps.iter().any(|p| fits(p, a)));
        prop_assert_eq!(check_compatible(&block, &planned, &actual).is_empty(), expected);
    }

    #[test]
    fn each_element_is_paired_with_the_first_that_it_would_be_paired_with_alone(
        priors in deep_elements(&["1", "1", "1", "null"], &["[]", "[null]"]),
        configs in deep_elements(&["1", "1", "1", "null"], &[r#""?""#, "null"]),
    ) {
        let block = everything();
        let numbered = priors.iter().enumerate().map(|(n, it)| format!(r#"{{"c":{n},{}"#, &it[1..]));
        let (prior, config) = (set_of(numbered), set_of(configs));
        let set = |object: &Value| object.get("set").unwrap().clone();
        let merge = |priors: &[Value], element: &Value| {
            let holding = |elements: &[Value]| block.empty_value().map_children(|_, it| {
                let ty = block.blocks["set"].block.ty().clone();
                if it.ty() == Type::set(ty.clone()) { Value::set(ty, elements.to_vec()) } else { it.clone() }
            });
            let proposed = proposed_new(&block, &holding(priors), &holding(std::slice::from_ref(element)));
            set(&proposed).children()[0].clone()
        };
        let mut left = set(&prior).children().to_vec();
        let expected = set(&config).map_children(|_, element| {
            let first = left.chunks(1).position(|it| !merge(it, element).get("c").unwrap().is_null());
            merge(first.map(|at| left.remove(at)).as_slice(), element)
        });
        prop_assert_eq!(set(&proposed_new(&block, &prior, &config)), expected);
    }

    #[test]
    fn an_unchanged_configuration_proposes_the_prior_object(elements in elements(&["1", "2", "null"])) {
        let computed = |(n, element): (usize, &String)| element.replace('}', &format!(r#","c":{n}}}"#));
        let distinct: std::collections::BTreeSet<_> = elements.iter().cloned().collect();
        let (prior, config) = (set_of(distinct.iter().enumerate().map(computed)), set_of(elements));
        // An element that leaves `oc` out may claim the prior one of a neighbour that sets it, as in Terraform.
        let ambiguous = distinct.iter().filter_map(|it| it.strip_suffix("null}"))
            .any(|stem| distinct.iter().filter(|it| it.starts_with(stem)).count() > 1);
        prop_assume!(!ambiguous);
        prop_assert_eq!(proposed_new(&everything(), &prior, &config), prior);
    }
}
