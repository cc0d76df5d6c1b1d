//! Work that runs once for each key, however many ask at the same time.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::OnceCell;

pub struct Memo<K, V>(Mutex<BTreeMap<K, Arc<OnceCell<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Ord + Clone, V: Clone> Memo<K, V> {
    /// `work` is awaited only for the first to ask.
    pub async fn get(&self, key: &K, work: impl Future<Output = V>) -> V {
        let cell = self.cells().entry(key.clone()).or_default().clone();
        cell.get_or_init(|| work).await.clone()
    }

    pub fn forget(&self, key: &K) {
        self.cells().remove(key);
    }

    fn cells(&self) -> MutexGuard<'_, BTreeMap<K, Arc<OnceCell<V>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
