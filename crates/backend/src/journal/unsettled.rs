//! What only the user can settle: operations with no known result, and objects that the state lacks.

use std::collections::BTreeMap;
use std::fs;

use terrane_addr::{DeposedKey, Mode, Quoted, ResourceInstance};
use terrane_diag::Diagnostic;
use terrane_state::{Entry, Object, Operation, Snapshot};

use super::format::{Contents, Record, Writer};
use crate::error::Context;
use crate::folder::{RecoveryFolder, remove};
use crate::{Seal, StoreError};

type Slot = (ResourceInstance, Option<DeposedKey>);

fn slot(entry: &Entry) -> Option<Slot> {
    match entry {
        Entry::Intent { addr, deposed, .. } | Entry::Put { addr, deposed, .. } => {
            Some((addr.clone(), *deposed))
        }
        Entry::Output { .. } | Entry::Checks(_) => None,
    }
}

/// The last word of one journal on each object.
#[derive(Default)]
pub(super) struct Ledger {
    intents: BTreeMap<Slot, Entry>,
    results: BTreeMap<Slot, Entry>,
}

impl Ledger {
    pub fn note(&mut self, entry: &Entry) {
        let Some(slot) = slot(entry) else { return };
        if let Entry::Intent { .. } = entry {
            self.intents.insert(slot, entry.clone());
        } else {
            self.intents.remove(&slot);
            self.results.insert(slot, entry.clone());
        }
    }

    pub fn intents(&self) -> impl Iterator<Item = &Entry> {
        self.intents.values()
    }

    pub fn objects(&self) -> impl Iterator<Item = &Entry> {
        self.results.values()
    }
}

/// Several crashes may each have left something at one address.
#[derive(Default, PartialEq)]
pub(crate) struct Unsettled(BTreeMap<Slot, Vec<Entry>>);

impl Unsettled {
    /// The entries that a state does not settle.
    pub fn against<'a>(
        snapshot: Option<&Snapshot>,
        entries: impl Iterator<Item = &'a Entry>,
    ) -> Self {
        let mut unsettled = Self::default();
        unsettled.extend(entries.filter(|entry| is_open(entry, snapshot)));
        unsettled
    }

    pub fn extend<'a>(&mut self, entries: impl IntoIterator<Item = &'a Entry>) {
        for (slot, entry) in entries.into_iter().filter_map(|entry| Some((slot(entry)?, entry))) {
            let known = self.0.entry(slot).or_default();
            if !known.contains(entry) {
                known.push(entry.clone());
            }
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.0.values().flatten()
    }

    /// An object that was being updated or deleted is still in the state, so a later apply deals
    /// with it. Nothing but the user can find one that the state never had.
    pub fn outlasting_an_apply(&self) -> impl Iterator<Item = &Entry> {
        self.entries().filter(|entry| {
            !matches!(entry, Entry::Intent { operation: Operation::Update | Operation::Delete, .. })
        })
    }

    pub fn read(folder: &RecoveryFolder, seal: Option<&dyn Seal>) -> Result<Self, StoreError> {
        let path = folder.unsettled();
        let bytes = fs::read(&path).if_exists("read", &path)?.unwrap_or_default();
        let contents = Contents::parse(&bytes, &path, seal)?;
        let mut unsettled = Self::default();
        unsettled.extend(contents.entries.iter().chain(&contents.stranded));
        Ok(unsettled)
    }

    pub fn write(
        &self,
        folder: &RecoveryFolder,
        seal: Option<&dyn Seal>,
    ) -> Result<(), StoreError> {
        if self.0.is_empty() {
            return remove(&folder.unsettled());
        }
        let mut writer = Writer::new(seal)?;
        self.0.values().for_each(|entries| writer.add(&Record::Entries(entries.into())));
        folder.replace(&folder.unsettled(), &writer.bytes)
    }

    pub fn warnings(&self, folder: &RecoveryFolder) -> Vec<Diagnostic> {
        let dismiss = format!("when you delete {}", folder.unsettled().display());
        let mut warnings = Vec::new();
        let mut imports = String::new();
        for entry in self.entries() {
            match entry {
                Entry::Intent { addr, deposed, operation } => {
                    warnings.push(in_flight(addr, *deposed, *operation, &dismiss));
                }
                Entry::Put { addr, object: Some(object), .. } => {
                    imports +=
                        &import_block(addr, object.id().filter(|_| !object.id_is_sensitive()));
                }
                _ => {}
            }
        }
        if !imports.is_empty() {
            warnings.push(Diagnostic::warning(
                "The state lacks objects from an interrupted run",
                format!(
                    "These existed when the run ended. Import each one that you want to keep, and \
                     delete the others by hand. If an address is taken, its object was probably \
                     made twice.{imports}\n\nThis warning ends when the state has them all, or {dismiss}."
                ),
            ));
        }
        warnings
    }
}

fn is_open(entry: &Entry, snapshot: Option<&Snapshot>) -> bool {
    let instance = |addr| snapshot.and_then(|snapshot| snapshot.state.instance(addr));
    match entry {
        Entry::Intent { addr, deposed, operation } => {
            let recorded =
                instance(addr).is_some_and(|instance| instance.object(*deposed).is_some());
            recorded != (*operation == Operation::Create)
        }
        Entry::Put { addr, object: Some(object), .. } if addr.resource.mode == Mode::Managed => {
            let mut candidates = instance(addr).into_iter().flat_map(|instance| instance.objects());
            !candidates.any(|(_, stored)| is_same_object(stored, object))
        }
        _ => false,
    }
}

/// An address alone proves nothing: a colleague's apply may have made a second object for it.
fn is_same_object(a: &Object, b: &Object) -> bool {
    let identities_differ =
        a.identity.is_some() && b.identity.is_some() && a.identity != b.identity;
    a.attributes == b.attributes || (a.id() == b.id() && (a.id().is_some() || !identities_differ))
}

fn import_block(addr: &ResourceInstance, id: Option<String>) -> String {
    format!(
        "\n\n  import {{\n    to = {addr}\n    id = {}\n  }}",
        Quoted(id.as_deref().unwrap_or("ITS ID"))
    )
}

fn in_flight(
    addr: &ResourceInstance,
    deposed: Option<DeposedKey>,
    operation: Operation,
    dismiss: &str,
) -> Diagnostic {
    let name = deposed.map_or(addr.to_string(), |key| format!("{addr} (deposed object {key})"));
    let still_recorded = "The state has the object as it was before. A plan that refreshes shows \
                          what became of it, and the next apply ends this warning.";
    let (done, advice) = match operation {
        Operation::Create => (
            "created",
            format!(
                "The object may exist although the state lacks it, and an apply would then make a \
                 second one. Look for it in the remote system. If it is there, delete it or import \
                 it:{}\n\nThis warning ends when the state has an object at that address, or {dismiss}.",
                import_block(addr, None)
            ),
        ),
        Operation::Update => ("updated", still_recorded.into()),
        Operation::Delete => ("destroyed", still_recorded.into()),
    };
    let detail = format!("A run was interrupted before the provider answered. {advice}");
    Diagnostic::warning(format!("{name} may have been {done}"), detail).about(addr)
}
