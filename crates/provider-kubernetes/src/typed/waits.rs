//! Waiting for an object to be ready, or gone.

use terrane_sdk::prelude::*;

use super::catalog::SERVICE_ACCOUNTS;
use super::kind::{Address, Collection};
use super::progress::{self, Unready};
use crate::Client;
use crate::api::Filter;

/// How many of the cluster's warnings a failed wait shows.
const WARNINGS: usize = 3;

#[derive(Clone, Copy)]
pub struct Wait {
    /// Whether the arguments ask for it.
    pub is_wanted: fn(&Value) -> bool,
    pub judge: fn(&Json, &Value) -> progress::Progress,
    pub follows_updates: bool,
    /// The object may delete itself when it is done.
    pub may_vanish: bool,
}

const fn once(
    is_wanted: fn(&Value) -> bool,
    judge: fn(&Json, &Value) -> progress::Progress,
) -> Wait {
    Wait { is_wanted, judge, follows_updates: false, may_vanish: false }
}

const fn each_time(
    is_wanted: fn(&Value) -> bool,
    judge: fn(&Json, &Value) -> progress::Progress,
) -> Wait {
    Wait { follows_updates: true, ..once(is_wanted, judge) }
}

fn for_rollout(resource: &Value) -> bool {
    resource.flag("wait_for_rollout")
}

pub const DEPLOYMENT: Wait = each_time(for_rollout, |it, _| progress::deployment(it));
pub const DAEMON_SET: Wait = each_time(for_rollout, |it, _| progress::daemon_set(it));
pub const STATEFUL_SET: Wait = each_time(for_rollout, |it, _| progress::stateful_set(it));
pub const REPLICAS: Wait = each_time(|_| true, |it, _| progress::replication_controller(it));
pub const QUOTA: Wait = each_time(|_| true, |it, _| progress::quota(it));
pub const JOB: Wait = Wait {
    may_vanish: true,
    ..each_time(|it| it.flag("wait_for_completion"), |it, _| progress::job(it))
};
pub const VOLUME: Wait = once(|_| true, |it, _| progress::phase(it, &["Available", "Bound"]));
pub const CLAIM: Wait =
    once(|it| it.flag("wait_until_bound"), |it, _| progress::phase(it, &["Bound"]));
pub const CERTIFICATE: Wait = once(|_| true, |it, _| progress::certificate(it));
pub const INGRESS: Wait =
    once(|it| it.flag("wait_for_load_balancer"), |it, _| progress::load_balancer(it));

pub const SERVICE: Wait = once(
    |it| it.flag("wait_for_load_balancer") && it.text("spec.type") == Some("LoadBalancer"),
    |it, _| progress::load_balancer(it),
);

pub const TOKEN: Wait = once(
    |it| {
        it.flag("wait_for_service_account_token")
            && it.text("type") == Some("kubernetes.io/service-account-token")
    },
    |it, _| progress::token(it),
);

pub const POD: Wait = once(
    |_| true,
    |pod, resource| match resource.texts("target_state").as_slice() {
        [] => progress::phase(pod, &["Running"]),
        phases => progress::phase(pod, phases),
    },
);

impl Wait {
    /// The object once it is ready. A failure tells what the cluster has warned of.
    pub async fn until_ready(
        self,
        cx: &Call<Client>,
        collection: Collection,
        written: &Json,
    ) -> Result<Json> {
        if !(self.is_wanted)(&cx.object) || (self.judge)(written, &cx.object).is_ok() {
            return Ok(written.clone());
        }
        let address = Address::of(written);
        let what = format!("{} {}", collection.kind, address.id());
        let look = || async {
            let Some(object) = collection.get(cx, address).await? else {
                let gone = Error::new(format!("{what} was deleted before it was ready."));
                return self.may_vanish.then(|| Progress::Done(written.clone())).ok_or(gone);
            };
            match (self.judge)(&object, &cx.object) {
                Ok(()) => Ok(Progress::Done(object)),
                Err(Unready::Pending(words)) => Ok(Progress::Pending(format!("{words}."))),
                Err(Unready::Failed(words)) => {
                    Err(Error::new(format!("{what} will not be ready: {words}")))
                }
            }
        };
        match cx.wait_for(&what, look).await {
            Ok(object) => Ok(object),
            Err(error) => Err(Error::new(format!("{error}{}", warnings(cx, written).await))),
        }
    }
}

/// The latest warnings about an object, a line each. Not everyone may read them.
async fn warnings(cx: &Call<Client>, object: &Json) -> String {
    let Some(uid) = object["metadata"]["uid"].as_str() else { return String::new() };
    let fields = format!("type=Warning,involvedObject.uid={uid}");
    let events = cx.api.api.objects("v1", "events", Address::of(object).namespace);
    let mut events =
        events.list(Filter { fields: &fields, ..Filter::default() }).await.unwrap_or_default();
    events.sort_by_cached_key(|event| event["lastTimestamp"].to_string());
    let line = |event: &Json| {
        Some(format!("\n  {}: {}", event["reason"].as_str()?, event["message"].as_str()?))
    };
    let mut lines: Vec<_> = events.iter().rev().filter_map(line).collect();
    lines.dedup();
    lines.into_iter().take(WARNINGS).collect()
}

/// The account that a controller adds to each namespace.
pub async fn default_account(cx: &Call<Client>, namespace: &str) -> Result<Json> {
    let address = Address { namespace: Some(namespace), name: "default" };
    let look = || async {
        let found = SERVICE_ACCOUNTS.get(cx, address).await?;
        Ok(found.map_or_else(|| Progress::Pending("it does not exist.".into()), Progress::Done))
    };
    cx.wait_for(&format!("ServiceAccount {}", address.id()), look).await
}

/// A successor with the same name is not waited for.
pub async fn until_gone(
    cx: &Call<Client>,
    collection: Collection,
    address: Address<'_>,
) -> Result<()> {
    let look = || async {
        let found = collection.get(cx, address).await?;
        Ok(match found.filter(|it| it["metadata"]["deletionTimestamp"].is_string()) {
            None => Progress::Done(()),
            Some(object) => Progress::Pending(match &object["metadata"]["finalizers"] {
                Json::Null => "it still exists.".to_owned(),
                finalizers => format!("it is held by the finalizers {finalizers}."),
            }),
        })
    };
    cx.wait_for(&format!("{} {} to be deleted", collection.kind, address.id()), look).await
}
