//! `kubernetes_manifest`, on a server of widgets.

use std::sync::{Arc, Mutex};

use terrane_sdk::protocol::{ImportTarget, Remote, ResourceKind, Stored};
use terrane_sdk::{Access, Deferral, Json, Type, Value, json};
use terrane_testkit::http::{Received, Reply, Server};

use crate::api::status;
use crate::session::{Session, quiet, said, value};

const TYPE: &str = "kubernetes_manifest";

#[derive(Default)]
struct Widgets {
    stored: Option<Json>,
    /// Answers every request about the widget itself.
    failure: Option<Reply>,
    /// Answers every request for the kinds that are served.
    discovery: Option<Reply>,
    /// The one version that is served.
    version: &'static str,
}

/// Its user may not read definitions, and it has only version 2 of OpenAPI.
fn answer(state: &mut Widgets, request: &Received) -> Reply {
    let group_version = format!("example.com/{}", state.version);
    let object = |fields| json!({ "type": "object", "properties": fields });
    let port =
        object(json!({ "name": { "type": "string" }, "target": { "format": "int-or-string" } }));
    let mut widget = object(json!({
        "spec": object(json!({
            "size": { "type": "integer" },
            "colour": { "type": "string" },
            "cpu": { "$ref": "#/definitions/api.resource.Quantity" },
            "ports": { "type": "array", "items": port, "x-kubernetes-list-map-keys": ["name"] },
            "values": { "x-kubernetes-preserve-unknown-fields": true },
        })),
        "status": object(json!({ "failed": { "type": "integer" } })),
    }));
    widget["x-kubernetes-group-version-kind"] =
        json!([{ "group": "example.com", "version": "v1", "kind": "Widget" }]);
    let found = match (request.method.as_str(), request.path()) {
        (_, "/openapi/v2") => Some(json!({ "definitions": { "widget": widget } })),
        (_, path) if path.contains("customresourcedefinitions") => {
            return status(403, "Forbidden", "no");
        }
        (_, "/apis/example.com/v1") if let Some(reply) = &state.discovery => return reply.clone(),
        _ if state.version.is_empty() => None,
        (_, path) if path == format!("/apis/{group_version}") => Some(
            json!({ "resources": [{ "name": "widgets", "kind": "Widget", "namespaced": true }] }),
        ),
        (_, path) if !path.ends_with("/namespaces/n/widgets/w") => None,
        _ if let Some(failure) = &state.failure => return failure.clone(),
        ("PATCH", _) => Some(state.stored.insert(defaulted(request.json())).clone()),
        ("DELETE", _) => state.stored.take(),
        _ => state.stored.clone(),
    };
    let absent = json!({ "kind": "Status", "reason": "NotFound", "details": { "name": "w" } });
    found.map_or(Reply::json(404, &absent), |json| Reply::json(200, &json))
}

fn defaulted(mut widget: Json) -> Json {
    widget["metadata"]["uid"] = "volatile".into();
    widget["metadata"]["labels"]["added"] = "by the server".into();
    widget["status"] = json!({ "conditions": [{ "type": "Ready", "status": "True" }] });
    let spec = &mut widget["spec"];
    spec["size"] = spec["size"].as_i64().unwrap_or(3).into();
    spec["colour"] = spec["colour"].as_str().map(str::to_lowercase).into();
    spec["cpu"] = spec["cpu"].as_str().map(|cpu| cpu.replace("0.5", "500m")).into();
    for port in
        spec["ports"].as_array_mut().into_iter().flatten().filter(|it| it["target"].is_null())
    {
        port["target"] = port["name"].clone();
    }
    widget
}

struct Rig {
    state: Arc<Mutex<Widgets>>,
    server: Server,
    session: Session,
}

