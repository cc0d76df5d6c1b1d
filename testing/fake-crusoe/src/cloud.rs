//! The objects, and what all collections share: IDs, lists, pages and operations.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};
use terrane_testkit::http::Received;

use crate::{account, compute, kubernetes, network, registry, storage};

pub const LOCATION: &str = "us-east1-a";
const PAGE_SIZE: usize = 2;

#[derive(Clone, Default)]
pub struct Cloud {
    /// By collection and key.
    pub objects: BTreeMap<(String, String), Object>,
    /// By the path that they are polled at, below the project.
    pub operations: BTreeMap<String, Json>,
    pub capacity: Option<usize>,
    serial: u64,
}

#[derive(Clone)]
pub struct Object {
    /// The project or organization, or nothing for what belongs to the user.
    pub owner: String,
    /// Fields that start with `_` are kept from clients.
    pub body: Json,
}

pub struct Call<'a> {
    pub request: &'a Received,
    pub owner: &'a str,
    pub collection: &'a str,
    pub body: Json,
}

pub struct Answer {
    pub status: u16,
    pub body: Json,
}

/// The error is an answer too, so that `?` can give it.
pub type Result<T = Answer> = std::result::Result<T, Answer>;

pub fn ok(body: Json) -> Result {
    Ok(Answer { status: 200, body })
}

pub fn empty(status: u16) -> Result {
    Ok(Answer { status, body: Json::Null })
}

pub fn refusal(status: u16, message: &str) -> Answer {
    let message = format!("rpc error: code = Unknown desc = {message}");
    let body = match status {
        500 => json!({"code": "internal_error", "message": message, "error_id": "incident-7"}),
        _ => json!({"code": status.to_string(), "message": message}),
    };
    Answer { status, body }
}

pub fn require(holds: bool, message: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(refusal(400, message)) }
}

pub fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn shuffled(mut items: Vec<Json>) -> Json {
    fastrand::shuffle(&mut items);
    items.into()
}

/// `value`, unless it is absent or empty.
pub fn or(value: &Json, fallback: impl Into<Json>) -> Json {
    if value.is_null() || value == "" { fallback.into() } else { value.clone() }
}

pub fn merge(object: &mut Json, changes: Json) {
    if let (Some(object), Json::Object(changes)) = (object.as_object_mut(), changes) {
        object.extend(changes.into_iter().filter(|(_, value)| !value.is_null()));
    }
}

pub fn unsupported() -> Result {
    Err(refusal(501, "no such call"))
}

impl Call<'_> {
    pub fn method(&self) -> &str {
        &self.request.method
    }

    pub fn query(&self, name: &str) -> String {
        self.request.query(name).unwrap_or_default()
    }

    pub fn required(&self, field: &str) -> Result<&str> {
        let value = text(&self.body[field]);
        require(!value.is_empty(), &format!("{field} is required")).map(|()| value)
    }

    /// Those of the fields that the body has.
    pub fn pick(&self, fields: &[&str]) -> Json {
        let given = fields.iter().filter(|&&field| !self.body[field].is_null());
        given.map(|&field| (field, self.body[field].clone())).collect()
    }
}

impl Cloud {
    pub fn seeded() -> Self {
        let mut cloud = Self::default();
        account::seed(&mut cloud);
        network::seed(&mut cloud);
        compute::seed(&mut cloud);
        cloud
    }

