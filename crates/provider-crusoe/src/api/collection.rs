//! The objects of one kind in a project, which have IDs, and the operations that change them.

use terrane_sdk::Endpoint;
use terrane_sdk::net::Method;
use terrane_sdk::prelude::*;

use super::{having, list, message, named_project, project};
use crate::Cx;
use crate::fields::{is_uuid, text};

/// Stands for an ID in a state, before that of the operation which was creating the object.
const PENDING: &str = "pending-operation:";

#[derive(Clone, Copy)]
pub struct Collection {
    path: &'static str,
    /// The field that some answers have the object in.
    wrapper: &'static str,
    /// A change or a delete is answered with an operation.
    has_operations: bool,
}

/// Where one object is.
pub struct Place<'a> {
    cx: &'a Cx,
    collection: Collection,
    project: String,
    id: String,
}

impl Collection {
    pub const fn immediate(path: &'static str) -> Self {
        Self { path, wrapper: "", has_operations: false }
    }

    pub const fn with_operations(path: &'static str) -> Self {
        Self { has_operations: true, ..Self::immediate(path) }
    }

    pub const fn wrapped_in(self, wrapper: &'static str) -> Self {
        Self { wrapper, ..self }
    }

    pub fn at<'a>(self, cx: &'a Cx, project: &str, id: &str) -> Place<'a> {
        Place { cx, collection: self, project: project.to_owned(), id: id.to_owned() }
    }

    pub async fn list(self, cx: &Cx) -> Result<Vec<Json>> {
        list(cx.api.in_project(project(cx), self.path, &[])).await
    }

    pub async fn create(self, cx: &Cx) -> Result<Json> {
        self.create_at(cx, self.path, &cx.body()?).await
    }

    pub async fn create_at(self, cx: &Cx, path: &str, body: &Json) -> Result<Json> {
        let unsure = |error| {
            Error::new(format!(
                "{error}\n\nThe object may have been created all the same. Look for it before the \
                 next apply, and import it if it exists."
            ))
        };
        let answer = cx.api.in_project(project(cx), path, &[]).post(body).await;
        let answer =
            answer.map_err(|error| if error.is_transient() { unsure(error) } else { error })?;
        let Some(operation) = answer["operation"]["operation_id"].as_str() else {
            return self.object_in(answer).map_err(unsure);
        };
        let keep_operation = |error| {
            cx.save(&json!({"id": format!("{PENDING}{operation}")}));
            Error::new(format!(
                "{error}\n\nThe object may still be created. The state has its operation, by which \
                 the next run will find it."
            ))
        };
        let ended = self.end_of(cx, project(cx), &answer["operation"]).await;
        self.object_in(outcome(cx, ended.map_err(keep_operation)?)?).map_err(keep_operation)
    }

    pub async fn read(self, cx: &Cx) -> Result<Option<Json>> {
        match self.locate(cx).await? {
            Some(place) => place.get().await.found(),
            None => Ok(None),
        }
    }

    pub async fn delete(self, cx: &Cx) -> Result<()> {
        match self.locate(cx).await? {
            Some(place) => place.delete().await,
            None => Ok(()),
        }
    }

    pub fn import(cx: &Cx, given: &str) -> Result<()> {
        let (id, project) = given.split_once(',').unwrap_or((given, project(cx)));
        if !is_uuid(id) || !is_uuid(project) {
            let forms = "ID or ID,PROJECT_ID, where both are UUIDs";
            return Err(Error::new(format!("The import ID {given:?} must have the form {forms}.")));
        }
        cx.set("id", id);
        cx.set("project_id", project);
        Ok(())
    }

    /// The place of an object that is to be changed.
    pub async fn place(self, cx: &Cx) -> Result<Place<'_>> {
        self.locate(cx).await?.ok_or_else(|| Error::new("The object no longer exists."))
    }

    /// `None` if there is certainly no such object.
    pub async fn locate(self, cx: &Cx) -> Result<Option<Place<'_>>> {
        let (id, home) = (cx.id()?, project(cx));
        if let Some(operation) = id.strip_prefix(PENDING) {
            return self.created_by(cx, operation).await;
        }
        let usual = self.at(cx, home, id);
        if named_project(cx).is_some() || usual.get().await.found()?.is_some() {
            return Ok(Some(usual));
        }
        // The oldest states do not say which project an object is in.
        let mut doubt = None;
        for project in cx.api.projects().await? {
            let place = self.at(cx, text(&project["id"]), id);
            match place.get().await.found() {
                Ok(Some(_)) => {
                    cx.set("project_id", place.project.as_str());
                    return Ok(Some(place));
                }
                Ok(None) => {}
                Err(error) => doubt = Some(error),
            }
        }
        doubt.map_or(Ok(None), Err)
    }

    async fn created_by<'a>(self, cx: &'a Cx, operation: &str) -> Result<Option<Place<'a>>> {
        let started = json!({"operation_id": operation, "state": "IN_PROGRESS"});
        // A new error, because a 404 for the operation says nothing of the object.
        let stuck = |error| {
            Error::new(format!(
                "{error}\n\nAn earlier run did not see this object's creation end. If this goes \
                 on, remove it with \"state rm\", and import it if it exists."
            ))
        };
        let ended = self.end_of(cx, project(cx), &started).await.map_err(stuck)?;
        let Ok(result) = outcome(cx, ended) else { return Ok(None) };
        Ok(Some(self.at(cx, project(cx), text(&self.object_in(result).map_err(stuck)?["id"]))))
    }

    /// The operation once it has succeeded or failed. An error says that it is not known which.
    async fn end_of(self, cx: &Cx, project: &str, started: &Json) -> Result<Json> {
        let id = text(&started["operation_id"]);
        let has_ended =
            |operation: &Json| matches!(text(&operation["state"]), "SUCCEEDED" | "FAILED");
        if has_ended(started) {
            return Ok(started.clone());
        }
        let endpoint = cx.api.in_project(project, self.path, &["operations", id]);
        let look = || async {
            let operation = endpoint.clone().get().await?;
            Ok(match has_ended(&operation) {
                true => Progress::Done(operation),
                false => Progress::Pending(format!("its state is {}", operation["state"])),
            })
        };
        cx.wait_for(&format!("the operation {id}"), look).await
    }

    fn object_in(self, mut answer: Json) -> Result<Json> {
        let inner =
            if answer.is_array() { answer.get_mut(0) } else { answer.get_mut(self.wrapper) };
        having("id", inner.map(Json::take).unwrap_or(answer))
    }
}

