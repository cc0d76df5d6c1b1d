//! The log that `TF_LOG` and its relatives ask for. Without them, no logger is installed.
//!
//! Records name things and steps. They never hold a value, a body or a header.

use std::fs::File;
use std::io::{self, IsTerminal, Write};

use log::{LevelFilter, Log, Metadata, Record};
use terrane_value::inert;
use terrane_value::json::safe_for_terminals;

use crate::environment;
use crate::ui::terminal;

/// For the parts that [`part`] tells apart.
const VARIABLES: [&str; 4] = ["TF_LOG_CORE", "TF_LOG_PROVIDER", "TF_LOG_CLOUD", "TF_IGNORE"];

struct Logger {
    levels: [LevelFilter; VARIABLES.len()],
    is_json: bool,
    /// Standard error when there is none.
    file: Option<File>,
    /// Gets every record, whatever the levels are.
    copy: Option<File>,
}

pub fn start() {
    let general = level("TF_LOG").unwrap_or(LevelFilter::Off);
    let levels = VARIABLES.map(|name| level(name).unwrap_or(general));
    let most = levels.into_iter().fold(LevelFilter::Off, Ord::max);
    let copy = open("TF_TEMP_LOG_PATH");
    let most = if copy.is_some() { LevelFilter::Trace } else { most };
    if most == LevelFilter::Off {
        return;
    }
    let is_json = environment::text("TF_LOG").is_some_and(|it| it.eq_ignore_ascii_case("json"));
    let logger = Logger { levels, is_json, file: open("TF_LOG_PATH"), copy };
    if log::set_logger(Box::leak(Box::new(logger))).is_ok() {
        log::set_max_level(most);
    }
}

pub fn writes_to_terminal() -> bool {
    log::max_level() != LevelFilter::Off
        && environment::path("TF_LOG_PATH").is_none()
        && io::stderr().is_terminal()
}

/// As in the peers, a word that is no level means everything.
fn level(variable: &str) -> Option<LevelFilter> {
    let text = environment::text(variable)?;
    Some(text.parse().unwrap_or_else(|_| {
        if !text.eq_ignore_ascii_case("json") {
            terminal::warn(&format!(
                "{variable} is not trace, debug, info, warn, error or off, so trace is used."
            ));
        }
        LevelFilter::Trace
    }))
}

/// The file is private, because plugins may log secrets that we do not know of.
fn open(variable: &str) -> Option<File> {
    let path = environment::path(variable)?;
    let file = terrane_os::file::private().create(true).append(true).open(&path);
    file.inspect_err(|error| terminal::warn(&format!("{variable}: cannot open {path:?}: {error}.")))
        .ok()
}

/// `None` for libraries, whose records may quote what they send.
fn part(target: &str) -> Option<usize> {
    match target {
        terrane_plugin::LOG_TARGET => Some(1),
        "terrane_remote::backends::hosted::run::archive" => Some(3),
        _ if target.starts_with("terrane_remote::backends::hosted") => Some(2),
        _ => target.starts_with("terrane").then_some(0),
    }
}

impl Logger {
    fn shows(&self, record: &Metadata) -> bool {
        part(record.target()).is_some_and(|part| record.level() <= self.levels[part])
    }

    fn line(&self, record: &Record) -> String {
        let (now, message) = (jiff::Timestamp::now(), record.args().to_string());
        let module = record.target().split("::").next().unwrap_or_default();
        let module = module.trim_start_matches("terrane_");
        if self.is_json {
            let fields = serde_json::json!({
                "@level": record.level().as_str().to_lowercase(),
                "@message": message,
                "@module": module,
                "@timestamp": format!("{now:.6}"),
            });
            return safe_for_terminals(format!("{fields}\n"));
        }
        // Further lines are indented, so that none can pass for a record of its own.
        let message = inert(&message).replace('\n', "\n  | ");
        format!("{now:.3} {:7} {module}: {message}\n", format!("[{}]", record.level()))
    }
}

impl Log for Logger {
    fn enabled(&self, record: &Metadata) -> bool {
        self.shows(record) || (self.copy.is_some() && part(record.target()).is_some())
    }

    /// A log that cannot be written is no reason to stop a run.
    fn log(&self, record: &Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let line = self.line(record);
        if let Some(mut copy) = self.copy.as_ref() {
            let _ = copy.write_all(line.as_bytes());
        }
        let _ = match self.file.as_ref() {
            _ if !self.shows(record.metadata()) => Ok(()),
            Some(mut file) => file.write_all(line.as_bytes()),
            None => io::stderr().write_all(line.as_bytes()),
        };
    }

    fn flush(&self) {}
}