    pub fn route(&mut self, request: &Received, path: &[&str]) -> Result {
        let call = |owner, collection| Call { request, owner, collection, body: request.json() };
        let ["projects", project, path @ ..] = path else {
            return match path {
                ["organizations", organization, "storage", "s3", "keys", rest @ ..] => {
                    self.get(account::ORGANIZATIONS, "", organization)?;
                    storage::keys(self, &call(organization, "storage/s3/keys"), rest)
                }
                ["ccr", "tokens"] | ["users", "limited-usage-api-key"] => {
                    registry::tokens(self, &call("", "tokens"))
                }
                _ => account::route(self, &call("", account::PROJECTS), path),
            };
        };
        self.get(account::PROJECTS, "", project)?;
        if let [.., "operations", _] = path {
            let operation = self.operations.get(&path.join("/"));
            return ok(operation.ok_or_else(|| refusal(404, "no such operation"))?.clone());
        }
        let is_deep = matches!(path, [_, "vms" | "s3", ..]);
        let (collection, rest) = path.split_at(path.len().min(if is_deep { 3 } else { 2 }));
        let collection = collection.join("/");
        let handler = match collection.as_str() {
            compute::VMS => compute::vms,
            "compute/vms/bulk-instances" => compute::bulk,
            compute::TEMPLATES => compute::templates,
            compute::GROUPS => compute::groups,
            storage::DISKS => storage::disks,
            "storage/s3/buckets" => storage::buckets,
            network::NETWORKS => network::networks,
            network::SUBNETS => network::subnets,
            "networking/vpc-firewall-rules" => network::rules,
            "networking/internal-load-balancers" => network::balancers,
            network::PARTITIONS => network::partitions,
            kubernetes::CLUSTERS => kubernetes::clusters,
            kubernetes::POOLS => kubernetes::pools,
            "ccr/repositories" => registry::repositories,
            compute::IMAGES | network::FABRICS => Self::read,
            _ => return unsupported(),
        };
        handler(self, &call(project, &collection), rest)
    }

    pub fn new_id(&mut self) -> String {
        self.serial += 1;
        format!("00000000-0000-4000-8000-{:012x}", self.serial)
    }

    pub fn new_address(&mut self, prefix: &str) -> String {
        self.serial += 1;
        format!("{prefix}.{}", self.serial % 254 + 1)
    }

    /// A time that is later at each call.
    pub fn now(&mut self) -> String {
        self.serial += 1;
        let time = jiff::Timestamp::from_second(1_700_000_000 + self.serial as i64);
        time.unwrap_or_default().to_string()
    }

    pub fn put(&mut self, collection: &str, owner: &str, key: &str, body: Json) -> Json {
        let shown = self.view(collection, &body);
        self.objects.insert((collection.into(), key.into()), Object { owner: owner.into(), body });
        shown
    }

    /// Stores an object under a new ID.
    pub fn add(&mut self, collection: &str, owner: &str, mut body: Json) -> Json {
        let id = self.new_id();
        body["id"] = id.as_str().into();
        self.put(collection, owner, &id, body)
    }

    /// Like [`Self::add`], for a client, which must give a name that is not taken.
    pub fn create(&mut self, call: &Call, body: Json) -> Result<Json> {
        require(!text(&body["name"]).is_empty(), "name is required")?;
        let taken = self.all(call.collection, call.owner).any(|it| it["name"] == body["name"]);
        require(!taken, &format!("the name {} is taken", body["name"]))?;
        Ok(self.add(call.collection, call.owner, body))
    }

    pub fn get(&self, collection: &str, owner: &str, key: &str) -> Result<Json> {
        let found = self.objects.get(&(collection.into(), key.into()));
        let found = found.filter(|object| object.owner == owner);
        found.map(|object| object.body.clone()).ok_or_else(|| refusal(404, "not found"))
    }

    /// An object that a request's body names.
    pub fn referenced(&self, call: &Call, collection: &str, id: &Json) -> Result<Json> {
        let unknown = |_| refusal(400, &format!("{collection} has no {id}"));
        self.get(collection, call.owner, text(id)).map_err(unknown)
    }

    pub fn change(&mut self, call: &Call, key: &str, changes: Json) -> Result<Json> {
        let mut body = self.get(call.collection, call.owner, key)?;
        merge(&mut body, changes);
        if body.get("updated_at").is_some() {
            body["updated_at"] = self.now().into();
        }
        Ok(self.put(call.collection, call.owner, key, body))
    }

