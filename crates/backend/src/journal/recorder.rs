//! Recording an apply: group commit on one thread, and timed saves of the state on another.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use terrane_diag::{Diagnostics, Reported};
use terrane_state::{Entry, Haste, RecordError, Recorder, State, Ticket};
use tokio::sync::watch;

use super::format::{Digest, Record, Writer};
use super::log::Log;
use super::unsettled::{Ledger, Unsettled};
use crate::StoreError;
use crate::session::Session;

/// After so many failed saves in a row, no further operation starts. This bounds what is lost if
/// the disk that has the journal goes too.
const MAX_FAILED_SAVES: u32 = 3;

/// How long entries that are in no hurry wait for a flush that others ask for.
const LEISURE: Duration = Duration::from_millis(2);

/// The ticket of an intent that came after the run was halted.
const REFUSED: Ticket = Ticket(u64::MAX);

/// The [`Recorder`] of one apply. Dropped without [`Journal::finish`], it is left for the next run.
pub struct Journal {
    shared: Arc<Shared>,
    workers: Mutex<Option<Workers>>,
}

/// Both threads end when their senders are dropped.
struct Workers {
    wanted: Sender<Ticket>,
    keep_saving: Sender<()>,
    threads: [JoinHandle<()>; 2],
}

/// The mutexes are taken in the order of these fields.
struct Shared {
    session: Arc<Mutex<Session>>,
    progress: Mutex<Progress>,
    queue: Mutex<Queue>,
    durable: watch::Sender<Durable>,
}

#[derive(Default)]
struct Queue {
    groups: Vec<Vec<Entry>>,
    last: Ticket,
    /// Why no further operation may start. Results are still recorded.
    halt: Option<String>,
}

/// Everything that has left the queue.
struct Progress {
    log: Log,
    state: State,
    in_flight: Ledger,
    through: Ticket,
    /// Whether a provider was asked to change anything.
    acted: bool,
}

#[derive(Default)]
struct Durable {
    through: Ticket,
    failure: Option<String>,
}

impl Journal {
    pub(crate) fn start(session: Arc<Mutex<Session>>, starting: State) -> Result<Self, StoreError> {
        let held = session.lock();
        let writer = Writer::new(held.store.seal.as_deref())?;
        let mut log = Log::new(held.folder().clone(), writer, held.header());
        let nothing = State::default();
        let stored = held.latest().map_or(&nothing, |snapshot| &snapshot.state);
        let refreshed = stored.entries_to(&starting);
        if !refreshed.is_empty() {
            log.add(&Record::Entries(refreshed.into()));
        }
        let interval = held.store.save_interval;
        drop(held);

        let progress = Progress {
            log,
            state: starting,
            in_flight: Ledger::default(),
            through: Ticket(0),
            acted: false,
        };
        let shared = Arc::new(Shared {
            session,
            progress: Mutex::new(progress),
            queue: Mutex::default(),
            durable: watch::Sender::default(),
        });
        let ((wanted, requests), (keep_saving, stop)) = (mpsc::channel(), mpsc::channel());
        let (committer, saver) = (shared.clone(), shared.clone());
        let threads = [
            thread::spawn(move || committer.commit_on_request(&requests)),
            thread::spawn(move || saver.save_on_timer(interval, &stop)),
        ];
        Ok(Self { shared, workers: Mutex::new(Some(Workers { wanted, keep_saving, threads })) })
    }

    /// Saves the final state, removes the journal, and warns of each operation that has no result.
    pub fn finish(&self, diags: &mut Diagnostics) -> Result<State, Reported> {
        self.stop();
        let mut session = self.shared.session.lock();
        let mut progress = self.shared.progress.lock();
        let groups = self.shared.take_queued(&mut progress);
        let Progress { log, state, in_flight, acted, .. } = &mut *progress;
        let saved = session.save(state, *acted, |digest| {
            if log.exists() {
                groups.iter().for_each(|group| log.add(&Record::Entries(group.into())));
                log.add(&Record::Saving(Digest::clone(digest)));
                // A broken journal must not stop the save, which makes it needless.
                let _ = log.write();
            }
        });
        if let Err(error) = saved {
            if !log.exists() {
                groups.iter().for_each(|group| log.add(&Record::Entries(group.into())));
            }
            let _ = log.sync();
            return Err(session.rescue(state, error, diags));
        }

        let abandoned = Unsettled::against(session.latest(), in_flight.intents());
        diags.extend(abandoned.warnings(session.folder()));
        let earlier = session.known.unsettled.outlasting_an_apply();
        let unsettled = Unsettled::against(session.latest(), earlier.chain(abandoned.entries()));
        session
            .set_unsettled(unsettled)
            .and_then(|()| log.remove())
            .map_err(|error| error.report(diags))?;
        Ok(state.clone())
    }