/// The result of an operation that has ended.
fn outcome(cx: &Cx, mut operation: Json) -> Result<Json> {
    let result = operation["result"].take();
    if operation["state"] == "FAILED" {
        let reason = message(&result).unwrap_or_else(|| "The API gives no reason.".into());
        let id = text(&operation["operation_id"]);
        return Err(Error::new(format!("{reason}\n\nThe operation {id} failed.")));
    }
    // A node pool takes what capacity there is.
    if let Some(reason) = result["details"]["error"].as_str().filter(|reason| !reason.is_empty()) {
        cx.warn("Not all nodes could be created", terrane_sdk::net::printable(reason));
    }
    Ok(result)
}

impl Place<'_> {
    pub fn endpoint(&self, below: &[&str]) -> Endpoint<'_> {
        let names = [&[self.id.as_str()], below].concat();
        self.cx.api.in_project(&self.project, self.collection.path, &names)
    }

    /// Another object in the same project.
    pub fn beside(&self, collection: Collection, id: &str) -> Self {
        collection.at(self.cx, &self.project, id)
    }

    pub async fn get(&self) -> Result<Json> {
        having("id", self.endpoint(&[]).get().await?)
    }

    /// Gives no object, because an operation's result may be from before the change.
    pub async fn patch(&self, body: &Json) -> Result<()> {
        self.finish(self.endpoint(&[]).patch(body).await?).await
    }

    pub async fn act(&self, action: &str, body: &Json) -> Result<()> {
        self.finish(self.endpoint(&[action]).post(body).await?).await
    }

    pub async fn delete(&self) -> Result<()> {
        match self.endpoint(&[]).send(Method::DELETE, None).await.found()? {
            Some(answer) => self.finish(answer).await,
            None => Ok(()),
        }
    }

    async fn finish(&self, answer: Json) -> Result<()> {
        if self.collection.has_operations {
            let started = having("operation_id", answer["operation"].clone())?;
            outcome(self.cx, self.collection.end_of(self.cx, &self.project, &started).await?)?;
        }
        Ok(())
    }
}
