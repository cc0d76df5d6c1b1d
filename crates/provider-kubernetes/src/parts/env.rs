//! Some environment variables of a container.

use std::collections::HashSet;

use terrane_sdk::prelude::*;

use super::{Part, at, existing, slot, target_of_any_kind, template};
use crate::Client;
use crate::typed::variable;

pub struct Env;

/// The path of the list of containers, and the name to look for in it.
fn container(resource: &Value) -> (Vec<&'static str>, &str) {
    let (list, name) = match resource.text("init_container").filter(|name| !name.is_empty()) {
        Some(name) => ("initContainers", name),
        None => ("containers", resource.text("container").unwrap_or_default()),
    };
    ([template(resource), &["spec", list]].concat(), name)
}

fn is_ours(resource: &Value) -> impl Fn(&Json) -> bool {
    let names: HashSet<_> = resource.items("env").iter().filter_map(|it| it.text("name")).collect();
    move |variable| variable["name"].as_str().is_some_and(|name| names.contains(name))
}

fn list(json: &mut Json) -> Vec<Json> {
    if let Json::Array(items) = json.take() { items } else { Vec::new() }
}

impl Part for Env {
    fn schema(&self) -> Schema {
        let kinds = [
            "CronJob",
            "DaemonSet",
            "Deployment",
            "Pod",
            "ReplicaSet",
            "ReplicationController",
            "StatefulSet",
        ];
        let table = target_of_any_kind()
            .edit("api_version", Field::in_place)
            .edit("kind", |kind| kind.check(check::one_of(kinds)))
            .with([
                string("container").local().doc("The name of a container."),
                string("init_container").local().doc("The name of an init container."),
                blocks("env", variable(false)).required().doc("A variable."),
            ])
            .check(check::exactly_one_of(["container", "init_container"]));
        Schema::legacy(table)
            .doc("Some environment variables of a container in an existing workload.")
    }

    fn remove(&self, resource: &Value, object: &mut Json) {
        let ((path, name), is_ours) = (container(resource), is_ours(resource));
        let Some(Json::Array(containers)) = existing(object, &path) else { return };
        for container in containers.iter_mut().filter(|it| it["name"] == name) {
            container["env"] =
                list(&mut container["env"]).into_iter().filter(|it| !is_ours(it)).collect();
        }
        // A claim on the bare container would keep its owner from removing it.
        containers.retain(|it| *it != json!({ "name": name, "env": [] }));
    }

    fn add(&self, cx: &Call<Client>, object: &mut Json) -> Result<()> {
        self.remove(&cx.object, object);
        let ((path, name), mut ours) = (container(&cx.object), cx.body()?);
        let mut containers = list(slot(object, &path));
        let position = containers.iter().position(|it| it["name"] == name).unwrap_or_else(|| {
            containers.push(json!({ "name": name }));
            containers.len() - 1
        });
        let variables = &mut containers[position]["env"];
        *variables = [list(variables), list(&mut ours["env"])].concat().into();
        *slot(object, &path) = containers.into();
        Ok(())
    }

    fn observe(&self, resource: &Value, object: &Json) -> Result<Option<Json>> {
        let ((path, name), is_ours) = (container(resource), is_ours(resource));
        let containers = at(object, &path).as_array().into_iter().flatten();
        let all = containers.filter(|it| it["name"] == name).filter_map(|it| it["env"].as_array());
        Ok(Some(json!({ "env": all.flatten().filter(|it| is_ours(it)).collect::<Vec<_>>() })))
    }
}
