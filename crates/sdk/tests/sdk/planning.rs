//! What is planned and stored under the strict contract.

use std::sync::atomic::{AtomicUsize, Ordering};

use terrane_sdk::harness::{Action, UNKNOWN};
use terrane_sdk::prelude::*;

use crate::{Echo, harness, plan};

fn machine() -> Echo {
    let card = [string("net").required(), string("ip").computed()];
    let disk = [string("name").required(), string("mode").default("rw"), string("slot").computed()];
    let family = |it: &Value| it.text("").and_then(|it| it.chars().next());
    let schema = Schema::new([
        string("id").computed().local(),
        string("name").same(same::ignoring_case()),
        string("zone").optional_computed().replaces(),
        string("size").replaces_if(move |old, new| family(old) != family(new)),
        boolean("spot").replaces(),
        strings("tags").same(same::unordered()),
        int("revision").computed().volatile(),
        objects("cards", card),
        object_set("disks", disk),
        object_map("boot", [string("image").replaces(), string("note")]),
    ]);
    Echo::new(schema.timeout(Operation::Delete, minutes(1)), |json| {
        json["zone"] = json["zone"].as_str().unwrap_or("z1").into();
        json["name"] = json["name"].as_str().unwrap_or("").to_uppercase().into();
        json["revision"] = 1.into();
        json["spot"] = (json["spot"] == true).into();
        json["tags"].as_array_mut().into_iter().for_each(|tags| tags.reverse());
        for card in json["cards"].as_array_mut().into_iter().flatten() {
            card["ip"] = format!("ip-{}", card["net"].as_str().unwrap()).into();
        }
        for disk in json["disks"].as_array_mut().into_iter().flatten() {
            disk["slot"] = disk["name"].clone();
        }
    })
}

#[tokio::test]
async fn each_change_is_planned_as_little_as_it_can_be() {
    let cards = |nets: &[&str]| json!({ "cards": Json::from_iter(nets.iter().map(|it| json!({ "net": it }))) });
    for (before, after, expected) in [
        (json!({}), json!({}), "None"),
        (json!({ "tags": [], "name": "" }), json!({ "tags": [], "name": "" }), "None"),
        (
            json!({ "name": "a", "tags": ["x", "y"] }),
            json!({ "name": "A", "tags": ["y", "x"] }),
            "None",
        ),
        (json!({ "zone": "z2" }), json!({}), "None"),
        (json!({}), json!({ "zone": "z1" }), "None"),
        (json!({}), json!({ "name": "a" }), "Update .name: null -> 'a' .revision: 1 -> ?"),
        (json!({}), json!({ "zone": "z2" }), "Replace .revision: 1 -> ? .zone: 'z1' -> 'z2'"),
        (json!({}), json!({ "zone": UNKNOWN }), "Replace .revision: 1 -> ? .zone: 'z1' -> ?"),
        (json!({}), json!({ "spot": false }), "Update .revision: 1 -> ? .spot: null -> false"),
        (json!({ "spot": true }), json!({}), "Replace .revision: 1 -> ? .spot: true -> null"),
        (
            json!({ "size": "a1" }),
            json!({ "size": "a2" }),
            "Update .revision: 1 -> ? .size: 'a1' -> 'a2'",
        ),
        (
            json!({ "size": "a1" }),
            json!({ "size": "b1" }),
            "Replace .revision: 1 -> ? .size: 'a1' -> 'b1'",
        ),
        (
            json!({}),
            json!({ "timeouts": { "delete": "5m" } }),
            "Update .timeouts: null -> {'delete':'5m'}",
        ),
        (cards(&["a", "b"]), cards(&["a", "b"]), "None"),
        (
            cards(&["a", "b"]),
            cards(&["b"]),
            "Update .cards: [{'ip':'ip-a','net':'a'},{'ip':'ip-b','net':'b'}] -> [{'ip':null,'net':'b'}] .revision: 1 -> ?",
        ),
        (
            json!({ "boot": { "k": { "image": "i" } } }),
            json!({ "boot": { "k": { "image": "i", "note": "n" } } }),
            "Update .boot['k'].note: null -> 'n' .revision: 1 -> ?",
        ),
    ] {
        assert_eq!(plan(machine(), &before, &after).await, expected, "{before} to {after}");
    }
}