fn widget(spec: Json) -> Json {
    let metadata = json!({ "name": "w", "namespace": "n", "labels": { "a": "b" } });
    json!({ "manifest": { "apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata, "spec": spec } })
}

impl Rig {
    async fn new() -> Self {
        let state = Arc::new(Mutex::new(Widgets { version: "v1", ..Widgets::default() }));
        let shared = state.clone();
        let server = Server::start(move |request| answer(&mut shared.lock().unwrap(), request));
        Self { state, session: Session::on(&server).await, server }
    }

    fn config(&self, arguments: &Json) -> Value {
        self.session.config(TYPE, arguments)
    }

    /// Applies and refreshes, after which there must be nothing to do.
    async fn settle(&self, prior: Option<&Remote>, arguments: &Json) -> Remote {
        let config = self.config(arguments);
        let applied = quiet(self.session.apply(TYPE, prior, &config).await);
        let read = quiet(self.session.provider.read(TYPE, &applied, None).await);
        assert_eq!(
            quiet(self.session.plan(TYPE, Some(&read), &config).await).object.value,
            read.value
        );
        read
    }

    fn last_write(&self) -> Received {
        self.server.received().into_iter().rfind(|it| it.method == "PATCH").unwrap()
    }
}

#[tokio::test]
async fn the_manifest_alone_is_sent_in_the_servers_types() {
    let rig = Rig::new().await;
    let spec = json!({ "size": "4", "cpu": 0.5, "colour": null, "ports": [{ "name": "a", "target": "80" }] });
    let made = rig.settle(None, &widget(spec)).await;
    let write = rig.last_write();
    assert_eq!(
        write.json()["spec"],
        json!({ "size": 4, "cpu": "0.5", "ports": [{ "name": "a", "target": 80 }] })
    );
    assert!(write.target.ends_with("?fieldManager=Terraform&force=false"));
    assert_eq!(made.value.text("object.spec.ports.0.target"), Some("80"));
    assert_eq!(
        made.value.json("object.metadata.labels"),
        json!({ "a": "b", "added": "by the server" })
    );
    assert_eq!(
        (made.value.text("object.metadata.uid"), made.value.find("object.status")),
        (None, None)
    );

    let mut next = widget(json!({}));
    next["field_manager"] = json!([{ "name": "ours", "force_conflicts": true }]);
    assert_eq!(rig.settle(Some(&made), &next).await.value.int("object.spec.size"), Some(3));
    assert_eq!(rig.last_write().json(), next["manifest"]);
    assert!(rig.last_write().target.ends_with("?fieldManager=ours&force=true"));
}

#[tokio::test]
async fn defaults_follow_the_elements_that_they_belong_to() {
    let rig = Rig::new().await;
    let made = rig.settle(None, &widget(json!({ "ports": [{ "name": "b" }] }))).await;
    let config = rig.config(&widget(json!({ "ports": [{ "name": "a" }, { "name": "b" }] })));
    let planned = quiet(rig.session.plan(TYPE, Some(&made), &config).await).object.value;
    assert!(!planned.find("object.spec.ports.0.target").unwrap().is_known());
    assert_eq!(planned.text("object.spec.ports.1.target"), Some("b"));
    assert_eq!(planned.int("object.spec.size"), Some(3));
}

#[tokio::test]
async fn only_a_new_address_replaces() {
    let rig = Rig::new().await;
    let made = rig.settle(None, &widget(json!({ "values": { "a": [1] } }))).await;
    let retyped = widget(json!({ "values": { "a": "one", "b": {} } }));
    let config = rig.config(&retyped);
    for (path, new, replaced) in [
        ("manifest.spec.values.a", Value::bool(true), ""),
        ("manifest", Value::dynamic(), ""),
        ("manifest.metadata.name", Value::string("other"), ".manifest.metadata.name"),
        (
            "manifest.metadata.namespace",
            Value::unknown(Type::String),
            ".manifest.metadata.namespace",
        ),
        ("manifest.kind", Value::unknown(Type::String), ".manifest.kind"),
        ("manifest.apiVersion", Value::unknown(Type::String), ".manifest.apiVersion"),
    ] {
        let planned =
            quiet(rig.session.plan(TYPE, Some(&made), &config.with(path, new).unwrap()).await);
        assert_eq!(
            planned.requires_replace.iter().map(ToString::to_string).collect::<String>(),
            replaced
        );
    }
    rig.settle(Some(&made), &retyped).await;
}

#[tokio::test]
async fn a_rewritten_value_warns_unless_it_is_computed() {
    let (rig, mut arguments) = (Rig::new().await, widget(json!({ "colour": "RED" })));
    let reply = rig.session.apply(TYPE, None, &rig.config(&arguments)).await;
    assert!(
        !reply.has_errors() && said(&reply).contains("other values at spec.colour,"),
        "{reply:?}"
    );
    arguments["computed_fields"] = json!(["spec.colour", "metadata.labels"]);
    arguments["manifest"]["spec"]["colour"] = "BLUE".into();
    let changed = rig.settle(reply.value.as_ref(), &arguments).await;
    assert_eq!(changed.value.text("object.spec.colour"), Some("blue"));
}

#[tokio::test]
async fn mistakes_are_found_before_anything_is_written() {
    let rig = Rig::new().await;
    for (pointer, json, words) in [
        ("/manifest", json!("kind: Widget"), "manifest_decode"),
        ("/manifest", json!({ "kind": "Widget" }), "missing the field \"apiVersion\""),
        ("/manifest/metadata", json!({ "generateName": "w" }), "needs a metadata.name"),
        ("/manifest/metadata", json!({ "name": "w" }), "Set metadata.namespace"),
        ("/manifest/kind", json!("Wigdet"), "does not serve the kind \"Wigdet\""),
        ("/manifest/spec", json!({ "sise": 1 }), "manifest.spec.sise: this kind has no such field"),
        ("/manifest/spec", json!({ "size": "big" }), "manifest.spec.size: "),
        (
            "/manifest/spec",
            json!({ "ports": [1] }),
            "manifest.spec.ports[0]: an object is required",
        ),
    ] {
        let mut arguments = widget(json!({}));
        *arguments.pointer_mut(pointer).unwrap() = json;
        let config = rig.config(&arguments);
        let mut message = said(
            &rig.session.provider.validate_resource(ResourceKind::Managed, TYPE, &config).await,
        );
        if message.is_empty() {
            message = said(&rig.session.plan(TYPE, None, &config).await);
        }
        assert!(message.starts_with(".manifest: ") && message.contains(words), "{message}");
    }
}

#[tokio::test]
async fn an_object_whose_wait_times_out_is_still_stored() {
    for (wait, words) in [
        (json!({ "condition": [{ "type": "Ready", "status": "True" }] }), ""),
        (json!({ "fields": { "status.failed": "^0$", "spec.size": "*" } }), ""),
        (json!({ "condition": [{ "type": "Ready", "status": "False" }] }), "Ready is not False"),
        (json!({ "fields": { "spec.colour": "*" } }), "spec.colour does not match"),
    ] {
        let (rig, mut arguments) = (Rig::new().await, widget(json!({})));
        arguments["wait"] = json!([wait]);
        arguments["timeouts"] = json!([{ "create": if words.is_empty() { "1m" } else { "3s" } }]);
        let reply = rig.session.apply(TYPE, None, &rig.config(&arguments)).await;
        assert!(
            said(&reply).ends_with(words) && reply.has_errors() != words.is_empty(),
            "{reply:?}"
        );
        assert_eq!(reply.value.unwrap().value.int("object.spec.size"), Some(3));
    }
}

#[tokio::test]
async fn an_update_whose_wait_fails_can_be_undone_or_awaited_again() {
    let (rig, before) = (Rig::new().await, widget(json!({})));
    let made = rig.settle(None, &before).await;
    let mut after = widget(json!({ "colour": "red" }));
    after["wait"] = json!([{ "fields": { "spec.colour": "blue" } }]);
    after["timeouts"] = json!([{ "update": "3s" }]);
    let failed = rig.session.apply(TYPE, Some(&made), &rig.config(&after)).await;
    assert!(failed.has_errors());
    let stored = failed.value.unwrap();
    let again = quiet(rig.session.plan(TYPE, Some(&stored), &rig.config(&after)).await);
    assert_ne!(again.object.value, stored.value);
    assert_eq!(rig.settle(Some(&stored), &before).await.value, made.value);
}

#[tokio::test]
async fn only_what_is_known_to_be_gone_leaves_the_state() {
    let rig = Rig::new().await;
    let made = rig.settle(None, &widget(json!({}))).await;
    let again = rig.session.apply(TYPE, None, &rig.config(&widget(json!({})))).await;
    assert!(said(&again).contains("already exists") && again.value.unwrap().value.is_null());
    for (version, failure, is_gone) in [
        ("v1", Some(status(403, "Forbidden", "no")), false),
        ("v2", None, false),
        ("", None, false),
        ("v1", None, true),
    ] {
        *rig.state.lock().unwrap() = Widgets { failure, version, ..Widgets::default() };
        let session = Session::on(&rig.server).await;
        let read = session.provider.read(TYPE, &made, None).await;
        assert_eq!(read.value.map(|it| it.value.is_null()), is_gone.then_some(true));
        let deleted = session.apply(TYPE, Some(&made), &Value::null(made.value.ty())).await;
        assert_eq!(
            (deleted.has_errors(), deleted.value.unwrap().value.is_null()),
            (!is_gone, is_gone)
        );
    }
}

#[tokio::test]
async fn no_fault_of_discovery_looks_like_a_deleted_object() {
    let rig = Rig::new().await;
    let made = rig.settle(None, &widget(json!({}))).await;
    let no_path = || Some(Reply::new(404, "404 page not found").header("audit-id", "1"));
    for (discovery, failure) in [
        (Some(Reply::json(200, &json!({ "resources": [] }))), None),
        (Some(Reply::json(200, &json!({}))), None),
        (Some(status(403, "Forbidden", "no")), None),
        (Some(status(503, "ServiceUnavailable", "down").header("retry-after", "0")), None),
        (no_path(), None),
        (None, no_path()),
        (None, Some(status(404, "NotFound", "the server could not find the requested resource"))),
    ] {
        *rig.state.lock().unwrap() = Widgets { stored: None, failure, discovery, version: "v1" };
        let read = Session::on(&rig.server).await.provider.read(TYPE, &made, None).await;
        assert!(read.has_errors() && read.value.is_none(), "{read:?}");
    }
}

#[tokio::test]
async fn what_names_the_object_is_never_left_to_the_server() {
    for path in ["metadata", "metadata.namespace", "metadata.name", "kind"] {
        let (rig, mut arguments) = (Rig::new().await, widget(json!({})));
        arguments["computed_fields"] = json!([path, "metadata.labels"]);
        let made = rig.settle(None, &arguments).await;
        assert_eq!(made.value.text("object.metadata.name"), Some("w"));
    }
}

#[tokio::test]
async fn a_variable_that_names_another_cluster_is_warned_of() {
    let (rig, other) = (Rig::new().await, Rig::new().await);
    let made = rig.settle(None, &widget(json!({}))).await;
    let host = rig.server.url("");
    for (variable, warnings) in [(rig.server.url("/"), 0), (other.server.url(""), 1)] {
        let session = Session::new(json!({ "host": host }), &[("KUBE_HOST", &variable)]).await;
        let read = session.provider.read(TYPE, &made, None).await;
        assert_eq!(
            (read.problems.len(), read.value.unwrap().value),
            (warnings, made.value.clone())
        );
    }
}

#[tokio::test]
async fn an_imported_object_is_updated_in_place() {
    let (rig, arguments) = (Rig::new().await, widget(json!({})));
    let made = rig.settle(None, &arguments).await;
    let identity = made.identity.clone().unwrap();
    let expected =
        json!({ "api_version": "example.com/v1", "kind": "Widget", "namespace": "n", "name": "w" });
    assert_eq!(identity, value(&expected));
    let id = "apiVersion=example.com/v1,kind=Widget,namespace=n,name=w";
    for target in [ImportTarget::Id(id), ImportTarget::Identity(&identity)] {
        let imported = quiet(rig.session.provider.import(TYPE, target).await).remove(0).object;
        assert_eq!(imported.value.get("object"), made.value.get("object"));
        let planned = quiet(rig.session.plan(TYPE, Some(&imported), &rig.config(&arguments)).await);
        assert_eq!(planned.requires_replace, []);
    }
    assert!(
        said(&rig.session.provider.import(TYPE, ImportTarget::Id("n/w")).await)
            .contains("must have the form")
    );
}

#[tokio::test]
async fn a_state_from_before_the_blocks_existed_loads() {
    let old = r#"{"manifest": {"value": 1, "type": "number"}, "object": null, "wait_for": null}"#;
    let upgraded =
        Session::unconfigured(&[]).provider.upgrade_state(TYPE, 0, Stored::Json(old)).await;
    assert_eq!(quiet(upgraded).json("wait"), json!([]));
    assert!(
        quiet(Session::unconfigured(&[]).provider.upgrade_identity(TYPE, 0, "").await).is_null()
    );
}

#[tokio::test]
async fn what_cannot_be_known_yet_is_deferred() {
    let rig = Rig::new().await;
    let (made, config) =
        (rig.settle(None, &widget(json!({}))).await, rig.config(&widget(json!({}))));
    let absent = config.with("manifest.kind", Value::string("Gadget")).unwrap();
    let reply = rig.session.plan(TYPE, None, &absent).await;
    assert_eq!(reply.problems[0].deferral, Some(Deferral::ResourceConfigUnknown));

    let session = Session::unconfigured(&[]);
    let settings = session.schema.config().coerce(&value(&json!({}))).unwrap();
    quiet(
        session
            .provider
            .configure(&settings.with("host", Value::unknown(Type::String)).unwrap(), "")
            .await,
    );
    assert!(
        !quiet(session.plan(TYPE, None, &config).await)
            .object
            .value
            .find("object")
            .unwrap()
            .is_known()
    );
    session.provider.allow_deferral();
    for problems in [
        session.plan(TYPE, None, &config).await.problems,
        session.provider.read(TYPE, &made, None).await.problems,
        session
            .provider
            .import(TYPE, ImportTarget::Id("apiVersion=v1,kind=A,name=a"))
            .await
            .problems,
    ] {
        assert_eq!(problems[0].deferral, Some(Deferral::ProviderConfigUnknown));
    }
}
