//! A node's taints. The server keeps them as one value, so they are managed all together.

use std::collections::HashSet;

use terrane_sdk::prelude::*;

use super::{Part, target};
use crate::Client;
use crate::manifest::Address;

pub struct Taints;

pub fn taint() -> [Field; 3] {
    [
        string("key").required().doc("What tolerations match."),
        string("value").required().doc("The key's value, which may be empty."),
        string("effect").required().doc("`NoSchedule`, `PreferNoSchedule` or `NoExecute`."),
    ]
}

fn has_distinct_keys(config: &Value) -> Result<()> {
    let mut seen = HashSet::new();
    match config
        .items("taint")
        .iter()
        .filter_map(|it| it.text("key"))
        .find(|key| !seen.insert(*key))
    {
        Some(key) => Err(Error::new(format!("Two taints have the key {key:?}.")).at("taint")),
        None => Ok(()),
    }
}

impl Part for Taints {
    fn kind(&self) -> Option<&'static str> {
        Some("Node")
    }

    fn schema(&self) -> Schema {
        let table = target(None).with([blocks("taint", taint()).required().doc("A taint.")]);
        Schema::legacy(table.check(has_distinct_keys)).doc("All the taints of an existing node.")
    }

    fn id(&self, address: Address, resource: &Value) -> String {
        resource.items("taint").iter().fold(address.name.to_owned(), |id, taint| {
            let [key, value, effect] =
                ["key", "value", "effect"].map(|it| taint.text(it).unwrap_or_default());
            format!("{id},{key}={value}:{effect}")
        })
    }

    fn remove(&self, _: &Value, object: &mut Json) {
        object["spec"]["taints"] = json!([]);
    }

    fn add(&self, cx: &Call<Client>, object: &mut Json) -> Result<()> {
        object["spec"]["taints"] = cx.object.json("taint");
        Ok(())
    }

    fn observe(&self, _: &Value, object: &Json) -> Result<Option<Json>> {
        let taints = &object["spec"]["taints"];
        Ok(taints.get(0).map(|_| json!({ "taint": taints })))
    }
}
