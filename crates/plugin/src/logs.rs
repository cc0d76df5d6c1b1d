//! Passes a plugin's log records on to ours, without the secrets that we know of.

use log::Level;
use parking_lot::RwLock;
use serde_json::{Map, Value as Json};
use terrane_provider::{Block, Secrets};
use terrane_value::Value;

/// The target of the records that plugins write.
pub const LOG_TARGET: &str = "provider";

/// Empty unless plugins' records are logged.
static SECRETS: RwLock<Secrets> = RwLock::new(Secrets::NONE);

/// The level of the Go SDKs' logs, then those of their parts. A part that only inherits `off` still builds each record.
const SDK_LEVELS: [&str; 5] = [
    "TF_LOG_SDK",
    "TF_LOG_SDK_FRAMEWORK",
    "TF_LOG_SDK_HELPER_SCHEMA",
    "TF_LOG_SDK_MUX",
    "TF_LOG_SDK_PROTO",
];

pub fn logs_wanted() -> bool {
    log::log_enabled!(target: LOG_TARGET, Level::Error)
}

/// The variables that keep a plugin from logging, unless the user has chosen a level.
pub fn silencers() -> impl Iterator<Item = (&'static str, &'static str)> {
    let is_chosen = logs_wanted() || std::env::var_os(SDK_LEVELS[0]).is_some();
    SDK_LEVELS.into_iter().filter(move |_| !is_chosen).map(|name| (name, "off"))
}

/// Keeps what the value's marks or its schema call secret out of the log from now on.
pub fn withhold(value: &Value, block: Option<&Block>) {
    if logs_wanted() {
        let mut secrets = SECRETS.write();
        match block {
            Some(block) => secrets.add_object(value, block),
            None => secrets.add(value),
        }
    }
}

/// The level of a log record, which is JSON with an `@level` or text with a `[LEVEL]`.
/// `None` for other output.
pub fn level_of(line: &[u8]) -> Option<Level> {
    let named = |name| str::from_utf8(name).ok()?.parse().ok();
    if line.starts_with(b"{\"@") {
        let value = line.split(|&byte| byte == b'"').skip_while(|word| *word != b"@level").nth(2);
        return Some(value.and_then(named).unwrap_or(Level::Debug));
    }
    named(line.split(|byte| b"[]".contains(byte)).nth(1)?)
}

pub fn forward(plugin: &str, level: Level, line: &[u8]) {
    log::log!(target: LOG_TARGET, level, "{plugin}: {}", {
        SECRETS.read().censor(&message(line))
    });
}

/// A JSON record as its message, followed by its fields.
fn message(line: &[u8]) -> String {
    let Ok(record) = serde_json::from_slice::<Map<String, Json>>(line) else {
        return String::from_utf8_lossy(line).trim_end().to_owned();
    };
    let text = |value: &Json| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let fields = record.iter().filter(|(name, _)| !name.starts_with('@'));
    let fields = fields.map(|(name, value)| format!(" {name}={}", text(value)));
    record.get("@message").map(text).into_iter().chain(fields).collect()
}
