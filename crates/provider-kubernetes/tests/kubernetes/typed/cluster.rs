//! A server of one object.

use std::sync::{Arc, Mutex, MutexGuard};

use terrane_sdk::harness::{Action, Harness, Object};
use terrane_sdk::{Json, json};
use terrane_testkit::http::{Received, Reply, Server};

use super::with;
use crate::api::status;

#[derive(Default)]
pub struct State {
    pub object: Json,
    /// What the server and its controllers add to a new object.
    pub additions: Option<Json>,
    /// Answers, each for the next request with its method.
    pub refusals: Vec<(&'static str, Reply)>,
}

pub struct Cluster {
    pub provider: Harness,
    pub server: Server,
    state: Arc<Mutex<State>>,
}

fn patch(object: &mut Json, changes: Json) {
    let (Json::Object(members), Json::Object(changes)) = (&mut *object, &changes) else {
        return *object = changes;
    };
    for (key, change) in changes {
        match change {
            Json::Null => drop(members.remove(key)),
            _ => patch(members.entry(key).or_insert(Json::Null), change.clone()),
        }
    }
}

fn answer(state: &mut State, request: &Received) -> Reply {
    if let Some(at) = state.refusals.iter().position(|it| it.0 == request.method) {
        return state.refusals.remove(at).1;
    }
    if request.path().ends_with("/events") {
        let event = json!({ "reason": "Failed", "message": "no such image" });
        return Reply::json(200, &json!({ "items": [event] }));
    }
    match request.method.as_str() {
        "POST" => {
            let object = with(request.json(), json!({ "metadata": { "uid": "u" } }));
            state.object = with(object, state.additions.clone().unwrap_or(json!({})));
        }
        _ if state.object.is_null() => return status(404, "NotFound", "not found"),
        "PATCH" => patch(&mut state.object, request.json()),
        "DELETE" => return Reply::json(200, &state.object.take()),
        _ => {}
    }
    Reply::json(200, &state.object)
}

impl Cluster {
    pub async fn new() -> Self {
        Self::configured(json!({})).await
    }

    pub async fn adding(additions: Json) -> Self {
        let cluster = Self::new().await;
        cluster.state().additions = Some(additions);
        cluster
    }

    pub async fn configured(settings: Json) -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let server = Server::start(move |request| answer(&mut shared.lock().unwrap(), request));
        let settings = with(settings, json!({ "host": server.url("") }));
        let provider = Harness::new(terrane_provider_kubernetes::provider(), []);
        Self { provider: provider.configure(settings).await.unwrap(), server, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// A part of the stored object, by its JSON pointer.
    pub fn stored(&self, pointer: &str) -> Json {
        self.state().object.pointer(pointer).cloned().unwrap_or_default()
    }

    /// Changes the object behind the provider's back.
    pub fn meddle(&self, changes: Json) {
        let object = self.stored("");
        self.state().object = with(object, changes);
    }

    pub fn object(&self, name: &str) -> Object<'_> {
        self.provider.object(&format!("kubernetes_{name}"))
    }

    /// Creates an object, whose next plan must be empty.
    pub async fn create(&self, name: &str, config: &Json) -> Object<'_> {
        let mut object = self.object(name);
        assert_eq!(object.apply(config).await, Ok(Action::Create), "{name}");
        assert_settled(&mut object, config).await;
        object
    }
}

pub async fn assert_settled(object: &mut Object<'_>, config: &Json) {
    assert_eq!(object.plan(config).await.unwrap().differences(), [""; 0], "{config}");
}
