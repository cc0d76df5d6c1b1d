//! `init` and `get`.

use terrane_config::{Config, Purpose};
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_install::{InitOptions, LockChange, LockFile, ModuleInstaller, Modules};

use crate::args::Flag;
use crate::backend;
use crate::context::{Context, OrReport};
use crate::{environment, providers, terminal};

pub fn run(context: &Context, diags: &mut Diagnostics) -> Result<(), Reported> {
    let (args, view) = (context.args, &context.view);
    let options = options(context).or_report(diags)?;
    terminal::keep_flushing();
    let config = match args.is_on(Flag::Get) {
        true => install_modules(context, options.upgrade, diags)?,
        false => context.load_config_with(
            &Modules::read(&environment::data_dir()),
            Purpose::Install,
            diags,
        )?,
    };
    if config.is_empty() {
        view.say("Terrane initialized in an empty directory!");
        view.advise("This folder has no configuration yet. Write a .tf file, then run init again.");
        return Ok(());
    }
    let state = backend::initialize(context, &config, diags)?;

    view.say("Initializing provider plugins...");
    let project = providers::project(context, diags)?;
    diags.extend(project.cli.override_warning());
    let required = providers::with_state(config.requirements(), &state);
    let lock_file = context.lock_file(diags)?;
    let change = project.install_providers(
        &required,
        lock_file,
        &options,
        &mut |line| view.say(line),
        diags,
    )?;
    let name = LockFile::NAME;
    match change {
        LockChange::None => {}
        LockChange::Created => view.advise(&format!("{name} now records the selected providers. Commit it, so that every run uses the same ones.")),
        LockChange::Updated => view.advise(&format!("{name} has changed. Review and commit it.")),
    }
    view.report(diags);
    view.say(&format!("\n{} has been successfully initialized!", context.dialect().name()));
    Ok(())
}

pub fn get(context: &Context, diags: &mut Diagnostics) -> Result<(), Reported> {
    install_modules(context, context.args.is_on(Flag::Update), diags).map(drop)
}

fn options(context: &Context) -> Result<InitOptions, Diagnostic> {
    let args = context.args;
    let mode = args.text(Flag::Lockfile);
    if let Some(mode) = mode.filter(|&mode| mode != "readonly") {
        let detail = format!("The only mode of -lockfile is \"readonly\", not {mode:?}.");
        return Err(Diagnostic::error("Invalid option value", detail));
    }
    Ok(InitOptions {
        upgrade: args.is_on(Flag::Upgrade),
        readonly: mode.is_some(),
        plugin_dirs: args.texts(Flag::PluginDir).map(Into::into).collect(),
    })
}

fn install_modules(
    context: &Context,
    upgrade: bool,
    diags: &mut Diagnostics,
) -> Result<Config, Reported> {
    let installer = ModuleInstaller::new(&environment::data_dir(), upgrade);
    let config = context.load_config_with(&installer, Purpose::Install, diags)?;
    if !config.root().calls.is_empty() {
        context.view.say("Initializing modules...");
    }
    installer.finish(&config, &mut |line| context.view.say(line), diags)?;
    Ok(config)
}
