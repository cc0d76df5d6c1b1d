//! An infrastructure-as-code engine for Terraform and OpenTofu projects.
//!
//! This crate is the command line: it reads flags, wires the other crates together, and owns the terminal.

mod args;
mod backend;
mod commands;
mod context;
mod dialect;
mod encryption;
mod environment;
mod hosted;
mod project_file;
mod providers;
mod saved_plan;
mod setup;
mod signals;
mod ui;

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use terrane_diag::{Diagnostic, Diagnostics, Sources};
use terrane_os::allocator;
use terrane_syntax::Dialect;

use args::{Args, Command, Flag, Request, shell};
use context::Context;
use ui::view::{self, View};
use ui::{logging, terminal};

#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

/// Parsing and evaluating recurse as deeply as the input nests, up to stated limits.
const STACK_SIZE: usize = 256 << 20;

const VERSION: &str = env!("CARGO_PKG_VERSION");

const SUCCESS: u8 = 0;
const FAILURE: u8 = 1;

fn main() {
    allocator::allow_huge_pages();
    let worker = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(|| exit(run()));
    match worker {
        // The worker ends the process itself, unless it panics.
        Ok(worker) => drop(worker.join()),
        Err(error) => terminal::print_error(&format!("Error: cannot start a thread: {error}\n")),
    }
    exit(FAILURE)
}

/// Ends the process without waiting for background threads or freeing memory.
fn exit(status: u8) {
    log::debug!("exit status {status}");
    let lost = terminal::finish().err();
    if let Some(error) = &lost {
        terminal::print_error(&format!("Error: cannot write to standard output: {error}\n"));
    }
    terrane_os::process::exit(if lost.is_some() { FAILURE } else { status })
}

fn run() -> u8 {
    if shell::complete().is_some() {
        return SUCCESS;
    }
    logging::start();
    let sources = Sources::default();
    let mut words = std::env::args_os();
    let program = PathBuf::from(words.next().unwrap_or_default());
    let request = words
        .map(|word| word.into_string())
        .collect::<Result<_, _>>()
        .map_err(|_| Diagnostic::error("Invalid argument", "Arguments must be UTF-8 text."))
        .and_then(|words| environment::check_encoding().map(|()| words))
        .and_then(|words| args::parse(words, environment::text));
    let refuse = |error: Diagnostic| {
        let color = !std::env::args_os().any(|word| word == "-no-color");
        View::plain(color, &sources).report(&mut error.into());
        FAILURE
    };
    match request {
        Ok(Request::SetUpShell { install }) => {
            shell::set_up(&program, install).map_or_else(refuse, |()| SUCCESS)
        }
        Ok(Request::Run(args)) => run_command(&args, program, &sources).unwrap_or_else(|error| {
            View::new(&args, Dialect::Terraform, &sources).report(&mut error.into());
            FAILURE
        }),
        Ok(Request::Help(text)) => {
            terminal::print(text);
            SUCCESS
        }
        Ok(Request::Incomplete(text, status)) => {
            terminal::print_error(&text);
            status
        }
        Err(error) => refuse(error),
    }
}

fn run_command(args: &Args, program: PathBuf, sources: &Sources) -> Result<u8, Diagnostic> {
    log::info!("terrane {VERSION}: {}{}", args.name, args.flag_names());
    if args.name.starts_with("env ") {
        terminal::warn("\"env\" is the old name of \"workspace\".");
    }
    for name in environment::unhonoured() {
        terminal::warn(&format!(
            "{name} has no effect. TF_LOG=trace logs each step with its time."
        ));
    }
    view::check_flags(args)?;
    let start_dir = enter_folder(args)?;
    args::mistyped::check(args)?;
    // Many commands read these files only if something needs a variable.
    for path in args.texts(Flag::VarFile) {
        std::fs::metadata(path)
            .map_err(|error| io_error("read the variables file", path, error))?;
    }
    let mut diags = Diagnostics::default();
    if args.command == Command::Fmt {
        let status = commands::fmt::run(args, sources, &mut diags);
        View::new(args, Dialect::Terraform, sources).report(&mut diags);
        return Ok(status);
    }
    // The engine runs on this thread; the one worker serves plugins and signals.
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    let runtime = ManuallyDrop::new(
        runtime.map_err(|error| Diagnostic::error("Cannot start", format!("{error}.")))?,
    );
    let mut context = Context::new(args, &program, start_dir, sources)?;
    let status = runtime.block_on(commands::run(&mut context, &mut diags));
    context.view.timings();
    let late_faults = context.late_faults.take();
    let status = late_faults.check().and(status);
    diags.extend(late_faults);
    context.view.report(&mut diags);
    Ok(status.unwrap_or(FAILURE))
}

/// Follows `-chdir`, and returns the folder that we were started in.
fn enter_folder(args: &Args) -> Result<PathBuf, Diagnostic> {
    let start_dir = std::env::current_dir().map_err(|error| {
        Diagnostic::error("Cannot find the working folder", format!("{error}."))
    })?;
    if let Some(folder) = &args.chdir {
        std::env::set_current_dir(folder).map_err(|error| io_error("enter", folder, error))?;
    }
    Ok(start_dir)
}

fn io_error(verb: &str, path: impl AsRef<std::path::Path>, error: std::io::Error) -> Diagnostic {
    Diagnostic::error(format!("Cannot {verb} {:?}", path.as_ref()), format!("{error}."))
}
