//! Turns what a command writes into lines for the user, and remembers its end for an error message.

use terrane_value::Marks;
use tokio::sync::mpsc::UnboundedSender;

/// How much of the output an error quotes.
const TAIL_BYTES: usize = 8 * 1024;
/// A longer line is sent in pieces, so that output without line breaks is not held in memory.
const LINE_BYTES: usize = 1024 * 1024;

#[derive(Clone)]
pub struct Transcript {
    lines: UnboundedSender<String>,
    /// What is sent in place of each line, when the command was given a secret that it might repeat.
    cover: Option<&'static str>,
    unfinished: Vec<u8>,
    tail: Vec<u8>,
}

impl Transcript {
    pub fn new(lines: UnboundedSender<String>, marks: Marks) -> Self {
        let cover = if marks.contains(Marks::SENSITIVE) {
            Some("(output suppressed due to sensitive value in config)")
        } else {
            marks
                .contains(Marks::EPHEMERAL)
                .then_some("(output suppressed due to ephemeral value in config)")
        };
        Self { lines, cover, unfinished: Vec::new(), tail: Vec::new() }
    }

    pub fn is_secret(&self) -> bool {
        self.cover.is_some()
    }

    pub fn say(&self, line: &str) {
        let line = line.trim_end();
        if !line.is_empty() {
            // The command goes on even when nobody is listening.
            self.lines.send(self.cover.unwrap_or(line).to_owned()).ok();
        }
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.tail.extend_from_slice(bytes);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
        for &byte in bytes {
            match byte {
                // Progress meters redraw themselves with a bare carriage return.
                b'\n' | b'\r' => self.end_line(),
                _ if self.unfinished.len() < LINE_BYTES => self.unfinished.push(byte),
                _ => {
                    self.end_line();
                    self.unfinished.push(byte);
                }
            }
        }
    }

    pub fn end_line(&mut self) {
        self.say(&String::from_utf8_lossy(&self.unfinished));
        self.unfinished.clear();
    }

    /// The end of the output, unless it may hold a secret.
    pub fn tail(&self) -> Option<String> {
        self.cover.is_none().then(|| String::from_utf8_lossy(&self.tail).into_owned())
    }
}