    /// Says whether the threads were still running.
    fn stop(&self) -> bool {
        let Some(Workers { wanted, keep_saving, threads }) = self.workers.lock().take() else {
            return false;
        };
        drop((wanted, keep_saving));
        threads.into_iter().for_each(|thread| drop(thread.join()));
        true
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        if self.stop() {
            self.shared.commit();
        }
    }
}

#[async_trait]
impl Recorder for Journal {
    fn append(&self, entries: Vec<Entry>) -> Ticket {
        let mut queue = self.shared.queue.lock();
        if queue.halt.is_some() && matches!(entries[..], [Entry::Intent { .. }]) {
            return REFUSED;
        }
        queue.groups.push(entries);
        queue.last.0 += 1;
        queue.last
    }

    async fn durable(&self, ticket: Ticket, haste: Haste) -> Result<(), RecordError> {
        if ticket == REFUSED {
            return Err(RecordError(self.shared.queue.lock().halt.clone().unwrap_or_default()));
        }
        let stopped = || RecordError("The journal is closed.".into());
        let mut durable = self.shared.durable.subscribe();
        let answered = |durable: &Durable| durable.through >= ticket || durable.failure.is_some();
        if haste == Haste::Soon {
            tokio::time::timeout(LEISURE, durable.wait_for(answered)).await.ok();
        }
        if !answered(&durable.borrow()) {
            self.workers
                .lock()
                .as_ref()
                .and_then(|workers| workers.wanted.send(ticket).ok())
                .ok_or_else(stopped)?;
        }
        let durable = durable.wait_for(answered).await.map_err(|_| stopped())?;
        match &durable.failure {
            Some(failure) if durable.through < ticket => Err(RecordError(failure.clone())),
            _ => Ok(()),
        }
    }
}

impl Shared {
    /// Whatever is appended during one flush is written together by the next.
    fn commit_on_request(&self, requests: &Receiver<Ticket>) {
        for ticket in requests {
            if self.durable.borrow().through < ticket {
                self.commit();
            }
        }
    }

    fn save_on_timer(&self, interval: Duration, stop: &Receiver<()>) {
        let mut failures = 0;
        while stop.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
            // The journal has the results; the next tick tries again, and the last save reports.
            let error = self.save().err();
            failures = if error.is_some() { failures + 1 } else { 0 };
            if let Some(error) = error.filter(|it| it.is_takeover() || failures >= MAX_FAILED_SAVES)
            {
                let reason = format!("the state could not be saved.\n\n{error}");
                self.queue.lock().halt = Some(reason.trim_end_matches('.').to_owned());
            }
        }
    }

    fn save(&self) -> Result<(), StoreError> {
        self.commit();
        let state = self.progress.lock().state.clone();
        self.session.lock().save(&state, false, |digest| {
            let log = &mut self.progress.lock().log;
            log.add(&Record::Saving(Digest::clone(digest)));
            // No flush is needed: any later record that becomes durable takes this one with it.
            let _ = log.write();
        })
    }

    fn commit(&self) {
        let mut progress = self.progress.lock();
        let groups = self.take_queued(&mut progress);
        if groups.is_empty() {
            return;
        }
        groups.iter().for_each(|group| progress.log.add(&Record::Entries(group.into())));
        let result = progress.log.sync();
        self.durable.send_modify(|durable| match result {
            Ok(()) => durable.through = progress.through,
            Err(failure) => durable.failure = Some(failure),
        });
    }

    /// Applies what is queued to the state in memory, and hands it over for writing.
    fn take_queued(&self, progress: &mut Progress) -> Vec<Vec<Entry>> {
        let mut queue = self.queue.lock();
        let groups = std::mem::take(&mut queue.groups);
        progress.through = queue.last;
        drop(queue);
        for entry in groups.iter().flatten() {
            progress.acted |= matches!(entry, Entry::Intent { .. });
            progress.in_flight.note(entry);
            progress.state.apply(entry.clone());
        }
        groups
    }
}
