//! What the fake refuses and how it can be awkward. The official plugin covers the rest.

use super::*;

const STEVE: &str = "/k8s/clusters/local/v1";

struct Session {
    installation: Installation,
    token: String,
}

impl Session {
    fn new() -> Self {
        let installation = Installation::new(String::new(), String::new());
        let mut session = Self { installation, token: String::new() };
        let login = json!({ "username": "admin", "password": INITIAL_PASSWORD });
        session.token =
            text(&session.ok("POST /v3-public/localProviders/local", login)["token"]).into();
        session
    }

    fn send(&mut self, line: &str, body: Value) -> (u16, Value) {
        let (method, target) = line.split_once(' ').unwrap();
        let reply = self.installation.serve(&Received {
            method: method.into(),
            target: target.into(),
            headers: vec![("authorization".into(), format!("Bearer {}", self.token))],
            body: body.to_string().into(),
        });
        (reply.status, serde_json::from_slice(&reply.body).unwrap_or_default())
    }

    #[track_caller]
    fn ok(&mut self, line: &str, body: Value) -> Value {
        let (status, body) = self.send(line, body);
        assert!(status < 300, "{body}");
        body
    }

    fn get(&mut self, url: &Value) -> Value {
        self.ok(&format!("GET {}", text(url)), Value::Null)
    }
}

#[test]
fn bad_requests_are_refused() {
    let mut session = Session::new();
    for (line, body, code) in [
        ("POST /v3/projects", json!({ "name": "a" }), "MissingRequired"),
        ("POST /v3/projects", json!({ "name": "a", "clusterId": "far" }), "InvalidReference"),
        ("POST /v3/globalroles", json!({ "name": "a", "rule": [] }), "InvalidBodyContent"),
        ("POST /v3/users", json!({ "username": "a", "password": "short" }), "InvalidBodyContent"),
        ("POST /v3/users", json!({ "username": "admin" }), "NotUnique"),
        ("POST /v3/clusters/local/namespaces", json!({ "name": "default" }), "AlreadyExists"),
        ("POST /v3-public/localProviders/local", json!({ "username": "admin" }), "Unauthorized"),
        ("GET /v3/users/u-gone", Value::Null, "NotFound"),
    ] {
        assert_eq!(session.send(line, body).1["code"], code, "{line}");
    }
    session.token.push('x');
    assert_eq!(session.send("GET /v3", Value::Null).0, 401);
}

#[test]
fn an_object_outlives_those_that_need_it() {
    let mut session = Session::new();
    let metadata = json!({ "name": "a", "namespace": "fleet-default" });
    let cluster = session.ok(
        &format!("POST {STEVE}/provisioning.cattle.io.clusters"),
        json!({ "metadata": metadata }),
    );
    let twin = &cluster["status"]["clusterName"];
    let project = session.ok("POST /v3/projects", json!({ "name": "a", "clusterId": twin }));
    let mut delete = |object: &Value| {
        session.send(&format!("DELETE {}", text(&object["links"]["self"])), Value::Null).0
    };
    assert_eq!([&cluster, &project, &cluster].map(&mut delete), [409, 204, 204]);
    assert_eq!(session.send(&format!("GET /v3/clusters/{}", text(twin)), Value::Null).0, 404);
    assert!(session.installation.objects().is_empty());
}

#[test]
fn a_stale_version_conflicts() {
    let mut session = Session::new();
    let metadata = json!({ "name": "a", "namespace": "default" });
    let made = session.ok(&format!("POST {STEVE}/configmaps"), json!({ "metadata": metadata }));
    let statuses = [(); 2]
        .map(|()| session.send(&format!("PUT {STEVE}/configmaps/default/a"), made.clone()).0);
    assert_eq!(statuses, [200, 409]);
}

#[test]
fn listings_have_filters_and_pages() {
    let mut session = Session::new();
    session.ok("POST /v3/roletemplates", json!({ "name": "a", "context": "project" }));
    let first = session.get(&"/v3/roletemplates?context=project".into());
    let second = session.get(&first["pagination"]["next"]);
    assert_eq!([&first, &second].map(|page| page["data"].as_array().unwrap().len()), [PAGE, 1]);
    assert!(second["pagination"]["next"].is_null());
}

#[test]
fn it_can_lag_and_fail() {
    let mut session = Session::new();
    session.ok("POST /fake/lag?reads=2", Value::Null);
    session.ok("POST /fake/faults?method=POST&path=namespaces&status=503", Value::Null);
    let (line, body) = ("POST /v3/clusters/local/namespaces", json!({ "name": "a" }));
    assert_eq!(session.send(line, body.clone()).0, 503);
    let made = session.ok(line, body);
    let states = [(); 3].map(|()| session.get(&made["links"]["self"])["state"].clone());
    assert_eq!(states, ["activating", "activating", "active"]);
}

#[test]
fn a_failed_release_explains_itself_in_its_operation() {
    let mut session = Session::new();
    let repos = format!("{STEVE}/catalog.cattle.io.clusterrepos");
    session.ok(&format!("POST {repos}"), json!({ "metadata": { "name": "a" } }));
    let charts = json!([{ "chartName": "a", "releaseName": "a", "version": "9.0.0" }]);
    let input = json!({ "namespace": "default", "charts": charts });
    let begun = session.ok(&format!("POST {repos}/a?action=install"), input);
    let name = text(&begun["operationName"]);
    let operation =
        session.get(&format!("{STEVE}/catalog.cattle.io.operations/cattle-system/{name}").into());
    assert_eq!(operation["metadata"]["state"]["error"], true);
    assert!(text(&operation["status"]["log"]).contains("no such version"));
}
