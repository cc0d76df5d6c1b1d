//! Following the log of a plan or an apply while it grows.

use terrane_net::Method;

use super::watch::has_ended;
use super::{Console, Pace, Phase, Run};
use crate::Fault;

/// These bytes open and close a log, on servers that mark it.
const START: u8 = 2;
const END: u8 = 3;

const PAGE: usize = 1 << 16;

impl Run<'_> {
    /// Shows the log to its end, or as far as it goes if the run stops first. Returns
    /// whether the phase succeeded.
    pub(super) async fn follow_log(
        &self,
        phase: Phase,
        console: &dyn Console,
    ) -> Result<bool, Fault> {
        let api = &self.runner.hosted.api;
        let (relation, kind) = match phase {
            Phase::Plan => ("plan", "plans"),
            Phase::Apply => ("apply", "applies"),
        };
        let run = self.read().await?;
        let Some(id) = run.related(relation) else { return Ok(false) };
        let show =
            |line: &[u8]| console.log(phase, String::from_utf8_lossy(line).trim_end_matches('\r'));
        let (mut offset, mut pending, mut pace) = (0, Vec::new(), Pace::default());
        let mut is_last_look = false;
        let has_succeeded = loop {
            // Asked before reading, so that nothing can be written after the last read. A log's
            // link also expires, and this gives a new one.
            let step = api.get(&[kind, id]).await?;
            let is_over = match step.status() {
                "finished" | "errored" | "canceled" => true,
                "running" => is_last_look,
                "unreachable" => break false,
                _ if is_last_look => break false,
                _ => {
                    is_last_look = has_ended(&self.read().await?);
                    pace.wait().await;
                    continue;
                }
            };
            let log = api.follow(Method::GET, step.text("log-read-url"))?;
            loop {
                let page = log
                    .clone()
                    .query("limit", PAGE.to_string())
                    .query("offset", offset.to_string());
                let page = api.fetch(page).await?.body;
                if page.is_empty() {
                    break;
                }
                (offset, pace) = (offset + page.len(), Pace::default());
                split_lines(&page, &mut pending, show);
            }
            if is_over {
                break step.status() == "finished";
            }
            is_last_look = has_ended(&self.read().await?);
            pace.wait().await;
        };
        if !pending.is_empty() {
            show(&pending);
        }
        Ok(has_succeeded)
    }
}

/// Shows the lines that this page ends. `pending` carries the rest to the next page.
pub(crate) fn split_lines(page: &[u8], pending: &mut Vec<u8>, mut show: impl FnMut(&[u8])) {
    for &byte in page {
        match byte {
            START | END => {}
            b'\n' => show(&std::mem::take(pending)),
            _ => pending.push(byte),
        }
    }
}
