//! Standard output and standard error.
//!
//! Text for standard output is gathered in memory and written in batches. A reader that is slow or
//! gone therefore never holds up or aborts an operation.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use terrane_os::terminal::{columns, is_in_background, rows};
use terrane_value::inert;

/// Quicker than a person notices, and slow enough to batch a fast apply's lines.
const FLUSH_INTERVAL: Duration = Duration::from_millis(25);
/// The width that the peers wrap to when there is no terminal.
const DEFAULT_WIDTH: usize = 78;
const DEFAULT_HEIGHT: usize = 24;

static PENDING: Mutex<Vec<u8>> = Mutex::new(Vec::new());
/// Held while writing, which keeps batches in order. Remembers why output was lost.
static WRITER: Mutex<Option<io::Error>> = Mutex::new(None);
static FOOTER: Mutex<Footer> = Mutex::new(Footer { source: None, drawn: String::new() });

/// Gives the footer's lines for a terminal of some width and height.
pub type FooterSource = Box<dyn Fn(usize, usize) -> String + Send>;

/// Lines that stay below all other output. The cursor rests at their start, so whatever comes next,
/// a resize or a shell's prompt after a kill, finds it where it would be without them.
struct Footer {
    source: Option<FooterSource>,
    drawn: String,
}

impl Footer {
    fn surround(&mut self, batch: &mut Vec<u8>, is_wanted: bool) {
        const ERASE_BELOW: &str = "\r\x1b[J";
        let is_mid_line = batch.last().is_some_and(|&byte| byte != b'\n');
        let text = match &self.source {
            // A job in the background would draw over the shell's prompt.
            Some(source) if is_wanted && !is_mid_line && !is_in_background() => {
                source(width(), height())
            }
            _ => String::new(),
        };
        if batch.is_empty() && text == self.drawn {
            return;
        }
        if !self.drawn.is_empty() {
            batch.splice(..0, ERASE_BELOW.bytes());
        }
        if !text.is_empty() {
            // With wrapping off, the lines are as many as they seem, whatever their characters' widths.
            let rows = text.lines().count();
            batch.extend(format!("\x1b[?7l{text}\x1b[?7h\x1b[{rows}A").bytes());
        }
        self.drawn = text;
    }
}

/// The footer is drawn by whoever flushes, so it moves on even while the engine is busy.
pub fn set_footer(source: Option<FooterSource>) {
    FOOTER.lock().source = source;
}

pub fn print(text: impl AsRef<[u8]>) {
    PENDING.lock().extend_from_slice(text.as_ref());
}

/// Like [`print`], without copying a text that may be very long.
pub fn print_document(text: impl Into<Vec<u8>>) {
    flush();
    let (mut pending, text) = (PENDING.lock(), text.into());
    if pending.is_empty() { *pending = text } else { pending.extend(text) }
}

/// For a document that a pipe must get byte for byte. A terminal gets its controls spelt out.
pub fn print_verbatim(bytes: impl AsRef<[u8]>) {
    match io::stdout().is_terminal() {
        true => print(inert(&String::from_utf8_lossy(bytes.as_ref())).as_bytes()),
        false => print(bytes),
    }
}

/// For JSON that `terrane-render` has not written.
pub fn print_json(json: impl Into<String>) {
    print_line(terrane_value::json::safe_for_terminals(json.into()));
}

pub fn print_line(text: impl AsRef<[u8]>) {
    let mut pending = PENDING.lock();
    pending.extend_from_slice(text.as_ref());
    pending.push(b'\n');
}

/// Writes to standard error, after what is pending for standard output.
pub fn print_error(text: &str) {
    let _writer = write_pending(false);
    // There is nowhere left to report a failure.
    let _ = io::stderr().write_all(text.as_bytes());
}

/// For what concerns the invocation and not the project, and so stays out of JSON streams.
pub fn warn(text: &str) {
    print_error(&format!("Warning: {}\n", inert(text)));
}

pub fn flush() {
    drop(write_pending(true));
}

fn write_pending(with_footer: bool) -> MutexGuard<'static, Option<io::Error>> {
    let mut failure = WRITER.lock();
    let mut batch = std::mem::take(&mut *PENDING.lock());
    FOOTER.lock().surround(&mut batch, with_footer);
    if failure.is_none() {
        let mut stdout = io::stdout().lock();
        *failure = stdout.write_all(&batch).and_then(|()| stdout.flush()).err();
    }
    failure
}

/// Shows pending text promptly from now on, for commands that report progress.
pub fn keep_flushing() {
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(FLUSH_INTERVAL);
            flush();
        }
    });
}

/// Writes what is pending. Fails if output was lost, unless its reader chose to leave, as `head` does.
pub fn finish() -> io::Result<()> {
    set_footer(None);
    flush();
    WRITER
        .lock()
        .take()
        .filter(|error| error.kind() != io::ErrorKind::BrokenPipe)
        .map_or(Ok(()), Err)
}

pub fn takes_color(stream: impl IsTerminal) -> bool {
    stream.is_terminal() && crate::environment::text("NO_COLOR").is_none()
}

pub fn width() -> usize {
    columns().unwrap_or(DEFAULT_WIDTH)
}

fn height() -> usize {
    rows().unwrap_or(DEFAULT_HEIGHT)
}

/// The lines of the terminal, if standard output is one that a person is looking at.
pub fn watched_height() -> Option<usize> {
    (io::stdout().is_terminal() && !crate::environment::is_unattended()).then(height)
}
