//! `providers lock` and `providers mirror`.

use std::path::Path;

use terrane_addr::ProviderAddr;
use terrane_diag::{Diagnostic, Diagnostics, Reported, did_you_mean};
use terrane_install::{
    Installer, LockChange, LockFile, LockOptions, LockSource, Modules, Platform, Project,
    Requirements, platform,
};

use super::progress::Progress;
use crate::args::Flag;
use crate::context::{Context, OrReport};
use crate::providers;

pub async fn lock(context: &Context<'_>, diags: &mut Diagnostics) -> Result<(), Reported> {
    let args = context.args;
    args.exclusive(&[Flag::FsMirror], &[Flag::NetMirror]).or_report(diags)?;
    let source = match (args.path(Flag::FsMirror), args.text(Flag::NetMirror)) {
        (Some(folder), _) => LockSource::Folder(folder),
        (_, Some(url)) => LockSource::Mirror(url.into()),
        _ => LockSource::Registry,
    };
    let platforms = platforms(context).or_report(diags)?;
    let options =
        LockOptions { platforms, source, use_plugin_cache: args.is_on(Flag::EnablePluginCache) };
    let project = providers::project(context, diags)?;
    let required = only_named(context, requirements(context, &project, diags)?).or_report(diags)?;

    let progress = Progress::new(context, false);
    let (installer, lock_file) = (Installer::new(&project, &progress), context.lock_file(diags)?);
    let news = match installer.lock_providers(&required, lock_file, &options, diags).await? {
        LockChange::None => "validated the lock file and found no need for changes",
        LockChange::Created | LockChange::Updated => "updated the lock file",
    };
    context.view.say(&format!("\nSuccess! {} has {news}.", context.dialect().name()));
    Ok(())
}

pub async fn mirror(context: &Context<'_>, diags: &mut Diagnostics) -> Result<(), Reported> {
    let platforms = platforms(context).or_report(diags)?;
    let project = providers::project(context, diags)?;
    let required = requirements(context, &project, diags)?;
    let unlocked = LockFile::default();
    let is_locked = context.args.is_on(Flag::UseLockFile);
    let lock_file = if is_locked { context.lock_file(diags)? } else { &unlocked };

    let progress = Progress::new(context, false);
    let target = (Path::new(&context.args.operands[0]), &platforms[..]);
    Installer::new(&project, &progress).mirror_providers(&required, lock_file, target, diags).await
}

fn requirements(
    context: &Context,
    project: &Project,
    diags: &mut Diagnostics,
) -> Result<Requirements, Reported> {
    Ok(super::load(context, &Modules::read(&project.data_dir), diags)?.1)
}

fn platforms(context: &Context) -> Result<Vec<Platform>, Diagnostic> {
    let named: Result<Vec<_>, _> = context.args.texts(Flag::Platform).map(str::parse).collect();
    let named = named.map_err(|why: String| Diagnostic::error("Invalid target platform", why))?;
    Ok(if named.is_empty() { vec![platform()] } else { named })
}

/// The providers that the operands name, or all if there are none.
fn only_named(context: &Context, required: Requirements) -> Result<Requirements, Diagnostic> {
    let invalid = |detail| Diagnostic::error("Invalid provider argument", detail);
    let named = context.args.operands.iter().map(|name| {
        let addr = ProviderAddr::parse_source(name, context.dialect());
        let addr = addr.map_err(|error| invalid(error.to_string()))?;
        let allowed = required.get(&addr).cloned().ok_or_else(|| {
            let hint = did_you_mean(name, required.keys().map(ProviderAddr::short));
            invalid(format!("This configuration does not use {addr}.{hint}"))
        })?;
        Ok((addr, allowed))
    });
    if context.args.operands.is_empty() { Ok(required) } else { named.collect() }
}
