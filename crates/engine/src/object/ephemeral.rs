//! Ephemeral resources: opened when they are needed, renewed on time, and closed when a phase ends.

use std::cell::RefCell;
use std::convert::Infallible;
use std::rc::Rc;
use std::sync::Arc;
use std::time::SystemTime;

use terrane_addr::ResourceInstance;
use terrane_diag::{Diagnostics, Reported};
use terrane_plan::{Activity, Vertex};
use terrane_provider::{Lease, Provider, Reply, Secrets};
use terrane_value::{Marks, Value};
use tokio::sync::Notify;

use super::{Instance, Site, marked_like};
use crate::blueprint::ResourceNode;
use crate::eval::Frame;
use crate::run::Run;
use crate::run::schedule::for_all;

#[derive(Default)]
pub struct Leases {
    /// In the order of opening, so each after those that it depends on.
    open: RefCell<Vec<Rc<Held>>>,
    added: Notify,
}

struct Held {
    addr: ResourceInstance,
    provider: Arc<dyn Provider>,
    lease: RefCell<Lease>,
}

impl Run<'_> {
    /// Opens every instance of a block, and fills its cell.
    pub async fn open_ephemeral(
        &self,
        frame: &Frame,
        vertex: Vertex,
        node: &ResourceNode<'_>,
    ) -> Result<(), Reported> {
        let expansion = self.expand_resource(frame, node)?;
        if node.condition_count() > 0 {
            let addrs = expansion
                .instances
                .iter()
                .map(|each| frame.instance(&node.addr.resource, &each.key));
            self.checks.expect(vertex, addrs.map(|addr| addr.to_string()));
        }
        let values = for_all(&expansion.instances, self.width(), async |each| {
            let instance = Instance::new(self, frame, (vertex, node), (&expansion, each));
            self.in_slot(&node.provider.provider, async |diags| instance.open(diags).await).await
        });
        frame.fill(&self.blueprint().graph[vertex], expansion.gather(values.await?));
        Ok(())
    }

    pub async fn renew_leases(&self) -> Infallible {
        loop {
            let open = self.leases.open.borrow().clone();
            let renewals = open.into_iter().filter_map(|held| Some((held.renew_at()?, held)));
            let Some((due, held)) = renewals.min_by_key(|(due, _)| *due) else {
                self.leases.added.notified().await;
                continue;
            };
            let wait = due.duration_since(SystemTime::now()).unwrap_or_default();
            if tokio::time::timeout(wait, self.leases.added.notified()).await.is_ok() {
                continue;
            }
            let private = held.lease.borrow().private.clone();
            let renewal = held.provider.renew_ephemeral(&held.addr.resource.type_name, &private);
            let renewed = self.tend(&held, Activity::Renew, renewal).await;
            held.lease.replace(renewed.unwrap_or(Lease { private, renew_at: None }));
        }
    }

    pub async fn close_leases(&self) {
        for held in self.leases.open.take().iter().rev() {
            let private = held.lease.take().private;
            let closing = held.provider.close_ephemeral(&held.addr.resource.type_name, &private);
            let _ = self.tend(held, Activity::Close, closing).await;
        }
    }

    async fn tend<T>(
        &self,
        held: &Held,
        activity: Activity<'_>,
        call: impl Future<Output = Reply<T>>,
    ) -> Result<T, Reported> {
        let progress = self.announce(&held.addr, None, activity, None);
        let reply = call.await;
        let outcome = self.attempt(|diags| Site::new(&held.addr, None).accept(reply, diags));
        progress.end(outcome.as_ref().map(|_| None).map_err(|&failure| failure));
        outcome
    }
}

impl Held {
    fn renew_at(&self) -> Option<SystemTime> {
        self.lease.borrow().renew_at
    }
}

impl Instance<'_> {
    async fn open(&self, diags: &mut Diagnostics) -> Result<Value, Reported> {
        self.check_preconditions(diags)?;
        let config = self.config(diags)?;
        if !config.is_wholly_known() {
            return Ok(Value::unknown(self.block().ty().clone()).with_marks(Marks::EPHEMERAL));
        }
        let provider = self.provider().await?;
        self.validate(&*provider, &config, diags).await?;
        let progress = self.run.announce(&self.addr, None, Activity::Open, None);
        let reply = provider.open_ephemeral(self.node.type_name(), &config).await;
        let opened = self.site().hiding(&config).accept(reply, diags);
        progress.end(opened.as_ref().map(|_| None).map_err(|&failure| failure));
        let opened = opened?;
        Secrets::share(&self.block().mark_sensitive(&opened.value));
        let held = Held { addr: self.addr.clone(), provider, lease: opened.lease.into() };
        self.run.leases.open.borrow_mut().push(held.into());
        self.run.leases.added.notify_one();
        let value = marked_like(&opened.value, &config, self.block()).with_marks(Marks::EPHEMERAL);
        self.check_postconditions(&value, diags)?;
        Ok(value)
    }
}
