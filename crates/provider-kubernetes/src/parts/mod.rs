//! Resources that manage a part of an object which something else has made, by server-side apply.

mod env;
mod maps;
mod taints;

use terrane_sdk::Builder;
use terrane_sdk::prelude::*;

use crate::Client;
use crate::api::{Manager, Owned};
use crate::manifest::Address;

pub use taints::taint;

pub fn register(provider: Builder<Client>) -> Builder<Client> {
    provider
        .resource("kubernetes_annotations", Applied(maps::Maps::Annotations))
        .resource("kubernetes_config_map_v1_data", Applied(maps::Maps::ConfigMapData))
        .resource("kubernetes_env", Applied(env::Env))
        .resource("kubernetes_labels", Applied(maps::Maps::Labels))
        .resource("kubernetes_node_taint", Applied(taints::Taints))
}

trait Part: Send + Sync + 'static {
    /// The kind in `v1` that it belongs to, unless its arguments say.
    fn kind(&self) -> Option<&'static str> {
        None
    }

    /// With what [`target`] gives.
    fn schema(&self) -> Schema;

    fn id(&self, address: Address, _resource: &Value) -> String {
        address.to_string()
    }

    /// Takes what a stored resource stands for out of an object.
    fn remove(&self, resource: &Value, object: &mut Json);

    /// Puts what is planned into an object.
    fn add(&self, cx: &Call<Client>, object: &mut Json) -> Result<()>;

    /// The resource's JSON, or `None` if nothing is left of it.
    fn observe(&self, resource: &Value, object: &Json) -> Result<Option<Json>>;
}

/// The arguments that name the object and its manager. `namespace` is `None` for a kind without one.
fn target(namespace: Option<Field>) -> Table {
    let name = string("name").required().replaces().doc("The object's name.");
    let namespace =
        namespace.map(|it| it.replaces().doc("Its namespace; `default` if it needs one."));
    Table::new([
        block("metadata", Table::new(namespace).with([name]))
            .required()
            .not_sent()
            .on_receive(|_, before| Ok(before.json("metadata.0")))
            .doc("Which object."),
        boolean("force").local().doc("Takes fields that another manager owns."),
        string("field_manager")
            .default(Manager::DEFAULT_NAME)
            .check(check::text("a name", |name| !name.trim().is_empty()))
            .local()
            .doc("Who owns the fields on the server."),
    ])
}

fn target_of_any_kind() -> Table {
    target(Some(string("namespace"))).with([
        string("api_version").required().replaces().local().doc("The object's API version."),
        string("kind").required().replaces().local().doc("The object's kind."),
    ])
}

/// Where a workload has the template of its pods.
fn template(resource: &Value) -> &'static [&'static str] {
    match resource.text("kind") {
        Some("CronJob") => &["spec", "jobTemplate", "spec", "template"],
        Some("Pod") => &[],
        _ => &["spec", "template"],
    }
}

fn at<'a>(object: &'a Json, path: &[&str]) -> &'a Json {
    path.iter().fold(object, |json, name| &json[name])
}

/// Makes the objects on the way.
fn slot<'a>(object: &'a mut Json, path: &[&str]) -> &'a mut Json {
    path.iter().fold(object, |json, name| &mut json[name])
}

fn existing<'a>(object: &'a mut Json, path: &[&str]) -> Option<&'a mut Json> {
    path.iter().try_fold(object, |json, name| json.get_mut(name))
}

/// A map that was applied empty is claimed as an atomic value is, but its keys belong to others.
fn owned_part(manager: &str, stored: &Json, resource: &Value) -> Json {
    let owned = Owned::by(manager, stored);
    let mut part = owned.extract(stored);
    let of_template = [template(resource), &["metadata", "annotations"]].concat();
    let is_config_map = resource.text("kind").is_none_or(|kind| kind == "ConfigMap");
    let maps = [&["metadata", "labels"][..], &["metadata", "annotations"], &of_template];
    for path in maps.into_iter().chain(is_config_map.then_some(&["data"][..])) {
        if let Some(map) = existing(&mut part, path).filter(|_| owned.is_bare(path)) {
            *map = json!({});
        }
    }
    part
}

