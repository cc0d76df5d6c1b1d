//! What functions know of the run that calls them.

use std::hash::Hash;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use terrane_diag::Sources;
use terrane_syntax::Dialect;
use terrane_value::Value;

use crate::functions::{Caches, Nesting};

/// Functions that answer differently on each call are unknown before `Apply`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Validate,
    Plan { timestamp: Timestamp },
    Apply { plan_timestamp: Timestamp },
}

/// Tells whether a value holds a secret that has lost its mark.
pub type EchoTest = Arc<dyn Fn(&Value) -> bool + Send + Sync>;

/// Shared by every evaluation of one phase. Clones share their caches.
/// Paths given to functions are relative to the working folder of the process.
#[derive(Clone)]
pub struct Environment {
    dialect: Dialect,
    phase: Phase,
    sources: Sources,
    /// Errors treat what passes it as marked.
    pub echo_test: Option<EchoTest>,
    pub(crate) caches: Arc<Caches>,
    pub(crate) nesting: Nesting,
}

impl Environment {
    pub fn new(dialect: Dialect, phase: Phase, sources: Sources) -> Self {
        Self {
            dialect,
            phase,
            sources,
            echo_test: None,
            caches: Arc::default(),
            nesting: Nesting::default(),
        }
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    pub(crate) fn with_nesting(&self, nesting: Nesting) -> Self {
        Self { nesting, ..self.clone() }
    }
}

impl std::fmt::Debug for Environment {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Environment")
            .field("dialect", &self.dialect)
            .field("phase", &self.phase)
            .finish_non_exhaustive()
    }
}

/// Remembers what is costly to make. It starts afresh when full, so that memory stays bounded.
pub(crate) struct Cache<K, V, const CAPACITY: usize>(RwLock<FxHashMap<K, Arc<V>>>);

impl<K, V, const CAPACITY: usize> Default for Cache<K, V, CAPACITY> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<K: Eq + Hash, V, const CAPACITY: usize> Cache<K, V, CAPACITY> {
    pub(crate) fn get_or_make<E>(
        &self,
        key: K,
        make: impl FnOnce() -> Result<V, E>,
    ) -> Result<Arc<V>, E> {
        if let Some(found) = self.0.read().get(&key) {
            return Ok(found.clone());
        }
        let made = Arc::new(make()?);
        let mut entries = self.0.write();
        if entries.len() >= CAPACITY {
            entries.clear();
        }
        entries.insert(key, made.clone());
        Ok(made)
    }
}
