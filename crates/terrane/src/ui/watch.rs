//! Follows a run as a whole: live progress on a terminal, and `-timings`.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use terrane_plan::{Event, Milestone};
use terrane_render::Style;
use terrane_render::human::{Board, Timings};

use crate::args::{Args, Command, Flag};
use crate::ui::logging;
use crate::ui::terminal;

/// A phase that ends sooner would only make the screen flicker.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Watch {
    board: Option<Arc<Mutex<Board>>>,
    timings: Option<RefCell<Timings>>,
}

/// Takes the live progress off the screen when it is dropped.
pub struct Phase(());

impl Drop for Phase {
    fn drop(&mut self) {
        terminal::set_footer(None);
    }
}

impl Watch {
    pub fn new(args: &Args) -> Self {
        use Command::*;
        // Scripts that hold a terminal pass -no-color to be rid of every escape sequence.
        let is_live = matches!(args.command, Plan | Apply | Destroy | Refresh)
            && !args.is_on(Flag::Json)
            && !args.is_on(Flag::NoColor)
            && terminal::watched_height().is_some()
            && !logging::writes_to_terminal();
        Self {
            board: is_live.then(|| Arc::new(Mutex::new(Board::new(Instant::now())))),
            timings: args.is_on(Flag::Timings).then(RefCell::default),
        }
    }

    pub fn is_live(&self) -> bool {
        self.board.is_some()
    }

    pub fn keeps_time(&self) -> bool {
        self.timings.is_some()
    }

    pub fn begin_phase(&self, style: Style) -> Phase {
        let began = Instant::now();
        if let Some(timings) = &self.timings {
            timings.borrow_mut().begin_phase(began);
        }
        if let Some(board) = self.board.clone() {
            *board.lock() = Board::new(began);
            terminal::set_footer(Some(Box::new(move |width, height| {
                if began.elapsed() < PATIENCE {
                    return String::new();
                }
                board.lock().text(Instant::now(), height, Style { width, ..style })
            })));
        }
        Phase(())
    }

    pub fn observe(&self, event: &Event) {
        if let Some(board) = &self.board {
            board.lock().observe(event, Instant::now());
        }
        if let Some(timings) = &self.timings {
            timings.borrow_mut().observe(event);
        }
    }

    pub fn pass(&self, milestone: Milestone) {
        if let Some(board) = &self.board {
            board.lock().pass(milestone);
        }
        if let Some(timings) = &self.timings {
            timings.borrow_mut().pass(milestone, Instant::now());
        }
    }

    pub fn timings(&self, style: Style) -> String {
        self.timings.as_ref().map(|timings| timings.borrow().text(style)).unwrap_or_default()
    }
}
