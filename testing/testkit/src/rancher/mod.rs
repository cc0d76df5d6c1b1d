//! A stateful fake of a Rancher server: its own API ("Norman") and its view of Kubernetes ("Steve").
//!
//! It starts as a new installation does, with the cluster `local` and the user `admin`. It runs no
//! machine and no Helm, and checks tokens but not roles. It is stricter than Rancher in two ways, so
//! that mistakes show: it refuses fields that a type lacks, and it deletes nothing that is in use.

mod apps;
mod auth;
mod clusters;
mod kinds;
mod norman;
mod steve;
mod store;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

use self::kinds::Base;
use self::store::Store;
use crate::http::{Received, Reply, Server};

/// The password of `admin` until somebody sets another.
pub const INITIAL_PASSWORD: &str = "admin";

/// Small, so that listings have pages.
const PAGE: usize = 3;

pub struct Rancher {
    pub server: Server,
    installation: Arc<Mutex<Installation>>,
}

/// Everything that the server knows. Tests in other processes reach it under `/fake`:
///
/// | Request | Effect |
/// | --- | --- |
/// | `POST /fake/reset` | Starts again as a new installation |
/// | `POST /fake/faults?method=M&path=P&status=N` | Adds a [`Fault`] |
/// | `POST /fake/lag?reads=N` | Sets [`lag`](Self::lag) |
/// | `POST /fake/writes` | [`take_writes`](Self::take_writes), one a line |
/// | `GET /fake/objects` | [`objects`](Self::objects), one a line |
#[derive(Default)]
pub struct Installation {
    pub faults: Vec<Fault>,
    /// How many reads find a new object still in transition.
    pub lag: u32,
    store: Store,
    writes: Vec<String>,
    origin: String,
    certificate: String,
}

/// Fails the next request with this method whose path contains this text, before it takes effect.
pub struct Fault {
    pub method: String,
    pub path: String,
    pub status: u16,
}

struct Refusal {
    status: u16,
    code: &'static str,
    message: String,
}

type Outcome<T = Reply> = Result<T, Refusal>;

impl Rancher {
    pub fn start() -> Self {
        let installation = Arc::new(Mutex::new(Installation::default()));
        let shared = installation.clone();
        let server = Server::start_tls(move |request| shared.lock().serve(request));
        let rancher = Self { server, installation };
        let server = &rancher.server;
        *rancher.installation() = Installation::new(server.url(""), server.certificate().into());
        rancher
    }

    pub fn installation(&self) -> MutexGuard<'_, Installation> {
        self.installation.lock()
    }
}

impl Installation {
    fn new(origin: String, certificate: String) -> Self {
        let mut installation = Self { origin, certificate, ..Self::default() };
        installation.install();
        installation
    }

    /// The writes since the last call, as `METHOD TARGET STATUS BODY`. They are sorted, so two clients
    /// that do the same work in parallel give the same list.
    pub fn take_writes(&mut self) -> Vec<String> {
        self.writes.sort();
        std::mem::take(&mut self.writes)
    }

    /// What clients have made and not deleted, as `KIND ID`.
    pub fn objects(&self) -> Vec<String> {
        self.store.made_by_clients().map(ToString::to_string).collect()
    }

    fn serve(&mut self, request: &Received) -> Reply {
        if let Some(order) = request.path().strip_prefix("/fake/") {
            return self.obey(order, request).unwrap_or_else(|| Reply::status(400));
        }
        let reply = self.route(request).unwrap_or_else(|Refusal { status, code, message }| {
            let error =
                json!({ "type": "error", "status": status, "code": code, "message": message });
            Reply::json(status, &error)
        });
        if request.method != "GET" {
            let Received { method, target, .. } = request;
            self.writes.push(format!("{method} {target} {} {}", reply.status, request.json()));
        }
        reply
    }

