//! Work that runs once for each key, however many ask at the same time.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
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
        let cell = self.0.lock().entry(key.clone()).or_default().clone();
        cell.get_or_init(|| work).await.clone()
    }

    pub fn forget(&self, key: &K) {
        self.0.lock().remove(key);
    }
}
