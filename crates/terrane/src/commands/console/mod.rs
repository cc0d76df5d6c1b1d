//! `console`.

mod editor;
mod types;

use std::io::{self, IsTerminal};

use terrane_diag::{Diagnostic, Diagnostics, Reported, Secrecy};
use terrane_engine::{Console, PlanOptions};
use terrane_expr::{EchoTest, Scope};
use terrane_render::human;
use terrane_syntax::{Dialect, Expr, Free, parse_expression, read_source};
use terrane_value::{Marks, Value};

use crate::args::Flag;
use crate::backend;
use crate::context::{Context, OrReport};
use crate::environment;
use crate::providers::{Need, Providers};
use crate::setup::Setup;
use crate::ui::terminal;
use editor::{Editor, Nesting};

const HELP: &str = "\
Type an expression to see its value, or type(EXPRESSION) to see its type. Tab completes names, and \
an open bracket continues on the next line. \"exit\" or Ctrl-D leaves.";

/// A map of nothing but copied secrets is marked as a whole, since its keys may be secret too.
fn with_echoes_marked(value: &Value, is_echo: &EchoTest) -> Value {
    if !value.marks().is_empty() || !is_echo(value) {
        return value.clone();
    }
    let marked = value.map_children(|_, child| with_echoes_marked(child, is_echo));
    let mut children = value.children().iter().zip(marked.children());
    let is_whole = children.all(|(before, after)| before.marks() != after.marks());
    if is_whole && value.as_seq().is_none() { value.with_marks(Marks::SENSITIVE) } else { marked }
}

pub async fn run(context: &Context<'_>, diags: &mut Diagnostics) -> Result<(), Reported> {
    let plans = context.args.is_on(Flag::Plan);
    let providers =
        Providers::start(context, if plans { Need::OnePhase } else { Need::Schemas }, diags)?;
    let config = context.load_config(diags)?;
    let state = backend::read_for(context, &config, diags)?;
    let mut inputs = context.inputs(config.root(), diags).clone();
    crate::hosted::add_stored_variables(context, config.root(), &mut inputs, diags).await?;
    let setup = Setup::new(context, providers, config, &state, diags).await?;
    let engine = setup.engine();
    let console = match plans {
        true => {
            engine
                .planned_console(state, &PlanOptions { inputs, ..PlanOptions::default() }, diags)
                .await?
        }
        false => engine.console(&state, &inputs, diags).await?,
    };
    // What failed is unknown, and the rest can still be explored.
    context.view.report(diags);
    let session = Session { context, console };
    if io::stdin().is_terminal() { session.converse(diags) } else { session.read_piped(diags) }
}

struct Session<'a> {
    context: &'a Context<'a>,
    console: Console<'a>,
}

impl Session<'_> {
    fn converse(&self, diags: &mut Diagnostics) -> Result<(), Reported> {
        let complete = |partial: &str| self.completions(partial);
        let history =
            environment::cache_dir().filter(|folder| std::fs::create_dir_all(folder).is_ok());
        let history = history.map(|folder| folder.join("console-history"));
        let mut editor = Editor::new(&complete, history).map_err(unreadable).or_report(diags)?;
        while let Some(entry) = editor.read().map_err(unreadable).or_report(diags)? {
            if entry.trim() == "exit" {
                break;
            }
            if let Ok(answer) = self.answer(&entry, diags).as_deref()
                && !answer.is_empty()
            {
                terminal::print_line(answer);
            }
            self.context.view.report(diags);
            terminal::flush();
        }
        Ok(())
    }

    /// Terraform shows only the last answer, and OpenTofu each. Both stop at the first error.
    fn read_piped(&self, diags: &mut Diagnostics) -> Result<(), Reported> {
        let shows_each = self.context.dialect() == Dialect::OpenTofu;
        let mut lines = std::iter::from_fn(terrane_diag::input::line);
        let mut last = String::new();
        while let Some(entry) = next_entry(&mut lines).map_err(unreadable).or_report(diags)? {
            if entry.trim() == "exit" {
                return Ok(());
            }
            last = self.answer(&entry, diags)?;
            if shows_each {
                terminal::print_line(&last);
                terminal::flush();
            }
        }
        if !shows_each {
            terminal::print_line(last);
        }
        Ok(())
    }

    fn answer(&self, entry: &str, diags: &mut Diagnostics) -> Result<String, Reported> {
        match entry.trim() {
            "" => return Ok(String::new()),
            "help" => return Ok(human::paragraph(HELP, self.context.view.style).trim_end().into()),
            _ => {}
        }
        let expr = self.parse(entry, diags)?;
        let asks_type = expr.as_call().filter(|call| call.name == "type" && !call.expands_last);
        Ok(match asks_type.as_ref().map(|call| &*call.arguments) {
            Some([subject]) => {
                terrane_value::inert(&types::describe(&self.evaluate(subject, diags)?)).into_owned()
            }
            _ => human::value(&self.evaluate(&expr, diags)?),
        })
    }

    fn parse(&self, text: &str, diags: &mut Diagnostics) -> Result<Expr, Reported> {
        let file = read_source(
            self.context.sources,
            "<console-input>",
            text.into(),
            Secrecy::Quotable,
            diags,
        )?;
        let expr = parse_expression(&file, diags);
        diags.check().map(|()| expr)
    }

    fn evaluate(&self, expr: &Expr, diags: &mut Diagnostics) -> Result<Value, Reported> {
        let value = self.console.evaluate(expr, diags);
        diags.check()?;
        let mut reveals = false;
        expr.visit_free(&mut |free| {
            reveals |= matches!(free, Free::Call { name, .. } if name == "nonsensitive");
        });
        Ok(match self.console.environment().echo_test.as_ref().filter(|_| !reveals) {
            Some(is_echo) => with_echoes_marked(&value, is_echo),
            None => value,
        })
    }

    /// Declared names and functions, or else the attributes of what comes before the last dot.
    fn completions(&self, partial: &str) -> Vec<String> {
        let functions = terrane_expr::function_names().map(|name| format!("{name}("));
        let attributes = partial.rsplit_once('.').and_then(|(subject, _)| self.attributes(subject));
        let mut names = attributes
            .unwrap_or_else(|| self.console.names().into_iter().chain(functions).collect());
        names.retain(|name| name.starts_with(partial));
        names.sort();
        names
    }

    fn attributes(&self, subject: &str) -> Option<Vec<String>> {
        let ignored = &mut Diagnostics::default();
        let value = self.evaluate(&self.parse(subject, ignored).ok()?, ignored).ok()?;
        // The keys of a sensitive map are secret too.
        let fields = value.as_fields().filter(|_| value.marks().is_empty())?;
        let names = fields.keys().iter().filter(|name| terrane_syntax::is_identifier(name));
        Some(names.map(|name| format!("{subject}.{name}")).collect())
    }
}

/// A line, and those after it while a bracket is open.
fn next_entry(lines: &mut impl Iterator<Item = io::Result<String>>) -> io::Result<Option<String>> {
    let mut entry = Vec::new();
    let mut nesting = Nesting::default();
    for line in lines {
        let line = line?;
        nesting.read_line(&line);
        entry.push(line);
        if !nesting.is_open() {
            break;
        }
    }
    Ok((!entry.is_empty()).then(|| entry.join("\n")))
}

fn unreadable(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error("Cannot read the console's input", format!("{error}."))
}
