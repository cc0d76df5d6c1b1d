//! `init` and `get`.

pub mod packages;
mod progress;

use std::path::Path;

use terrane_config::{Config, ModuleLocator, Purpose};
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_install::{
    InitOptions, Installer, LockChange, LockFile, ModuleInstaller, ModuleLock, ModuleOptions,
    Project, Requirements,
};
use terrane_render::json::InitStep;

use self::progress::Progress;
use crate::args::Flag;
use crate::context::{Context, OrReport, ROOT};
use crate::{backend, environment, providers};

/// What the configuration asks for, once its modules are in place.
struct Needs {
    project: Project,
    config: Config,
    providers: Requirements,
}

pub async fn run(context: &mut Context<'_>, diags: &mut Diagnostics) -> Result<(), Reported> {
    let options = options(context).or_report(diags)?;
    if let Some(source) = context.args.text(Flag::FromModule) {
        copy_module(context, source, diags).await?;
        context.heed_new_files();
    }
    let mut needs = needs(context, &options, diags).await?;
    // A folder may hold only tests, whose runs name their own modules.
    if needs.config.is_empty() && needs.providers.is_empty() {
        let (view, name) = (&context.view, context.dialect().name());
        view.step(InitStep::Empty, &format!("{name} initialized in an empty directory!"));
        view.advise("This folder has no configuration yet. Write a .tf file, then run init again.");
        return Ok(());
    }
    let mut state = backend::initialize(context, &needs.config, diags)?;
    // The lock file that is written below keeps this dialect for later commands.
    if context.heed_state(&state) {
        let mut found = Diagnostics::default();
        let again = self::needs(context, &options, &mut found).await;
        diags.extend(found.into_iter().filter(Diagnostic::is_error));
        needs = again?;
        if context.args.is_on(Flag::Backend) {
            backend::record_again(context, needs.config.root(), diags)?;
        }
    }
    let (Needs { project, config, providers }, view) = (needs, &context.view);
    backend::hand_over(context, Some(&config), &mut state).or_report(diags)?;

    view.step(InitStep::Providers, "Initializing provider plugins...");
    diags.extend(project.cli.override_warning());
    let required = providers::with_state(providers, &state);
    let progress = Progress::new(context, options.upgrade);
    // -from-module copies no hidden files, so the lock file is still the one that was read.
    let (installer, lock_file) = (Installer::new(&project, &progress), context.lock_file(diags)?);
    let change = installer.install_providers(&required, lock_file, &options, diags).await?;
    report_lock_file(context, LockFile::NAME, "providers", change);
    view.report(diags);
    let name = context.dialect().name();
    view.step(InitStep::Success, &format!("\n{name} has been successfully initialized!"));
    Ok(())
}

async fn needs(
    context: &Context<'_>,
    &InitOptions { upgrade, readonly, .. }: &InitOptions,
    diags: &mut Diagnostics,
) -> Result<Needs, Reported> {
    let mut project = providers::project(context, diags)?;
    providers::natives(context, &mut project, diags)?;
    let (config, providers) = if context.args.is_on(Flag::Get) {
        let lock = context.args.is_on(Flag::LockModules);
        install_modules(context, &project, ModuleOptions { upgrade, readonly, lock }, diags).await?
    } else {
        load(context, &environment::modules(), diags)?
    };
    Ok(Needs { project, config, providers })
}

pub async fn get(context: &Context<'_>, diags: &mut Diagnostics) -> Result<(), Reported> {
    let options = ModuleOptions { upgrade: context.args.is_on(Flag::Update), ..Default::default() };
    install_modules(context, &providers::project(context, diags)?, options, diags).await.map(drop)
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
    source: &str,
    diags: &mut Diagnostics,
) -> Result<(), Reported> {
    if !context.load_root(&mut Diagnostics::default()).is_ok_and(|root| root.files.is_empty()) {
        let detail = "-from-module needs a folder that has no configuration yet. To use what is \
                      here, run init without it.";
        return Err(diags.fail(Diagnostic::error("The working folder is not empty", detail)));
    }
    context.view.step(InitStep::Copying, "Copying configuration...");
    let (project, progress) = (providers::project(context, diags)?, Progress::new(context, false));
    Installer::new(&project, &progress).copy_module(source, Path::new(ROOT)).await.or_report(diags)
}

async fn install_modules(
    context: &Context<'_>,
    project: &Project,
    options: ModuleOptions,
    diags: &mut Diagnostics,
) -> Result<(Config, Requirements), Reported> {
    let progress = Progress::new(context, options.upgrade);
    let installer = Installer::new(project, &progress);
    let modules = ModuleInstaller::new(&installer, options).or_report(diags)?;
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