    fn obey(&mut self, order: &str, request: &Received) -> Option<Reply> {
        let mut lines = Vec::new();
        match order {
            "reset" => *self = Self::new(self.origin.clone(), self.certificate.clone()),
            "lag" => self.lag = request.query("reads")?.parse().ok()?,
            "faults" => self.faults.push(Fault {
                method: request.query("method")?,
                path: request.query("path")?,
                status: request.query("status")?.parse().ok()?,
            }),
            "writes" => lines = self.take_writes(),
            "objects" => lines = self.objects(),
            _ => return None,
        }
        Some(Reply::ok(lines.into_iter().map(|line| line + "\n").collect::<String>()))
    }

    fn route(&mut self, request: &Received) -> Outcome {
        let is_due = |it: &Fault| it.method == request.method && request.path().contains(&it.path);
        if let Some(index) = self.faults.iter().position(is_due) {
            let status = self.faults.remove(index).status;
            return Err(Refusal::new(status, "Injected", "the fake was told to fail"));
        }
        let path: Vec<_> = request.path().split('/').skip(1).collect();
        match &path[..] {
            ["ping"] => return Ok(Reply::ok("pong")),
            ["v3-public", "localProviders", "local"] => return self.log_in(request),
            _ => {}
        }
        let caller = self.caller(request)?;
        match &path[..] {
            ["v3", "clusters", id, rest @ ..] if !rest.is_empty() => {
                self.serve_norman(Base::Cluster, id, rest, &caller, request)
            }
            ["v3", "projects", id, rest @ ..] if !rest.is_empty() => {
                self.serve_norman(Base::Project, id, rest, &caller, request)
            }
            ["v3", rest @ ..] => self.serve_norman(Base::Management, "", rest, &caller, request),
            ["k8s", "clusters", cluster, "v1", rest @ ..] => {
                self.serve_steve(cluster, rest, request)
            }
            ["k8s", "clusters", cluster, "version"] => self.kubernetes_version(cluster),
            _ => Err(Refusal::no_route(request)),
        }
    }
}

impl Refusal {
    fn new(status: u16, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into() }
    }

    fn invalid(message: impl Into<String>) -> Self {
        Self::new(422, "InvalidBodyContent", message)
    }

    fn no_route(request: &Received) -> Self {
        Self::new(404, "NotFound", format!("cannot {} {}", request.method, request.target))
    }
}

/// The schemas of an API, from the ID and the collection of each of its types.
fn schemas<'a>(base: &str, kinds: impl Iterator<Item = (&'a str, String)>) -> Reply {
    let schema = |(id, collection)| {
        json!({
            "id": id, "type": "schema",
            "links": { "self": format!("{base}/schemas/{id}"), "collection": format!("{base}/{collection}") },
            "collectionMethods": ["GET", "POST"], "resourceMethods": ["GET", "PUT", "DELETE"],
        })
    };
    let data: Vec<_> = kinds.map(schema).collect();
    Reply::json(200, &json!({ "type": "collection", "data": data }))
}

/// One page of a collection. `marker` is the query parameter that says where a page starts.
fn page(origin: &str, request: &Received, marker: &str, all: Vec<Value>) -> Reply {
    let start = request.query(marker).and_then(|text| text.parse().ok()).unwrap_or(0usize);
    let data: Vec<_> = all.iter().skip(start).take(PAGE).collect();
    let mut body = json!({ "type": "collection", "data": data, "pagination": { "limit": PAGE } });
    if start + PAGE < all.len() {
        let next = (start + PAGE).to_string();
        let query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(request.queries().filter(|(name, _)| name != marker))
            .append_pair(marker, &next)
            .finish();
        body["pagination"]["partial"] = true.into();
        body["pagination"]["next"] = format!("{origin}{}?{query}", request.path()).into();
        body[marker] = next.into();
    }
    Reply::json(200, &body)
}

/// The URLs of an object's actions.
fn actions(url: &str, names: &[&str]) -> Value {
    names.iter().map(|name| (*name, format!("{url}?action={name}"))).collect()
}

/// The body, which must be an object.
fn body_of(request: &Received) -> Outcome<Value> {
    Some(request.json()).filter(Value::is_object).ok_or(Refusal::invalid("the body is no object"))
}

fn text(json: &Value) -> &str {
    json.as_str().unwrap_or_default()
}
