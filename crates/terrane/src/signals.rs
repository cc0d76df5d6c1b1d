//! Interrupts. The first stops gracefully; the second stops at once.

use std::io;
use std::time::{Duration, Instant};

use futures_util::future::select_all;
use terrane_os::process::hangup_is_ignored;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// How long the main thread has to save the state after a second signal. If it is too busy to
/// notice, the process ends anyway, and the journal has every result.
const LAST_SAVE: Duration = Duration::from_secs(2);

/// `timeout` sends SIGTERM to its child and then to its whole group. So soon, it is the same request.
const ECHO: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct Interrupts {
    /// Start nothing new, let work in flight end, and save.
    pub stop: CancellationToken,
    /// Abandon work in flight.
    pub abort: CancellationToken,
}

impl Interrupts {
    /// Takes over SIGINT, SIGTERM and SIGHUP for the rest of the process, in the current runtime.
    pub fn watch(&self, announce: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let mut signals = vec![signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?];
        const TERMINATE: usize = 1;
        let hangup = (!hangup_is_ignored()).then(|| signal(SignalKind::hangup())).transpose()?;
        let Self { stop, abort } = self.clone();
        tokio::spawn(async move {
            // A closing terminal sends SIGHUP more than once, so it never counts as the second.
            let impatient = signals.len();
            signals.extend(hangup);
            let echoing = (any(&mut signals).await == TERMINATE).then(Instant::now);
            announce();
            stop.cancel();
            while any(&mut signals[..impatient]).await == TERMINATE
                && echoing.is_some_and(|since| since.elapsed() < ECHO)
            {}
            abort.cancel();
            tokio::time::sleep(LAST_SAVE).await;
            crate::exit(crate::FAILURE);
        });
        Ok(())
    }
}

/// The position of the next signal to arrive.
async fn any(signals: &mut [Signal]) -> usize {
    select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await.1
}
