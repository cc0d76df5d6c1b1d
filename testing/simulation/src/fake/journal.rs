//! A recorder that checks each prefix of its journal at the moment when it is written.

use std::collections::BTreeMap;

use terrane_addr::{DeposedKey, Mode, ResourceInstance};
use terrane_state::{Entry, Haste, Operation, RecordError, Recorder, State, Ticket};

use super::{Shared, World};

#[derive(Default)]
pub struct Journal {
    /// With every entry applied, durable or not.
    pub state: State,
    /// How many more flushes succeed.
    pub fails_after: Option<usize>,
    /// The calls whose outcome is not recorded, each with the ticket of its intent.
    pub intents: BTreeMap<(ResourceInstance, Option<DeposedKey>), (Operation, Ticket)>,
    /// The ticket with which each object of the state came into it.
    recorded: BTreeMap<String, Ticket>,
    /// The intents that no call has used yet.
    permits: Vec<(Operation, Ticket)>,
    appended: Ticket,
    flushed: Ticket,
}

impl Journal {
    pub fn starting_from(state: State) -> Journal {
        let recorded = managed_ids(&state).map(|id| (id, Ticket::default())).collect();
        Journal { state, recorded, ..Journal::default() }
    }

    pub fn is_durable(&self, id: &str) -> bool {
        self.recorded.get(id).is_some_and(|&ticket| ticket <= self.flushed)
    }

    /// Uses up a durable intent, if there is one.
    pub(super) fn permit(&mut self, call: Operation) -> bool {
        let fits = |&(operation, ticket): &(_, _)| operation == call && ticket <= self.flushed;
        self.permits.iter().position(fits).map(|at| self.permits.remove(at)).is_some()
    }

    fn replay(&mut self, entry: Entry) {
        match &entry {
            Entry::Intent { addr, deposed, operation } => {
                self.intents.insert((addr.clone(), *deposed), (*operation, self.appended));
                self.permits.push((*operation, self.appended));
            }
            Entry::Put { addr, deposed, .. } => _ = self.intents.remove(&(addr.clone(), *deposed)),
            _ => {}
        }
        self.state.apply(entry);
    }
}

fn managed_ids(state: &State) -> impl Iterator<Item = String> {
    let managed = state.objects().filter(|(addr, ..)| addr.resource.mode == Mode::Managed);
    managed.filter_map(|(.., object)| object.id())
}

impl World {
    fn check_prefix(&mut self) {
        let World { journal, cloud, violations, .. } = self;
        let mut recorded = BTreeMap::new();
        for id in managed_ids(&journal.state) {
            let since = journal.recorded.get(&id).copied().unwrap_or(journal.appended);
            if recorded.insert(id.clone(), since).is_some() {
                violations.push(format!("the journal has {id} at two addresses"));
            }
        }
        let mut unrecorded = 0;
        for (id, thing) in &cloud.things {
            match (thing.forgotten || recorded.contains_key(id), journal.recorded.contains_key(id))
            {
                (true, _) => {}
                (false, true) => violations.push(format!("the journal lost {id}")),
                (false, false) => unrecorded += 1,
            }
        }
        let creating = journal.intents.values().filter(|(call, _)| *call == Operation::Create);
        if unrecorded > creating.count() {
            violations.push("an object exists, and the journal has no intent for it".into());
        }
        journal.recorded = recorded;
    }
}

#[async_trait::async_trait]
impl Recorder for Shared {
    fn append(&self, entries: Vec<Entry>) -> Ticket {
        let mut world = self.lock();
        world.journal.appended.0 += 1;
        let mut puts = false;
        for entry in entries {
            let written = serde_json::to_string(&entry).expect("entries can be written");
            puts |= matches!(entry, Entry::Put { .. });
            world.journal.replay(serde_json::from_str(&written).expect("entries can be read back"));
        }
        if puts {
            world.check_prefix();
        }
        world.journal.appended
    }

    async fn durable(&self, ticket: Ticket, _: Haste) -> Result<(), RecordError> {
        self.delay().await;
        let journal = &mut self.lock().journal;
        if ticket > journal.flushed {
            match &mut journal.fails_after {
                Some(0) => return Err(RecordError("the disk is full".into())),
                Some(left) => *left -= 1,
                None => {}
            }
            journal.flushed = ticket;
        }
        Ok(())
    }
}
