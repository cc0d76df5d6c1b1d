//! `init` and `get`.

pub mod packages;
mod progress;

use std::path::Path;

use terrane_config::{Config, ModuleLocator, Purpose};
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_install::{
    InitOptions, Installer, LockChange, LockFile, ModuleInstaller, ModuleLock, ModuleOptions,
    Requirements,
};
use terrane_render::json::InitStep;

use self::progress::Progress;
use crate::args::Flag;
use crate::context::{Context, OrReport, ROOT};
use crate::{backend, environment, providers};

pub async fn run(context: &Context<'_>, diags: &mut Diagnostics) -> Result<(), Reported> {
    let (args, view) = (context.args, &context.view);
    let options = options(context).or_report(diags)?;
    let mut project = providers::project(context, diags)?;
    providers::natives(context, &mut project, diags)?;
    let progress = Progress::new(context, options.upgrade);
    let installer = Installer::new(&project, &progress);
    if let Some(source) = args.text(Flag::FromModule) {
        copy_module(context, &installer, source, diags).await?;
    }
    let (config, required) = match args.is_on(Flag::Get) {
        true => {
            let InitOptions { upgrade, readonly, .. } = options;
            let options = ModuleOptions { upgrade, readonly, lock: args.is_on(Flag::LockModules) };
            install_modules(context, &installer, options, diags).await?
        }
        false => load(context, &environment::modules(), diags)?,
    };
    let name = context.dialect().name();
    // A folder may hold only tests, whose runs name their own modules.
    if config.is_empty() && required.is_empty() {
        view.step(InitStep::Empty, &format!("{name} initialized in an empty directory!"));
        view.advise("This folder has no configuration yet. Write a .tf file, then run init again.");
        return Ok(());
    }
    let state = backend::initialize(context, &config, diags)?;

    view.step(InitStep::Providers, "Initializing provider plugins...");
    diags.extend(project.cli.override_warning());
    let required = providers::with_state(required, &state);
    // -from-module copies no hidden files, so the lock file is still the one that was read.
    let lock_file = context.lock_file(diags)?;
    let change = installer.install_providers(&required, lock_file, &options, diags).await?;
    report_lock_file(context, LockFile::NAME, "providers", change);
    view.report(diags);
    view.step(InitStep::Success, &format!("\n{name} has been successfully initialized!"));
    Ok(())
}

pub async fn get(context: &Context<'_>, diags: &mut Diagnostics) -> Result<(), Reported> {
    let upgrade = context.args.is_on(Flag::Update);
    let (project, progress) =
        (providers::project(context, diags)?, Progress::new(context, upgrade));
    let options = ModuleOptions { upgrade, ..ModuleOptions::default() };
    install_modules(context, &Installer::new(&project, &progress), options, diags).await.map(drop)
}

fn options(context: &Context) -> Result<InitOptions, Diagnostic> {
    let args = context.args;
    args.exclusive(&[Flag::LockModules], &[Flag::Get])?;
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

async fn copy_module(
    context: &Context<'_>,
    installer: &Installer<'_>,
    source: &str,
    diags: &mut Diagnostics,
) -> Result<(), Reported> {
    if !context.load_root(&mut Diagnostics::default()).is_ok_and(|root| root.files.is_empty()) {
        let detail = "-from-module needs a folder that has no configuration yet. To use what is \
                      here, run init without it.";
        return Err(diags.fail(Diagnostic::error("The working folder is not empty", detail)));
    }
    context.view.step(InitStep::Copying, "Copying configuration...");
    installer.copy_module(source, Path::new(ROOT)).await.or_report(diags)
}

async fn install_modules(
    context: &Context<'_>,
    installer: &Installer<'_>,
    options: ModuleOptions,
    diags: &mut Diagnostics,
) -> Result<(Config, Requirements), Reported> {
    let modules = ModuleInstaller::new(installer, options).or_report(diags)?;
    let loaded = modules.load(|modules, diags| load(context, modules, diags), diags).await?;
    report_lock_file(context, ModuleLock::NAME, "modules", modules.save_lock().or_report(diags)?);
    Ok(loaded)
}

/// The configuration, and the providers that it and its tests need.
fn load(
    context: &Context,
    modules: &dyn ModuleLocator,
    diags: &mut Diagnostics,
) -> Result<(Config, Requirements), Reported> {
    let config = context.load_config_with(modules, Purpose::Install, diags)?;
    let required =
        context.load_suite(&config, modules, Purpose::Install, diags)?.requirements(&config);
    Ok((config, required))
}

fn report_lock_file(context: &Context, name: &str, what: &str, change: LockChange) {
    let (step, news) = match change {
        LockChange::None => return,
        LockChange::Created => {
            (InitStep::LockCreated, format!("now records the selected {what}. Commit it."))
        }
        LockChange::Updated => (InitStep::LockChanged, "has changed. Review and commit it.".into()),
    };
    context.view.step(step, &format!("\n{name} {news}"));
}
