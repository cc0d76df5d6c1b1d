//! Questions on standard output, answered on standard input.

use std::io;

use terrane_os::terminal::HiddenEcho;
use terrane_value::inert;
use tokio_util::sync::CancellationToken;

use crate::ui::terminal;

pub struct Question<'a> {
    pub title: &'a str,
    pub explanation: &'a str,
    /// Whether a terminal must not show what is typed.
    pub secret: bool,
    pub color: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum NoAnswer {
    #[error("the question was interrupted")]
    Interrupted,
    #[error("standard input has ended")]
    Ended,
    #[error("standard input cannot be read: {0}")]
    Unreadable(#[from] io::Error),
}

impl Question<'_> {
    /// One line of input, without the white space at its end.
    pub async fn ask(&self, stop: &CancellationToken) -> Result<String, NoAnswer> {
        let hidden = self.secret.then(HiddenEcho::start).flatten();
        terminal::print(self.text());
        terminal::flush();
        let reader = tokio::task::spawn_blocking(terrane_diag::input::line);
        let line = stop.run_until_cancelled(reader).await;
        drop(hidden);
        terminal::print("\n");
        let line = line.ok_or(NoAnswer::Interrupted)?.map_err(io::Error::from)?;
        Ok(line.ok_or(NoAnswer::Ended)??.trim_end().to_owned())
    }

    fn text(&self) -> String {
        let (bold, plain) = if self.color { ("\x1b[1m", "\x1b[0m") } else { ("", "") };
        let mut text = format!("{bold}{}{plain}\n", inert(self.title));
        if !self.explanation.is_empty() {
            text.extend(self.explanation.lines().map(|line| format!("  {}\n", inert(line))));
            text.push('\n');
        }
        text + &format!("  {bold}Enter a value:{plain} ")
    }
}
