//! Runs a task for each vertex of a graph, as soon as those that it waits for have succeeded.

use futures_util::stream::{FuturesUnordered, StreamExt};
use terrane_diag::Reported;
use terrane_plan::{Graph, Vertex};
use tokio_util::sync::CancellationToken;

/// A failure holds back only what waits for it. Returns whether every task ran and succeeded.
pub async fn schedule<T>(
    graph: &Graph<T>,
    stop: &CancellationToken,
    task: impl AsyncFn(Vertex) -> Result<(), Reported>,
) -> Result<(), Reported> {
    let waiters = graph.reversed();
    let mut unmet: Vec<usize> = graph.vertices().map(|vertex| graph.waits(vertex).len()).collect();
    let task = &task;
    let start = |vertex| async move {
        let outcome = if stop.is_cancelled() { Err(Reported) } else { task(vertex).await };
        outcome.map(|()| vertex)
    };
    let mut running: FuturesUnordered<_> =
        graph.vertices().filter(|vertex| unmet[vertex.index()] == 0).map(start).collect();
    let mut succeeded = 0_usize;
    while let Some(outcome) = running.next().await {
        let Ok(vertex) = outcome else { continue };
        succeeded += 1;
        for &waiter in waiters.waits(vertex) {
            unmet[waiter.index()] -= 1;
            if unmet[waiter.index()] == 0 {
                running.push(start(waiter));
            }
        }
    }
    if succeeded == graph.len() { Ok(()) } else { Err(Reported) }
}

/// Runs `task` on every item, `width` at a time, and keeps the results in the items' order.
/// A failure does not hold back the other items.
pub async fn for_all<I, T>(
    items: impl IntoIterator<Item = I>,
    width: usize,
    task: impl AsyncFn(I) -> Result<T, Reported>,
) -> Result<Vec<T>, Reported> {
    let mut results: Vec<_> = futures_util::stream::iter(items.into_iter().enumerate())
        .map(async |(position, item)| (position, task(item).await))
        .buffer_unordered(width)
        .collect()
        .await;
    results.sort_unstable_by_key(|(position, _)| *position);
    results.into_iter().map(|(_, result)| result).collect()
}
