//! What the program around a plugin tells it while it runs.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

/// Enough for a plugin that heeds the request to stop.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct Oversight {
    /// Once it is cancelled, nobody waits long for a start, or for a call that changes nothing.
    pub interrupt: CancellationToken,
    /// Whether the package is still the one that was verified. A process may start hours later.
    pub is_intact: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
}

impl Oversight {
    /// Ends a moment after the interrupt, or after its own start if that is later.
    pub(crate) async fn patience(&self) {
        self.interrupt.cancelled().await;
        Box::pin(tokio::time::sleep(GRACE)).await;
    }
}
