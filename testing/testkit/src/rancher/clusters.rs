//! What Rancher's controllers make: a new installation, and all that comes with a cluster.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::auth::Caller;
use super::store::Key;
use super::{INITIAL_PASSWORD, Installation, Outcome, text};
use crate::http::Reply;

const KUBERNETES: &str = "v1.33.5+rke2r1";

const SETTINGS: &[(&str, &str)] = &[
    ("k8s-version", ""),
    ("server-url", ""),
    ("server-version", "v2.13.0"),
    ("system-default-registry", ""),
    ("ui-default-landing", "vue"),
];

/// Each with its context.
const ROLE_TEMPLATES: &[(&str, &str)] = &[
    ("cluster-member", "cluster"),
    ("cluster-owner", "cluster"),
    ("project-member", "project"),
    ("project-owner", "project"),
    ("read-only", "project"),
];

impl Installation {
    pub(super) fn install(&mut self) {
        let store = &mut self.store;
        for (name, value) in SETTINGS {
            let body = json!({ "name": name, "value": value, "default": value });
            store.provide(Key::global("setting", name), body, &[]);
        }
        for name in ["admin", "user", "user-base"] {
            let body = json!({ "name": name, "builtin": true });
            store.provide(Key::global("globalRole", name), body, &[]);
        }
        for (name, context) in ROLE_TEMPLATES {
            let body = json!({ "name": name, "context": context, "builtin": true });
            store.provide(Key::global("roleTemplate", name), body, &[]);
        }
        let admin = json!({ "username": "admin", "name": "Default Admin", "enabled": true });
        store.provide(Key::global("user", "user-admin"), admin, &[]).secret =
            INITIAL_PASSWORD.into();
        store.provide(Key::global("cluster", "local"), json!({ "name": "local" }), &[]);
        self.furnish_cluster("local");
        for name in ["fleet-default", "fleet-local"] {
            self.store.provide(Key::new("local", "namespace", name), json!({ "name": name }), &[]);
        }
    }

    /// Makes the Norman twin of a provisioning cluster, and returns its ID.
    pub(super) fn provision(&mut self, source: &Key, name: &str) -> String {
        let id = format!("c-m-{}", self.store.suffix(source.to_string()));
        let needs = std::slice::from_ref(source);
        self.store.provide(Key::global("cluster", &id), json!({ "name": name }), needs);
        self.furnish_cluster(&id);
        id
    }

    /// Makes a cluster ready, with its two projects, their namespaces and a registration token.
    pub(super) fn furnish_cluster(&mut self, id: &str) {
        let cluster = [Key::global("cluster", id)];
        if let Ok(object) = self.store.get_mut(&cluster[0]) {
            object.body["conditions"] = conditions(&["Connected", "Ready", "Updated"], true);
        }
        for (name, namespace) in [("Default", "default"), ("System", "cattle-system")] {
            let project = format!("{id}:p-{}", self.store.suffix(format!("{id}{name}")));
            let label = format!("authz.management.cattle.io/{}-project", name.to_lowercase());
            let body = json!({ "name": name, "clusterId": id, "labels": { label: "true" } });
            self.store.provide(Key::global("project", &project), body, &cluster);
            let body = json!({ "name": namespace, "projectId": project });
            self.store.provide(Key::new(id, "namespace", namespace), body, &cluster);
        }
        let mut body = json!({ "name": "default-token", "clusterId": id });
        self.fill_registration(&mut body);
        let key = Key::global("clusterRegistrationToken", &format!("{id}:default-token"));
        self.store.provide(key, body, &cluster);
    }

    pub(super) fn fill_registration(&mut self, body: &mut Value) {
        let token = self.store.suffix(body.to_string()).repeat(4);
        let manifest =
            format!("{}/v3/import/{token}_{}.yaml", self.origin, text(&body["clusterId"]));
        let script = format!("{}/system-agent-install.sh", self.origin);
        body["command"] = format!("kubectl apply -f {manifest}").into();
        body["insecureCommand"] = format!("curl -k {manifest} | kubectl apply -f -").into();
        body["nodeCommand"] = format!("curl {script} | sh -s - --token {token}").into();
        body["insecureNodeCommand"] = format!("curl -k {script} | sh -s - --token {token}").into();
        body["manifestUrl"] = manifest.into();
        body["token"] = token.into();
    }

    pub(super) fn kubeconfig(&mut self, cluster: &Key, caller: &Caller) -> Outcome {
        let name = self.store.get(cluster)?.body["name"].clone();
        let token = self
            .mint(&caller.user, json!({ "description": "Kubeconfig", "clusterId": cluster.id }));
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": name,
            "clusters": [{ "name": name, "cluster": {
                "server": format!("{}/k8s/clusters/{}", self.origin, cluster.id),
                "certificate-authority-data": BASE64_STANDARD.encode(&self.certificate),
            } }],
            "users": [{ "name": name, "user": { "token": token["token"] } }],
            "contexts": [{ "name": name, "context": { "cluster": name, "user": name } }],
        });
        Ok(Reply::json(200, &json!({ "config": config.to_string() })))
    }

    /// Clients ask for this to learn whether a kubeconfig still works.
    pub(super) fn kubernetes_version(&self, cluster: &str) -> Outcome {
        self.store.get(&Key::global("cluster", cluster))?;
        Ok(Reply::json(200, &json!({ "gitVersion": KUBERNETES })))
    }
}

pub(super) fn conditions(types: &[&str], are_met: bool) -> Value {
    let status = if are_met { "True" } else { "Unknown" };
    types.iter().map(|name| json!({ "type": name, "status": status })).collect()
}
