//! What a plugin prints: kept in bounded memory for an error message, and passed on when the user asked for logs.

use std::collections::VecDeque;
use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::sync::{LazyLock, Mutex, PoisonError};

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

const KEPT_LINES: usize = 40;
const KEPT_LINE_BYTES: usize = 500;
/// A longer line is read in pieces.
const PIECE_BYTES: u64 = 64 * 1024;

/// The end of a plugin's output.
#[derive(Default)]
pub struct Tail(Mutex<Lines>);

#[derive(Default)]
struct Lines {
    lines: VecDeque<String>,
    /// A Go program has begun its crash report, whose start says what happened and whose end says nothing.
    crashing: bool,
}

impl Tail {
    /// Reads a stream to its end.
    pub async fn follow(&self, mut stream: impl AsyncBufRead + Unpin) {
        let (mut piece, mut starts_line, mut logged) = (Vec::new(), true, false);
        while read_line(&mut stream, &mut piece).await {
            if starts_line {
                let level = Level::of(&piece);
                logged = LOG.as_ref().is_some_and(|log| level.unwrap_or(Level::Debug) >= log.level);
                // Lesser log records quote requests and responses, secrets and all, so they stay out of messages.
                if level.is_none_or(|level| level == Level::Error) {
                    self.keep(&piece);
                }
            }
            if logged && let Some(log) = &*LOG {
                log.write(&piece);
            }
            starts_line = piece.ends_with(b"\n");
        }
    }

    fn keep(&self, line: &[u8]) {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !kept.crashing && (line.starts_with(b"panic: ") || line.starts_with(b"fatal error: ")) {
            *kept = Lines { lines: VecDeque::new(), crashing: true };
        }
        if kept.lines.len() == KEPT_LINES {
            if kept.crashing {
                return;
            }
            kept.lines.pop_front();
        }
        let text = String::from_utf8_lossy(&line[..line.len().min(KEPT_LINE_BYTES)]);
        kept.lines.push_back(text.trim_end().replace(char::is_control, " "));
    }

    /// A paragraph to end an error message with. Empty if the plugin printed nothing.
    pub fn paragraph(&self) -> String {
        let kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let quoted: String = kept.lines.iter().map(|line| format!("\n  {line}")).collect();
        if quoted.is_empty() { quoted } else { format!("\n\nIts last output was:\n{quoted}") }
    }
}

/// Replaces `line` with the next line, or the next piece of a very long one. False at the end of the stream.
pub async fn read_line(stream: impl AsyncBufRead + Unpin, line: &mut Vec<u8>) -> bool {
    line.clear();
    matches!(stream.take(PIECE_BYTES).read_until(b'\n', line).await, Ok(1..))
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Level {
    Trace,
    Debug,
    Info,
    Warn,
    Error,
}

impl Level {
    fn named(name: &[u8]) -> Option<Self> {
        let levels = [
            ("trace", Self::Trace),
            ("debug", Self::Debug),
            ("info", Self::Info),
            ("warn", Self::Warn),
            ("error", Self::Error),
        ];
        levels
            .into_iter()
            .find_map(|(known, level)| name.eq_ignore_ascii_case(known.as_bytes()).then_some(level))
    }

    /// The level of a log record, which is JSON with an `@level` or text with a `[LEVEL]`. `None` for other output.
    fn of(line: &[u8]) -> Option<Self> {
        if line.starts_with(b"{\"@") {
            let value =
                line.split(|&byte| byte == b'"').skip_while(|word| *word != b"@level").nth(2);
            return Some(value.and_then(Self::named).unwrap_or(Self::Debug));
        }
        Self::named(line.split(|byte| b"[]".contains(byte)).nth(1)?)
    }
}

struct Log {
    level: Level,
    /// Standard error when there is none.
    file: Option<File>,
}

static LOG: LazyLock<Option<Log>> = LazyLock::new(|| {
    let asked = ["TF_LOG_PROVIDER", "TF_LOG"]
        .into_iter()
        .filter_map(env::var_os)
        .find(|name| !name.is_empty());
    let asked = asked.filter(|name| !name.eq_ignore_ascii_case("off"))?;
    let file = env::var_os("TF_LOG_PATH")
        .and_then(|path| File::options().create(true).append(true).open(path).ok());
    Some(Log { level: Level::named(asked.as_encoded_bytes()).unwrap_or(Level::Trace), file })
});

impl Log {
    fn write(&self, bytes: &[u8]) {
        match self.file.as_ref() {
            Some(mut file) => file.write_all(bytes).ok(),
            None => io::stderr().write_all(bytes).ok(),
        };
    }
}

pub fn logs_wanted() -> bool {
    LOG.is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn paragraph(output: String) -> String {
        let tail = Tail::default();
        tail.follow(output.as_bytes()).await;
        tail.paragraph()
    }

    #[tokio::test]
    async fn a_flood_leaves_only_its_end() {
        let kept =
            paragraph(format!("{}\n{}\x1b[2Jlast", "x".repeat(1 << 20), "noise\n".repeat(10_000)))
                .await;
        assert_eq!(kept.matches("noise").count(), KEPT_LINES - 1);
        assert!(kept.ends_with("\n   [2Jlast"));
    }

    #[tokio::test]
    async fn a_crash_report_leaves_its_start() {
        let kept = paragraph(format!("before\npanic: nil map\n{}", "frame\n".repeat(500))).await;
        assert!(kept.contains("panic: nil map") && !kept.contains("before"));
    }

    #[tokio::test]
    async fn log_records_are_not_quoted() {
        let json = format!(
            r#"{{"@caller":"x","@level":"debug","@message":"{}"}}"#,
            "secret".repeat(50_000)
        );
        assert_eq!(Level::of(json.as_bytes()), Some(Level::Debug));
        assert_eq!(paragraph(format!("{json}\n2026/01/02 03:04:05 [INFO] secret\n")).await, "");
    }
}