#[tokio::test]
async fn an_argument_that_replaces_does_so_however_it_comes_or_goes() {
    let (with, without) = (json!({ "boot": { "k": { "image": "i" } } }), json!({ "boot": {} }));
    for (before, after) in [
        (&with, &without),
        (&without, &with),
        (&with, &json!({})),
        (&with, &json!({ "boot": UNKNOWN })),
        (&without, &json!({ "boot": UNKNOWN })),
        (&without, &json!({ "boot": { "k": UNKNOWN } })),
    ] {
        let planned = plan(machine(), before, after).await;
        assert!(planned.starts_with("Replace"), "{before} to {after}: {planned}");
    }
}

#[tokio::test]
async fn the_elements_of_a_set_keep_and_get_their_computed_values() {
    let harness = harness(machine()).await;
    let mut object = harness.object("t");
    object.apply(&json!({ "disks": [{ "name": "b" }] })).await.unwrap();
    let config =
        json!({ "disks": [{ "name": "c", "mode": "ro" }, { "name": "b" }, { "name": "a" }] });
    let change = object.plan(&config).await.unwrap();
    let known = change.planned.items("disks").iter().filter_map(|disk| disk.text("slot"));
    assert_eq!(known.collect::<Vec<_>>(), ["b"]);
    object.apply(&config).await.unwrap();
    assert!(object.state().items("disks").iter().all(|it| it.text("slot") == it.text("name")));
    assert_eq!(object.plan(&config).await.unwrap().action, Action::None);
}

#[test]
fn time_limits_are_read_as_the_peers_read_them() {
    let is_valid = |text: &str| check::duration()(&Value::string(text)).is_ok();
    assert_eq!(["0", "30s10m", "1.5h30m", ".5h"].map(is_valid), [true; 4]);
    assert_eq!(["", "5", "-1s", "1.2.3s", "PT1H", "1 hour"].map(is_valid), [false; 6]);
}

#[tokio::test]
async fn real_drift_is_seen() {
    let echo = machine();
    let harness = harness(echo.clone()).await;
    let (mut object, config) = (harness.object("t"), json!({ "name": "a", "tags": ["x"] }));
    object.apply(&config).await.unwrap();
    echo.hold(json!({ "name": "B", "zone": "z1", "revision": 2, "size": "a1" }));
    let change = object.plan(&config).await.unwrap();
    let expected = [
        r#".name: "B" -> "a""#,
        ".revision: 2 -> (known after apply)",
        r#".size: "a1" -> null"#,
        r#".tags: null -> ["x"]"#,
    ];
    assert_eq!(change.differences(), expected);
}

#[tokio::test]
async fn the_elements_of_a_large_set_are_not_each_compared_with_all() {
    static COMPARISONS: AtomicUsize = AtomicUsize::new(0);
    let same = |old: &Value, new: &Value| {
        COMPARISONS.fetch_add(1, Ordering::Relaxed);
        same::ignoring_case()(old, new)
    };
    let rule = [int("port").required(), string("kind").same(same), string("id").computed()];
    let echo = Echo::new(Schema::new([object_set("rules", rule)]), |json| {
        for rule in json["rules"].as_array_mut().into_iter().flatten() {
            (rule["id"], rule["kind"]) = (rule["port"].to_string().into(), "TCP".into());
        }
    });
    let rules = |ports: std::ops::Range<u32>| json!({ "rules": Json::from_iter(ports.map(|it| json!({ "port": it, "kind": "tcp" }))) });
    let harness = harness(echo).await;
    let mut object = harness.object("t");
    for config in [rules(1..200), rules(100..300)] {
        object.apply(&config).await.unwrap();
        assert_eq!(object.plan(&config).await.unwrap().action, Action::None);
    }
    assert!(COMPARISONS.load(Ordering::Relaxed) < 200 * 30);
}
