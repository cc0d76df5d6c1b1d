//! The user, organizations and projects.

use serde_json::{Value as Json, json};

use crate::cloud::{Call, Cloud, Result, empty, ok, shuffled, text, unsupported};

pub const ORGANIZATIONS: &str = "organizations";
pub const PROJECTS: &str = "projects";
pub const USER: &str = "00000000-0000-4000-8000-ffffffffffff";
/// The ID that [`seed`] gives the project `main`.
pub const MAIN: &str = "00000000-0000-4000-8000-000000000002";

pub fn seed(cloud: &mut Cloud) {
    let organization = json!({
        "name": "example", "relation": "owner", "state": "ready", "state_reason": "", "features": {},
        "billing": {"balance": "0", "delinquent": false, "has_valid_payment_method": true},
    });
    let organization = cloud.add(ORGANIZATIONS, "", organization);
    for name in ["main", "other"] {
        cloud.add(PROJECTS, "", project(name, &organization["id"]));
    }
}

fn project(name: &str, organization: &Json) -> Json {
    let kinds = ["disks", "images", "instances", "snapshots", "vpc_networks"];
    let resources: Json = kinds.into_iter().map(|kind| (kind, json!({"count": 0}))).collect();
    json!({"name": name, "organization_id": organization, "relation": "owner", "resources": resources})
}

pub fn route(cloud: &mut Cloud, call: &Call, path: &[&str]) -> Result {
    match (call.method(), path) {
        ("GET", ["users", "identities"]) => ok(json!({
            "identity": {"id": USER, "name": "User", "email": "user@example.com", "role": "owner"},
        })),
        ("GET", ["organizations", "entities"]) => {
            ok(json!({"items": shuffled(cloud.all(ORGANIZATIONS, "").cloned().collect())}))
        }
        ("GET", ["organizations", "projects"]) => {
            let (name, mut projects) = (call.query("project_name"), cloud.views(call));
            projects.retain(|project| name.is_empty() || project["name"] == name);
            ok(json!({"items": shuffled(projects)}))
        }
        ("GET", ["organizations", "projects", id]) => cloud.read(call, &[id]),
        ("POST", ["organizations", "projects"]) => {
            let organization =
                cloud.referenced(call, ORGANIZATIONS, &call.body["organization_id"])?;
            let project = project(text(&call.body["name"]), &organization["id"]);
            ok(json!({"project": cloud.create(call, project)?}))
        }
        ("PUT", ["organizations", "projects"]) => {
            let name = json!({"name": call.required("name")?});
            ok(json!({"project": cloud.change(call, &call.query("project_id"), name)?}))
        }
        ("DELETE", ["organizations", "projects", id]) => cloud.remove(call, id).and(empty(200)),
        _ => unsupported(),
    }
}
