//! Ephemeral resources.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use terrane_sdk::Provider;
use terrane_sdk::harness::Harness;
use terrane_sdk::prelude::*;

use crate::Nothing;

/// Notes what each later call recalls.
#[derive(Clone, Default)]
struct Token(Arc<Mutex<Vec<String>>>);

impl Ephemeral for Token {
    type Api = Nothing;

    fn schema(&self) -> Schema {
        Schema::new([boolean("expires")])
    }

    async fn open(&self, cx: &Call<Nothing>) -> Result<Json> {
        cx.remember("serial", 1);
        if cx.object.flag("expires") {
            cx.renew_in(Duration::from_secs(60));
        }
        Ok(Json::Null)
    }

    async fn renew(&self, cx: &Call<Nothing>) -> Result<()> {
        self.0.lock().unwrap().push(format!("renew {}", cx.recall("serial")));
        cx.remember("serial", 2);
        Ok(())
    }

    async fn close(&self, cx: &Call<Nothing>) -> Result<()> {
        self.0.lock().unwrap().push(format!("close {}", cx.recall("serial")));
        Ok(())
    }
}

#[tokio::test]
async fn a_lease_is_renewed_only_if_it_asks_and_closed_with_its_latest_notes() {
    for (expires, expected) in [(false, &["close 1"][..]), (true, &["renew 1", "close 2"])] {
        let token = Token::default();
        let provider =
            Provider::builder("example/t", "1.0.0").ephemeral("t", token.clone()).build();
        let harness = Harness::new(provider, []).configure(json!({})).await.unwrap();
        harness.open("t", json!({ "expires": expires })).await.unwrap();
        assert_eq!(*token.0.lock().unwrap(), expected);
    }
}
