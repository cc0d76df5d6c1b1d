//! The lock: a lease whose holder is the lock's ID. It does not expire.

use terrane_backend::LockInfo;

use super::Labels;
use super::objects::{Collection, Object};
use crate::Fault;

const INFO: &str = "app.terraform.io/lock-info";

pub(super) struct Lease {
    leases: Collection,
    name: String,
    labels: Labels,
    taken_as: Option<String>,
}

fn holder(lease: &Object) -> Option<&str> {
    lease.text("spec", "holderIdentity")
}

fn locked(lease: &Object) -> Fault {
    Fault::Locked(holder(lease).map(|id| {
        let info = lease.metadata.annotations.get(INFO);
        let info = info.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        Box::new(LockInfo { id: id.to_owned(), ..info })
    }))
}

impl Lease {
    pub fn new(leases: Collection, name: String, labels: Labels) -> Self {
        Self { leases, name, labels, taken_as: None }
    }

    async fn current(&self) -> Result<Object, Fault> {
        let found = self.leases.get(&self.name).await?;
        Ok(found.unwrap_or_else(|| Object::new(&self.name, &self.labels)))
    }

    pub fn was_taken(&self) -> bool {
        self.taken_as.is_some()
    }

    pub async fn is_ours(&self) -> Result<bool, Fault> {
        Ok(self.was_taken() && holder(&self.current().await?) == self.taken_as.as_deref())
    }

    pub async fn take(&mut self, info: &LockInfo) -> Result<(), Fault> {
        let mut lease = self.current().await?;
        if holder(&lease).is_some_and(|holder| holder != info.id) {
            return Err(locked(&lease));
        }
        lease.set("spec", "holderIdentity", Some(info.id.clone()));
        lease.metadata.annotations.insert(INFO.into(), serde_json::json!(info).to_string());
        match self.leases.save(lease).await {
            Err(Fault::Conflict) => return Err(locked(&self.current().await?)),
            saved => saved?,
        };
        self.taken_as = Some(info.id.clone());
        Ok(())
    }

    pub async fn release(&mut self) -> Result<(), Fault> {
        let lease = self.current().await?;
        if self.was_taken() && holder(&lease) == self.taken_as.as_deref() {
            self.clear(lease).await?;
        }
        self.taken_as = None;
        Ok(())
    }

    pub async fn force(&mut self, id: &str) -> Result<(), Fault> {
        let lease = self.current().await?;
        match holder(&lease) {
            None => Err(Fault::Refused("The state is not locked.".into())),
            Some(holder) if holder == id => self.clear(lease).await,
            Some(_) => Err(locked(&lease)),
        }
    }

    async fn clear(&self, mut lease: Object) -> Result<(), Fault> {
        lease.set("spec", "holderIdentity", None);
        lease.metadata.annotations.remove(INFO);
        match self.leases.save(lease).await {
            Err(Fault::Conflict) => Err(Fault::transient("The lease changed meanwhile.")),
            saved => saved.map(drop),
        }
    }

    pub async fn delete(&self) -> Result<(), Fault> {
        self.leases.delete(&self.name).await
    }
}