    pub fn remove(&mut self, call: &Call, key: &str) -> Result<Json> {
        let body = self.get(call.collection, call.owner, key)?;
        // What was made from a template outlives it.
        if let Some(id) = body["id"].as_str().filter(|_| call.collection != compute::TEMPLATES) {
            let mut others = self.objects.values().filter(|other| other.body["id"] != id);
            let user = others.find(|it| it.owner == id || it.body.to_string().contains(id));
            if let Some(user) = user {
                return Err(refusal(400, &format!("it is in use by {}", user.body["name"])));
            }
        }
        self.objects.remove(&(call.collection.into(), key.into()));
        Ok(self.view(call.collection, &body))
    }

    pub fn all(&self, collection: &str, owner: &str) -> impl Iterator<Item = &Json> {
        let within = move |((name, _), object): &(&(String, String), &Object)| {
            name == collection && object.owner == owner
        };
        self.objects.iter().filter(within).map(|(_, object)| &object.body)
    }

    /// The IDs of the objects of a collection whose `field` is `id`.
    pub fn children(&self, collection: &str, field: &str, id: &Json) -> Vec<Json> {
        let within = self.objects.iter().filter(|((name, _), _)| name == collection);
        let children = within.filter(|(_, object)| object.body[field] == *id);
        children.map(|(_, object)| object.body["id"].clone()).collect()
    }

    /// An object as clients see it.
    pub fn view(&self, collection: &str, body: &Json) -> Json {
        let mut shown = body.clone();
        let children = |collection, field| self.children(collection, field, &body["id"]);
        match collection {
            network::NETWORKS => {
                shown["subnets"] = children(network::SUBNETS, "vpc_network_id").into();
            }
            kubernetes::CLUSTERS => {
                shown["node_pools"] = children(kubernetes::POOLS, "cluster_id").into();
            }
            compute::GROUPS => {
                let vms = children(compute::VMS, "instance_group_id");
                let count = vms.len();
                let members = json!({"active_instances": vms, "instances": vms, "running_instance_count": count});
                merge(&mut shown, members);
            }
            _ => {}
        }
        if let Some(fields) = shown.as_object_mut() {
            fields.retain(|name, _| !name.starts_with('_'));
            // The order of a VM's interfaces has a meaning.
            let unordered = fields.iter_mut().filter(|(name, _)| *name != "network_interfaces");
            for list in unordered.filter_map(|(_, value)| value.as_array_mut()) {
                fastrand::shuffle(list);
            }
        }
        shown
    }

    pub fn views(&self, call: &Call) -> Vec<Json> {
        self.all(call.collection, call.owner).map(|it| self.view(call.collection, it)).collect()
    }

    /// Answers a GET of a whole collection or of one object.
    pub fn read(&mut self, call: &Call, rest: &[&str]) -> Result {
        match (call.method(), rest) {
            ("GET", []) => ok(json!({"items": shuffled(self.views(call))})),
            ("GET", [key]) => {
                ok(self.view(call.collection, &self.get(call.collection, call.owner, key)?))
            }
            _ => unsupported(),
        }
    }

    /// Starts an operation, which has ended by the first poll.
    pub fn operation(&mut self, collection: &str, result: Json) -> Result {
        let id = self.new_id();
        let mut operation = json!({
            "operation_id": id, "state": "IN_PROGRESS", "metadata": {},
            "started_at": self.now(), "completed_at": "",
        });
        let answer = json!({"operation": operation});
        let end = json!({"state": "SUCCEEDED", "result": result, "completed_at": self.now()});
        merge(&mut operation, end);
        self.operations.insert(format!("{collection}/operations/{id}"), operation);
        ok(answer)
    }

    pub fn remove_by_operation(&mut self, call: &Call, key: &str) -> Result {
        let gone = self.remove(call, key)?;
        self.operation(call.collection, gone)
    }
}

/// A page of `all`, counted from zero, and whether more follow.
pub fn page(all: Vec<Json>, number: usize) -> (Json, bool) {
    let has_more = all.len() > (number + 1) * PAGE_SIZE;
    (shuffled(all.into_iter().skip(number * PAGE_SIZE).take(PAGE_SIZE).collect()), has_more)
}