struct Applied<P>(P);

impl<P: Part> Applied<P> {
    fn address<'a>(&self, resource: &'a Value) -> Address<'a> {
        let address = Address::from_arguments(resource, "metadata");
        self.0.kind().map_or(address, |kind| Address { api_version: "v1", kind, ..address })
    }

    /// The object afterwards, or `None` if there is none.
    async fn apply(&self, cx: &Call<Client>, is_removal: bool) -> Result<Option<Json>> {
        let (api, address) = (&cx.api.api, self.address(&cx.object));
        let kind = address.served(api, "kind").await?;
        let objects = kind.objects(api, address.namespace);
        let manager = Manager { name: cx.text("field_manager")?, force: cx.object.flag("force") };
        let attempt = || async {
            let Some(stored) = objects.get(address.name).await? else {
                return Ok(Progress::Done(None));
            };
            // Whatever a manager leaves out is removed, and other resources may go by the same name.
            let mut body = owned_part(manager.name, &stored, &cx.object);
            self.0.remove(&cx.prior, &mut body);
            if !is_removal {
                self.0.add(cx, &mut body)?;
            }
            body["apiVersion"] = address.api_version.into();
            body["kind"] = address.kind.into();
            for name in ["name", "resourceVersion", "uid"] {
                body["metadata"][name] = stored["metadata"][name].clone();
            }
            match objects.apply(address.name, &body, manager).await {
                Err(error) if error.is_conflict() && error.causes.is_empty() => {
                    Ok(Progress::Pending(error.message))
                }
                Err(error) => Err(self.locate(cx, error.advising("Set force to take the fields."))),
                Ok(object) => Ok(Progress::Done(Some(object))),
            }
        };
        cx.wait_for("other writers", attempt).await
    }

    /// Points at the part's own argument, which the server knows under another path.
    fn locate(&self, cx: &Call<Client>, error: Error) -> Error {
        let mut own =
            cx.schema().table().fields().iter().filter(|field| field.ty().is_collection());
        let blamed =
            own.find(|it| it.name() != "metadata" && !cx.object.items(it.name()).is_empty());
        error.at(blamed.map_or("", Field::name))
    }
}

impl<P: Part> Resource for Applied<P> {
    type Api = Client;

    fn schema(&self) -> Schema {
        self.0.schema()
    }

    async fn create(&self, cx: &Call<Client>) -> Result<Json> {
        let address = self.address(&cx.object);
        let object = self.apply(cx, false).await?.ok_or_else(|| {
            let reason = "does not exist. This resource only changes an object that does.";
            Error::new(format!("{} {reason}", address.describe())).at("metadata.name")
        })?;
        cx.set("id", self.0.id(address, &cx.object));
        Ok(self.0.observe(&cx.object, &object)?.unwrap_or_default())
    }

    async fn read(&self, cx: &Call<Client>) -> Result<Option<Json>> {
        let (api, address) = (&cx.api.api, self.address(&cx.object));
        let kind = address.still_served(api).await?;
        let Some(object) = kind.objects(api, address.namespace).get(address.name).await? else {
            // Were it dropped from the state, every apply would fail to make it again.
            let advice = "Make it again, or remove this resource from the configuration.";
            cx.warn(
                "Object was deleted",
                format!("{} no longer exists. {advice}", address.describe()),
            );
            return Ok(Some(Json::Null));
        };
        self.0.observe(&cx.object, &object)
    }

    async fn update(&self, cx: &Call<Client>) -> Result<Json> {
        self.create(cx).await
    }

    async fn delete(&self, cx: &Call<Client>) -> Result<()> {
        self.apply(cx, true).await.map(drop)
    }
}
