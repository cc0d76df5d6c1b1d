//! Writes and deletes a manifest's object.

use terrane_sdk::Deadline;
use terrane_sdk::prelude::*;
use terrane_sdk::protocol::Remote;
use terrane_sdk::value::Path;

use super::convert::{settable, to_json};
use super::forecast::{Place, settle};
use super::shape::Shape;
use super::wait::Goal;
use super::{Address, Cx, deadline, misfit, with_object};
use crate::api::{Manager, Objects, Owned, Propagation};
use crate::typed::progress::Unready;

pub async fn write(cx: &Cx, prior: &Value, planned: &Value) -> Result<Remote> {
    let operation = if prior.is_null() { Operation::Create } else { Operation::Update };
    let (client, deadline) = (cx.api()?, deadline(cx, operation, planned));
    let (Some(manifest), Some(promised)) = (planned.get("manifest"), planned.get("object")) else {
        return Err(Error::new("The plan has no manifest."));
    };
    let address = Address::planned(planned);
    let kind = address.served(&client.api, "manifest").await?;
    let shapes = client.catalog.shapes(&client.api, &kind).await?;
    let (objects, shape) = (kind.objects(&client.api, address.namespace), &*shapes.settable);
    let manager = Manager {
        name: planned.text("field_manager.name").unwrap_or(Manager::DEFAULT_NAME),
        force: planned.flag("field_manager.force_conflicts"),
    };

    // Only the manifest is sent, so that no field of another manager's becomes ours.
    let mut body = to_json(shape, manifest).map_err(misfit)?;
    match deadline.bound(objects.get(address.name)).await?? {
        Some(_) if prior.is_null() => {
            let reason = format!("{} already exists. Import it, as {address}.", address.describe());
            return Err(Error::new(reason).at("manifest"));
        }
        Some(stored) => {
            Owned::by(manager.name, &stored)
                .retain(&mut body, &to_json(shape, promised).map_err(misfit)?);
        }
        None => {}
    }
    let mut stored = objects.apply(address.name, &body, manager).await.map_err(|error| {
        error
            .advising("Set force_conflicts in a field_manager block to take the fields.")
            .at("manifest")
    })?;

    let mut result = planned.clone();
    if let Some(goal) = Goal::of(planned, &kind.name)? {
        match wait(&deadline, objects, address, &goal, &shapes.whole).await {
            Ok(ready) => stored = ready,
            Err(error) => {
                cx.fail(operation.name(), error);
                // The manifest was applied, so undoing it must be a change. With no wait in the
                // state, so is keeping it, and the next apply waits again.
                let no_blocks = Value::list(super::wait::table().ty().clone(), Vec::new());
                let no_fields = Value::null(Table::new([super::wait::fields()]).ty().clone());
                result = result.with("wait", no_blocks)?.with("wait_for", no_fields)?;
            }
        }
    }
    let stored = settable(shape, stored);
    let place = Place { wanted: Some(manifest), applied: None, stored: Some(&stored) };
    let mut overruled = Vec::new();
    let object = settle(shape, promised, place, &Path::default(), &mut overruled);
    if !overruled.is_empty() {
        let paths: Vec<_> = overruled.iter().map(|path| path.to_string().split_off(1)).collect();
        let detail = format!(
            "{} is stored with other values at {}, so every plan will show a change. Write them as \
             the server has them, or list them in computed_fields.",
            address.describe(),
            paths.join(", ")
        );
        cx.warn("The server changed the manifest", detail);
    }
    with_object(cx, &Remote::new(result), object)
}

async fn wait(
    deadline: &Deadline,
    objects: Objects<'_>,
    address: Address<'_>,
    goal: &Goal,
    shape: &Shape,
) -> Result<Json> {
    let what = address.describe();
    let look = || async {
        let object = objects.get(address.name).await?;
        let object = object.ok_or_else(|| Error::new(format!("{what} was deleted meanwhile.")))?;
        match goal.judge(shape, &object) {
            Ok(()) => Ok(Progress::Done(object)),
            Err(Unready::Pending(words)) => Ok(Progress::Pending(words)),
            Err(Unready::Failed(words)) => Err(Error::new(format!("{what} has failed: {words}"))),
        }
    };
    deadline.wait_for(&what, look).await.map_err(|error| error.at("wait"))
}

pub async fn delete(cx: &Cx, prior: &Value) -> Result<()> {
    let (client, address) = (cx.api()?, Address::of(prior, "object"));
    let deadline = deadline(cx, Operation::Delete, prior);
    let kind = deadline.bound(address.still_served(&client.api)).await??;
    let objects = kind.objects(&client.api, address.namespace);
    deadline.bound(objects.delete(address.name, Propagation::Default)).await??;
    let look = || async {
        Ok(match objects.get(address.name).await? {
            // One that is not being deleted is a new object, which a controller has made.
            Some(object) if !object["metadata"]["deletionTimestamp"].is_null() => {
                Progress::Pending(format!(
                    "its finalizers are {}",
                    object["metadata"]["finalizers"]
                ))
            }
            _ => Progress::Done(()),
        })
    };
    deadline.wait_for(&format!("{} to go", address.describe()), look).await
}
