//! How many objects one provider configuration refreshes at once.
//!
//! Providers retry throttled calls in silence, so a rise in latency is the only sign that an API has
//! had enough. The width grows while latency stays flat, and is halved when it rises.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::time::Duration;

use rustc_hash::FxHashMap;
use terrane_value::Str;
use tokio::sync::oneshot;

pub const NORMAL_WIDTH: usize = crate::Parallelism::USUAL;
pub const GREATEST_WIDTH: usize = 64;

/// Smoothed latency over the usual one: the width grows below the first, and falls above the second.
const FLAT: f64 = 1.25;
const RISEN: f64 = 1.5;
/// One slow call only pauses the growth, however slow it is.
const WORST_RATIO: f64 = 4.0;
const SMOOTHING: f64 = 0.125;
/// Differences of this many seconds come from our own machine, not from an API.
const JITTER: f64 = 0.02;
const LONGEST_REST: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Pace(RefCell<Lanes>);

#[derive(Default)]
struct Lanes {
    control: Control,
    in_flight: usize,
    waiting: VecDeque<oneshot::Sender<()>>,
    /// How many reads are being made again. They hold the width at the normal one.
    doubts: usize,
    /// How often a read has started with more than the normal number in flight.
    crowded_starts: u64,
}

impl Lanes {
    fn admit(&mut self) {
        let width = if self.doubts > 0 { NORMAL_WIDTH } else { self.control.width() };
        while self.in_flight < width
            && let Some(next) = self.waiting.pop_front()
        {
            self.in_flight += usize::from(next.send(()).is_ok());
            self.crowded_starts += u64::from(self.in_flight > NORMAL_WIDTH);
        }
    }
}

/// The right to have one read in flight.
pub struct Turn<'p> {
    pace: &'p Pace,
    narrowings: u64,
    /// `None` if the read started in a crowd.
    crowded_starts: Option<u64>,
    is_second_try: bool,
}

impl Pace {
    pub async fn turn(&self) -> Turn<'_> {
        self.wait(VecDeque::push_back).await
    }

    async fn wait(
        &self,
        join: fn(&mut VecDeque<oneshot::Sender<()>>, oneshot::Sender<()>),
    ) -> Turn<'_> {
        let (sender, admitted) = oneshot::channel();
        join(&mut self.0.borrow_mut().waiting, sender);
        self.0.borrow_mut().admit();
        admitted.await.ok();
        let lanes = self.0.borrow();
        Turn {
            pace: self,
            narrowings: lanes.control.narrowings,
            crowded_starts: (lanes.in_flight <= NORMAL_WIDTH).then_some(lanes.crowded_starts),
            is_second_try: false,
        }
    }
}

impl<'p> Turn<'p> {
    pub fn record(&self, type_name: &Str, latency: Duration) {
        self.pace.0.borrow_mut().control.record(type_name, latency, self.narrowings);
    }

    /// Whether more than the normal number of reads were in flight at any time during this one.
    pub fn was_crowded(&self) -> bool {
        self.crowded_starts != Some(self.pace.0.borrow().crowded_starts)
    }

    /// Gives the API a rest, and then the next turn at the normal width.
    pub async fn again(self, latency: Duration) -> Turn<'p> {
        let pace = self.pace;
        {
            let mut lanes = pace.0.borrow_mut();
            lanes.doubts += 1;
            lanes.control.narrow_to(NORMAL_WIDTH as f64);
        }
        drop(self);
        tokio::time::sleep((latency * 4).min(LONGEST_REST)).await;
        let mut turn = pace.wait(VecDeque::push_front).await;
        turn.is_second_try = true;
        turn
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut lanes = self.pace.0.borrow_mut();
        lanes.in_flight -= 1;
        lanes.doubts -= usize::from(self.is_second_try);
        lanes.admit();
    }
}

/// Decides the width from latencies alone.
struct Control {
    width: f64,
    /// Recent latencies over the usual ones of their types.
    pressure: f64,
    narrowings: u64,
    types: FxHashMap<Str, Latency>,
}

struct Latency {
    recent: f64,
    /// The lowest that `recent` has been.
    usual: f64,
}

impl Default for Control {
    fn default() -> Self {
        let width = NORMAL_WIDTH as f64;
        Control { width, pressure: 1.0, narrowings: 0, types: FxHashMap::default() }
    }
}

impl Control {
    fn width(&self) -> usize {
        self.width as usize
    }

    /// A read that started before the latest narrowing says nothing about the present width.
    fn record(&mut self, type_name: &Str, latency: Duration, narrowings_at_start: u64) {
        if narrowings_at_start != self.narrowings {
            return;
        }
        let seconds = latency.as_secs_f64() + JITTER;
        let first = Latency { recent: seconds, usual: seconds };
        let known = self.types.entry(type_name.clone()).or_insert(first);
        self.pressure += SMOOTHING * ((seconds / known.usual).min(WORST_RATIO) - self.pressure);
        known.recent += SMOOTHING * (seconds - known.recent);
        known.usual = known.usual.min(known.recent);
        if self.pressure > RISEN {
            self.narrow_to(self.width / 2.0);
        } else if self.pressure < FLAT {
            // Each round of reads triples the width until the API objects, and then adds one.
            let step = if self.narrowings == 0 { 2.0 } else { 1.0 / self.width };
            self.width = (self.width + step).min(GREATEST_WIDTH as f64);
        }
    }

    fn narrow_to(&mut self, width: f64) {
        self.width = width.max(NORMAL_WIDTH as f64);
        self.pressure = FLAT;
        self.narrowings += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn width_after(control: &mut Control, reads: &[(&str, u64, usize)]) -> usize {
        for &(type_name, milliseconds, times) in reads {
            for _ in 0..times {
                let latency = Duration::from_millis(milliseconds);
                control.record(&type_name.into(), latency, control.narrowings);
            }
        }
        control.width()
    }

    #[test]
    fn the_width_follows_latency() {
        for (reads, width) in [
            (&[("a", 100, 5)][..], 20),
            (&[("a", 100, 1000)], 64),
            (&[("a", 100, 50), ("slow type", 3000, 50)], 64),
            (&[("a", 100, 50), ("a", 9000, 1)], 64),
            (&[("a", 100, 50), ("a", 900, 2)], 32),
            (&[("a", 100, 50), ("a", 900, 1000)], 10),
            (&[("a", 100, 50), ("a", 900, 2), ("a", 100, 40)], 33),
        ] {
            assert_eq!(width_after(&mut Control::default(), reads), width, "{reads:?}");
        }
    }

    #[test]
    fn one_burst_of_slow_reads_narrows_once() {
        let mut control = Control::default();
        width_after(&mut control, &[("a", 100, 50)]);
        (0..64).for_each(|_| control.record(&"a".into(), Duration::from_secs(1), 0));
        assert_eq!(control.width(), 32);
    }
}
