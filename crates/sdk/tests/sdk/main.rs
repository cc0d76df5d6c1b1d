//! The SDK, through its public interface.

mod failures;
mod leases;
mod legacy;
mod mapping;
mod planning;
mod rest;
mod states;
mod validation;

use std::sync::{Arc, Mutex};

use terrane_sdk::harness::Harness;
use terrane_sdk::prelude::*;
use terrane_sdk::{Api, Provider};

struct Nothing;

impl Api for Nothing {
    fn schema() -> Schema {
        Schema::new([])
    }

    async fn configure(_: &Setup) -> Result<Self> {
        Ok(Self)
    }
}

/// A resource whose API keeps the one object that it was sent, after `amend` has had its way.
#[derive(Clone)]
struct Echo {
    schema: Schema,
    amend: fn(&mut Json),
    held: Arc<Mutex<Json>>,
}

impl Echo {
    fn new(schema: Schema, amend: fn(&mut Json)) -> Self {
        Self { schema, amend, held: Arc::default() }
    }

    fn held(&self) -> Json {
        self.held.lock().unwrap().clone()
    }

    fn hold(&self, json: Json) {
        *self.held.lock().unwrap() = json;
    }
}

impl Resource for Echo {
    type Api = Nothing;

    fn schema(&self) -> Schema {
        self.schema.clone()
    }

    async fn create(&self, cx: &Call<Nothing>) -> Result<Json> {
        let mut body = cx.body()?;
        (self.amend)(&mut body);
        self.hold(body.clone());
        if cx.schema().table().field("id").is_some() {
            cx.set("id", "it");
        }
        Ok(body)
    }

    async fn read(&self, _: &Call<Nothing>) -> Result<Option<Json>> {
        Ok(Some(self.held()).filter(|json| !json.is_null()))
    }

    async fn update(&self, cx: &Call<Nothing>) -> Result<Json> {
        self.create(cx).await
    }

    async fn delete(&self, _: &Call<Nothing>) -> Result<()> {
        self.hold(Json::Null);
        Ok(())
    }
}

/// A provider whose one type is `t`.
async fn harness(resource: impl Resource<Api = Nothing>) -> Harness {
    let provider = Provider::builder("example/t", "1.0.0").resource("t", resource).build();
    Harness::new(provider, []).configure(json!({})).await.unwrap()
}

/// Applies `before`, then says what is planned for `after`: the action, and each difference.
async fn plan(echo: Echo, before: &Json, after: &Json) -> String {
    let harness = harness(echo).await;
    let mut object = harness.object("t");
    object.apply(before).await.unwrap();
    let change = object.plan(after).await.unwrap();
    let words = std::iter::once(format!("{:?}", change.action)).chain(change.differences());
    words.collect::<Vec<_>>().join(" ").replace("(known after apply)", "?").replace('"', "'")
}
