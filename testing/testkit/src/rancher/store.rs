//! The objects of both APIs, and what each needs.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Outcome, Refusal};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    /// The cluster or project whose API has the object; empty for Rancher's own.
    pub scope: String,
    pub kind: &'static str,
    pub id: String,
}

pub(super) struct Object {
    pub body: Value,
    pub maker: Maker,
    /// These must exist first, and cannot be deleted before it.
    pub needs: Vec<Key>,
    /// What is never shown again: a user's password, or a token's key.
    pub secret: String,
    /// How many more reads find it in transition.
    pub lag: u32,
}

#[derive(PartialEq)]
pub(super) enum Maker {
    Client,
    /// Rancher made it, and deletes it with any object that it needs.
    Server,
}

#[derive(Default)]
pub(super) struct Store {
    objects: BTreeMap<Key, Object>,
    uses_of_seeds: BTreeMap<String, u32>,
}

impl Key {
    pub fn new(scope: &str, kind: &'static str, id: &str) -> Self {
        Self { scope: scope.into(), kind, id: id.into() }
    }

    pub fn global(kind: &'static str, id: &str) -> Self {
        Self::new("", kind, id)
    }

    fn missing(&self) -> Refusal {
        Refusal::new(404, "NotFound", format!("{self} not found"))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.id)
    }
}

impl Object {
    pub fn new(maker: Maker, body: Value, needs: Vec<Key>) -> Self {
        Self { body, maker, needs, secret: String::new(), lag: 0 }
    }
}

impl Store {
    /// Five characters that look random. They depend on the seed and on how often it was used, so
    /// the order of parallel requests does not change them.
    pub fn suffix(&mut self, seed: String) -> String {
        let digest = Sha256::new_with_prefix(&seed);
        let uses = self.uses_of_seeds.entry(seed).or_default();
        *uses += 1;
        hex::encode(digest.chain_update(uses.to_be_bytes()).finalize())[..5].to_owned()
    }

    pub fn get(&self, key: &Key) -> Outcome<&Object> {
        self.objects.get(key).ok_or_else(|| key.missing())
    }

    pub fn get_mut(&mut self, key: &Key) -> Outcome<&mut Object> {
        self.objects.get_mut(key).ok_or_else(|| key.missing())
    }

    /// Notes that a client has looked at the object.
    pub fn age(&mut self, key: &Key) {
        if let Some(object) = self.objects.get_mut(key) {
            object.lag = object.lag.saturating_sub(1);
        }
    }

    pub fn list(&self, scope: &str, kind: &str) -> impl Iterator<Item = (&Key, &Object)> {
        self.objects.iter().filter(move |(key, _)| key.scope == scope && key.kind == kind)
    }

    pub fn made_by_clients(&self) -> impl Iterator<Item = &Key> {
        self.objects.iter().filter(|(_, it)| it.maker == Maker::Client).map(|(key, _)| key)
    }

    pub fn create(&mut self, key: Key, object: Object) -> Outcome<()> {
        if self.objects.contains_key(&key) {
            return Err(Refusal::new(409, "AlreadyExists", format!("{key} already exists")));
        }
        self.check(&object.needs)?;
        self.objects.insert(key, object);
        Ok(())
    }

    /// Adds an object that Rancher makes by itself.
    pub fn provide(&mut self, key: Key, body: Value, needs: &[Key]) -> &mut Object {
        let object = Object::new(Maker::Server, body, needs.to_vec());
        self.objects.entry(key).insert_entry(object).into_mut()
    }

    pub fn update(&mut self, key: &Key, body: Value, needs: Vec<Key>) -> Outcome<()> {
        self.check(&needs)?;
        let object = self.get_mut(key)?;
        object.body = body;
        if object.maker == Maker::Client {
            object.needs = needs;
        }
        Ok(())
    }

    pub fn delete(&mut self, key: &Key) -> Outcome<()> {
        self.get(key)?;
        let mut doomed = vec![key.clone()];
        let mut visited = 0;
        while let Some(needed) = doomed.get(visited).cloned() {
            for (user, object) in self.objects.iter().filter(|(_, it)| it.needs.contains(&needed)) {
                if object.maker == Maker::Client {
                    return Err(Refusal::new(409, "InUse", format!("{user} needs {needed}")));
                }
                doomed.push(user.clone());
            }
            visited += 1;
        }
        self.objects.retain(|key, _| !doomed.contains(key));
        Ok(())
    }

    fn check(&self, needs: &[Key]) -> Outcome<()> {
        match needs.iter().find(|key| !self.objects.contains_key(key)) {
            Some(key) => Err(Refusal::new(422, "InvalidReference", format!("{key} not found"))),
            None => Ok(()),
        }
    }
}
