//! What is stored when a handler goes wrong.

use std::sync::atomic::{AtomicUsize, Ordering};

use terrane_sdk::prelude::*;

use crate::{Nothing, harness};

/// Does what its `act` says.
#[derive(Default)]
struct Actor {
    busy: AtomicUsize,
}

impl Resource for Actor {
    type Api = Nothing;

    fn schema(&self) -> Schema {
        Schema::new([string("act"), int("size"), string("id").computed(), int("count").computed()])
    }

    async fn create(&self, cx: &Call<Nothing>) -> Result<Json> {
        let made = json!({ "id": "i", "act": "calm", "size": 2 });
        for word in cx.text("act")?.split(' ') {
            match word {
                "save" => cx.save(&made),
                "fail" => return Err(Error::new("It broke.\u{1b}[2J").at("size")),
                "panic" => panic!("oh dear"),
                "babble" => return Ok(json!({ "id": "i", "count": "many" })),
                "flicker" => {
                    let look = || async {
                        match self.busy.fetch_add(1, Ordering::Relaxed) {
                            0 => Err(Error::new("503").transient()),
                            _ => Ok(Progress::Done(())),
                        }
                    };
                    cx.wait_for("calm", look).await?;
                }
                "queue" => {
                    let _turn = cx.lock("shared").await?;
                    assert_eq!(self.busy.fetch_add(1, Ordering::Relaxed), 0);
                    tokio::task::yield_now().await;
                    self.busy.store(0, Ordering::Relaxed);
                }
                _ => {}
            }
        }
        Ok(made)
    }

    async fn read(&self, _: &Call<Nothing>) -> Result<Option<Json>> {
        Ok(Some(Json::Null))
    }

    async fn update(&self, cx: &Call<Nothing>) -> Result<Json> {
        self.create(cx).await
    }

    async fn delete(&self, _: &Call<Nothing>) -> Result<()> {
        panic!("not today")
    }
}

#[tokio::test]
async fn a_failed_create_keeps_an_object_only_if_there_is_one() {
    let harness = harness(Actor::default()).await;
    for (act, message, id) in [
        ("fail", r"Cannot create t: It broke.\x1b[2J (at .size)", None),
        ("panic", "It panicked: oh dear", None),
        ("save fail", "It broke.", Some("i")),
        ("save panic", "It panicked: oh dear", Some("i")),
        ("babble", "The API's value for \"count\" cannot be used", Some("i")),
    ] {
        let mut object = harness.object("t");
        let failure = object.apply(&json!({ "act": act })).await.unwrap_err().to_string();
        assert!(failure.contains(message), "{act}: {failure}");
        assert_eq!(
            (object.state().is_null(), object.state().text("id")),
            (id.is_none(), id),
            "{act}"
        );
    }
}

#[tokio::test]
async fn a_failed_update_or_delete_stores_only_what_is_confirmed() {
    let harness = harness(Actor::default()).await;
    let mut object = harness.object("t");
    object.apply(&json!({ "act": "calm", "size": 1 })).await.unwrap();
    for (act, size) in [("fail", 1), ("panic", 1), ("save fail", 2)] {
        object.apply(&json!({ "act": act, "size": 3 })).await.unwrap_err();
        assert_eq!(object.state().int("size"), Some(size), "{act}");
    }
    assert!(object.destroy().await.unwrap_err().to_string().contains("not today"));
    assert_eq!(object.state().text("id"), Some("i"));
}

#[tokio::test]
async fn a_wait_outlasts_a_passing_fault() {
    let harness = harness(Actor::default()).await;
    harness.object("t").apply(&json!({ "act": "flicker" })).await.unwrap();
}

#[tokio::test]
async fn handlers_that_lock_one_key_take_turns() {
    let (harness, config) = (harness(Actor::default()).await, json!({ "act": "queue" }));
    let (mut first, mut second) = (harness.object("t"), harness.object("t"));
    tokio::try_join!(first.apply(&config), second.apply(&config)).unwrap();
}
