//! What a plugin prints: kept in bounded memory for an error message, and passed on when the user asked for logs.

use std::collections::VecDeque;

use log::Level;
use parking_lot::Mutex;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

use crate::logs::{forward, level_of};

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
    pub async fn follow(&self, plugin: &str, mut stream: impl AsyncBufRead + Unpin) {
        let (mut piece, mut starts_line) = (Vec::new(), true);
        while read_line(&mut stream, &mut piece).await {
            // A very long line is not logged: a secret may lie across the cut.
            if starts_line {
                let level = level_of(&piece);
                // Lesser log records quote requests and responses, secrets and all, so they stay out of messages.
                if level.is_none_or(|level| level == Level::Error) {
                    self.keep(&piece);
                }
                let is_cut = piece.len() as u64 == PIECE_BYTES;
                let record = if is_cut { b"(a line of over 64 KiB)".as_slice() } else { &piece };
                forward(plugin, level.unwrap_or(Level::Debug), record);
            }
            starts_line = piece.ends_with(b"\n");
        }
    }

    fn keep(&self, line: &[u8]) {
        let mut kept = self.0.lock();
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
        kept.lines.push_back(terrane_value::inert(text.trim_end()).into_owned());
    }

    /// A paragraph to end an error message with. Empty if the plugin printed nothing.
    pub fn paragraph(&self) -> String {
        let kept = self.0.lock();
        let quoted: String = kept.lines.iter().map(|line| format!("\n  {line}")).collect();
        if quoted.is_empty() { quoted } else { format!("\n\nIts last output was:\n{quoted}") }
    }
}

/// Replaces `line` with the next line, or the next piece of a very long one. False at the end of the stream.
pub async fn read_line(stream: impl AsyncBufRead + Unpin, line: &mut Vec<u8>) -> bool {
    line.clear();
    matches!(stream.take(PIECE_BYTES).read_until(b'\n', line).await, Ok(1..))
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn paragraph(output: String) -> String {
        let tail = Tail::default();
        tail.follow("plugin", output.as_bytes()).await;
        tail.paragraph()
    }

    #[tokio::test]
    async fn a_flood_leaves_only_its_end() {
        let kept = paragraph(format!(
            "{}\n{}\x1b[2J\u{202e}last",
            "x".repeat(1 << 20),
            "noise\n".repeat(10_000)
        ))
        .await;
        assert_eq!(kept.matches("noise").count(), KEPT_LINES - 1);
        assert!(kept.ends_with("\n  \\x1b[2J\\u202elast"));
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
        assert_eq!(level_of(json.as_bytes()), Some(Level::Debug));
        assert_eq!(paragraph(format!("{json}\n2026/01/02 03:04:05 [INFO] secret\n")).await, "");
    }
}
