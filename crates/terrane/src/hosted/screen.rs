//! Shows a run on the server, and asks its questions.

use std::cell::RefCell;
use std::io::{self, IsTerminal};

use async_trait::async_trait;
use terrane_plan::PlanMode;
use terrane_remote::hosted::run::{Console, Phase, Question, Run};
use terrane_render::hosted::{self, Line};

use crate::commands::apply::approval_question;
use crate::context::Context;
use crate::ui::{prompt, terminal};

pub(super) struct Screen<'a> {
    context: &'a Context<'a>,
    workspace: &'a str,
    mode: PlanMode,
    /// Held back, in case the whole plan cannot be shown.
    outline: RefCell<String>,
}

impl<'a> Screen<'a> {
    pub fn new(context: &'a Context<'a>, workspace: &'a str, mode: PlanMode) -> Self {
        Self { context, workspace, mode, outline: RefCell::default() }
    }
}

#[async_trait(?Send)]
impl Console for Screen<'_> {
    fn say(&self, text: &str) {
        let view = &self.context.view;
        match view.is_json() {
            true if text.trim().is_empty() => {}
            true => view.say(text),
            false => terminal::print(hosted::text(text, view.style)),
        }
    }

    fn log(&self, phase: Phase, line: &str) {
        let view = &self.context.view;
        if view.is_json() {
            return if hosted::is_event(line) {
                terminal::print_json(line)
            } else {
                self.say(line)
            };
        }
        match hosted::log_line(line, phase == Phase::Apply, view.style) {
            Line::Show(text) => terminal::print(text),
            Line::Outline(text) => self.outline.borrow_mut().push_str(&text),
        }
    }

    fn lacks_plan(&self) -> bool {
        !self.outline.borrow().is_empty()
    }

    fn plan(&self, json: Option<&[u8]>) {
        let whole = json.and_then(|json| hosted::plan(json, self.mode, self.context.view.style));
        terminal::print(whole.unwrap_or(self.outline.take()));
    }

    async fn admits(&self, run: &Run<'_>) -> bool {
        super::guard::passes(self.context, run).await
    }

    async fn ask(&self, question: Question) -> Option<bool> {
        let context = self.context;
        // As with a local apply, an answer that is piped in counts even when input is off.
        if !context.allows_input() && (context.view.is_json() || io::stdin().is_terminal()) {
            return None;
        }
        let own = |title: &str, word: &str, verb: &str| {
            (title.to_owned(), format!("Only '{word}' will be accepted to {verb}."))
        };
        let word = if question == Question::Override { "override" } else { "yes" };
        let (title, explanation) = match question {
            Question::Apply => approval_question(context, self.workspace, self.mode),
            Question::Override => {
                own("Do you want to override the soft failed policy check?", word, word)
            }
            Question::Cancel => own("Do you want to cancel the remote operation?", word, "cancel"),
        };
        terminal::print("\n");
        let color = context.view.style.color;
        let question =
            prompt::Question { title: &title, explanation: &explanation, secret: false, color };
        question.ask(&context.interrupts.abort).await.ok().map(|answer| answer == word)
    }
}
