//! Waiting for a server from code that is not asynchronous.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

/// Its worker keeps connections and lock renewals going, however busy the engine is.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build();
    runtime.expect("a thread can be started")
});

/// Runs a future to its end. The caller may itself be within a runtime.
pub fn block_on<T: Send>(work: impl Future<Output = T> + Send) -> T {
    std::thread::scope(|scope| scope.spawn(|| RUNTIME.block_on(work)).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
