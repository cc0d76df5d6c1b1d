//! An installation's events as lines, and its downloads as bars on a terminal.

use std::io::{self, IsTerminal};

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use terrane_install::{Event, News, Observer, Transfer, Trust};
use terrane_render::json::InitStep;
use terrane_syntax::Dialect;
use terrane_value::inert;

use crate::args::Command;
use crate::context::Context;
use crate::environment;
use crate::ui::terminal;

const BAR: &str = "  {msg:36!} {bar:20} {bytes:>10} {bytes_per_sec}";

pub struct Progress<'a> {
    context: &'a Context<'a>,
    is_upgrade: bool,
    bars: Option<MultiProgress>,
}

impl<'a> Progress<'a> {
    pub fn new(context: &'a Context<'a>, is_upgrade: bool) -> Self {
        terminal::keep_flushing();
        let is_watched =
            io::stderr().is_terminal() && !context.view.is_json() && !environment::in_automation();
        Self { context, is_upgrade, bars: is_watched.then(MultiProgress::new) }
    }

    fn show(&self, event: Event) {
        let (view, dialect) = (&self.context.view, self.context.dialect());
        // Terraform words some lines differently in its JSON.
        let is_log = view.is_json() && dialect == Dialect::Terraform;
        let line = match event {
            Event::ModulesBegin if self.context.args.command != Command::Init => return,
            Event::ModulesBegin if self.is_upgrade => {
                return view.step(InitStep::UpgradingModules, "Upgrading modules...");
            }
            Event::ModulesBegin => return view.step(InitStep::Modules, "Initializing modules..."),
            Event::ModuleDownloading { key, source, version } => {
                let version = version.map(|version| format!(" {version}")).unwrap_or_default();
                format!("Downloading {source}{version} for {key}...")
            }
            Event::ModuleInstalled { key, dir } => format!("- {key} in {dir}"),
            Event::Native(addr) => {
                format!("- {} is native: terrane runs its own provider", addr.short())
            }
            Event::BuiltIn(addr) => {
                format!(
                    "{}{addr} is built in to {}",
                    if is_log { "" } else { "- " },
                    dialect.name()
                )
            }
            Event::Provider(addr, news) if is_log => logged(&addr.short(), news),
            Event::Provider(addr, news) => format!("- {}", spoken(&addr.short(), news, dialect)),
        };
        view.say(&line);
    }
}

impl Observer for Progress<'_> {
    fn observe(&self, event: Event<'_>) {
        match &self.bars {
            Some(bars) => bars.suspend(|| {
                self.show(event);
                terminal::flush();
            }),
            None => self.show(event),
        }
    }

    fn transfer(&self, label: &str) -> Transfer {
        let Some(bars) = &self.bars else { return Box::new(|_, _| {}) };
        let style = ProgressStyle::with_template(BAR).expect("the template is valid");
        let bar =
            ProgressBar::no_length().with_style(style).with_message(inert(label).into_owned());
        let bar = bars.add(bar.with_finish(ProgressFinish::AndClear));
        Box::new(move |received, total| {
            if total != bar.length() {
                total.into_iter().for_each(|total| bar.set_length(total));
            }
            bar.set_position(received);
        })
    }
}

fn spoken(name: &str, news: News, dialect: Dialect) -> String {
    match news {
        News::Reusing => {
            format!("Reusing previous version of {name} from the dependency lock file")
        }
        News::Finding(allowed) if allowed.is_empty() => {
            format!("Finding latest version of {name}...")
        }
        News::Finding(allowed) => format!("Finding {name} versions matching \"{allowed}\"..."),
        News::AlreadyInstalled(version) => format!("Using previously-installed {name} v{version}"),
        News::Cached(version) => format!("Using {name} v{version} from the shared cache directory"),
        News::Installing(version) => format!("Installing {name} v{version}..."),
        News::Installed(version, trust) => {
            format!("Installed {name} v{version} ({})", vouching(trust, dialect))
        }
        News::Retrieved(version, platform, trust) => {
            format!("Retrieved {name} {version} for {platform} ({})", vouching(trust, dialect))
        }
    }
}

fn logged(name: &str, news: News) -> String {
    match news {
        News::Reusing => format!("{name}: Reusing previous version from the dependency lock file"),
        News::Finding(allowed) if allowed.is_empty() => {
            format!("{name}: Finding latest version...")
        }
        News::Finding(allowed) => {
            format!(
                "Finding matching versions for provider: {name}, version_constraint: \"{allowed}\""
            )
        }
        News::AlreadyInstalled(version) => {
            format!("{name} v{version}: Using previously-installed provider version")
        }
        News::Cached(version) => {
            format!("{name} v{version}: Using from the shared cache directory")
        }
        News::Installing(version) => format!("Installing provider version: {name} v{version}..."),
        News::Installed(..) | News::Retrieved(..) => {
            spoken(&format!("provider version: {name}"), news, Dialect::Terraform)
        }
    }
}

fn vouching(trust: &Trust, dialect: Dialect) -> String {
    match (trust, dialect) {
        (Trust::SignedByHashiCorp, _) => "signed by HashiCorp".into(),
        (Trust::Signed { key_id }, Dialect::Terraform) => format!("self-signed, key ID {key_id}"),
        (Trust::Signed { key_id }, Dialect::OpenTofu) => format!("signed, key ID {key_id}"),
        (Trust::SigningSkipped, _) => "checksum only: the registry has no key for it".into(),
        (Trust::Checksum, _) => "verified checksum".into(),
        (Trust::Nothing, _) => "unauthenticated".into(),
    }
}
