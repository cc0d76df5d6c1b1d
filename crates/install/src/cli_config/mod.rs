//! The user's CLI configuration, which says where packages come from and which tokens hosts get.

mod hosts;
mod oci;
mod places;
mod reattach;
mod syntax;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use terrane_addr::ProviderAddr;
use terrane_diag::{Diagnostic, Diagnostics, Reported, Secrecy, Sources, did_you_mean};
use terrane_hosts::{Hosts, Settings, tokens_in_environment};
use terrane_syntax::{Dialect, read_source};

use self::places::Places;
pub use self::reattach::Running;
use self::syntax::Item;
use crate::files;
use crate::oci::Credentials;
use crate::providers::{Method, Pattern, Place, Strictness, Template};

/// Looks up an environment variable. An empty one counts as unset.
pub type Env<'a> = &'a dyn Fn(&str) -> Option<String>;

const METHODS: [&str; 5] =
    ["dev_overrides", "direct", "filesystem_mirror", "network_mirror", "oci_mirror"];

#[derive(Clone, Debug, Default)]
pub struct CliConfig {
    /// Folders whose programs are run as they are, whatever the lock file says.
    pub dev_overrides: BTreeMap<ProviderAddr, PathBuf>,
    pub hosts: Hosts,
    /// Providers that are running already, and are neither installed nor started.
    pub reattached: BTreeMap<ProviderAddr, Running>,
    /// Providers that the program has within it. The caller fills this in.
    pub native: BTreeSet<ProviderAddr>,
    pub(crate) methods: Vec<Method>,
    /// Whether there is no `provider_installation` block.
    pub(crate) methods_are_implied: bool,
    pub(crate) download_retries: Option<u32>,
    pub(crate) strictness: Strictness,
    pub(crate) oci: Credentials,
    pub(crate) netrc: Option<PathBuf>,
    pub(crate) plugin_cache_dir: Option<PathBuf>,
    /// Whether a cached package may be used although the lock file has no hash for its provider.
    pub(crate) trust_plugin_cache: bool,
}

impl CliConfig {
    /// Reads `TF_CLI_CONFIG_FILE`, or else the usual files. `start_dir` is the working folder from
    /// before `-chdir`, which that variable is relative to.
    pub fn load(
        dialect: Dialect,
        env: &dyn Fn(&str) -> Option<String>,
        start_dir: &Path,
        sources: &Sources,
        diags: &mut Diagnostics,
    ) -> Result<Self, Reported> {
        let places = Places { env, dialect };
        let named = env("TF_CLI_CONFIG_FILE").or_else(|| env("TERRAFORM_CONFIG"));
        let paths = named.map_or_else(|| places.config_files(), |path| vec![start_dir.join(path)]);
        let count = |name| env(name)?.parse().ok();
        let is_true = |name| env(name).is_some_and(|text| text == "true");
        let reattached = env("TF_REATTACH_PROVIDERS").map(|text| reattach::parse(&text, dialect));
        let config = Self {
            reattached: reattached.transpose().map_err(|it| diags.fail(it))?.unwrap_or_default(),
            download_retries: count("TF_PROVIDER_DOWNLOAD_RETRY"),
            strictness: Strictness {
                needs_signature: is_true("OPENTOFU_ENFORCE_GPG_VALIDATION"),
                needs_live_key: is_true("OPENTOFU_ENFORCE_GPG_EXPIRATION"),
            },
            oci: Credentials { explicit: Vec::new(), docker_files: places.docker_files() },
            netrc: env("NETRC").map(PathBuf::from).or_else(|| places.under("HOME", ".netrc")),
            plugin_cache_dir: env("TF_PLUGIN_CACHE_DIR").map(PathBuf::from),
            trust_plugin_cache: env("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE")
                .is_some_and(|text| text != "0"),
            ..Self::default()
        };
        let errors = diags.error_count();
        let hosts = Settings {
            environment_tokens: tokens_in_environment(std::env::vars_os()),
            credentials_file: places.credentials_file(),
            retries: count("TF_REGISTRY_DISCOVERY_RETRY"),
            timeout: hosts::timeout(count("TF_REGISTRY_CLIENT_TIMEOUT")),
            ..Settings::default()
        };
        let file = PathBuf::new();
        let mut reader =
            Reader { config, hosts, places: &places, file, has_installation: false, diags };
        for path in paths {
            reader.file(&path, sources)?;
        }
        if !reader.has_installation {
            let folders = places.implied_mirrors(start_dir).into_iter().map(Place::Folder);
            reader.config.methods = folders.chain([Place::Registry]).map(Method::for_all).collect();
            reader.config.methods_are_implied = true;
        }
        reader.config.hosts = Hosts::new(reader.hosts);
        if reader.diags.error_count() > errors { Err(Reported) } else { Ok(reader.config) }
    }

    /// Whether a provider comes from elsewhere than a package.
    pub fn replaces(&self, addr: &ProviderAddr) -> bool {
        self.dev_overrides.contains_key(addr) || self.needs_no_program(addr)
    }

    pub(crate) fn needs_no_program(&self, addr: &ProviderAddr) -> bool {
        self.reattached.contains_key(addr) || self.native.contains(addr)
    }

    /// For `init`, `validate`, `plan` and `apply` to show.
    pub fn override_warning(&self) -> Option<Diagnostic> {
        let line = |(addr, folder): (&ProviderAddr, &PathBuf)| {
            format!("\n  - {} in {}", addr.short(), folder.display())
        };
        let list: String = self.dev_overrides.iter().map(line).collect();
        let detail = format!(
            "The CLI configuration replaces these providers with local builds:{list}\n\nThey are not \
             installed or checked, and may write a state that no release can read."
        );
        (!list.is_empty())
            .then(|| Diagnostic::warning("Provider development overrides are in effect", detail))
    }
}

struct Reader<'a> {
    config: CliConfig,
    hosts: Settings,
    places: &'a Places<'a>,
    /// The one being read.
    file: PathBuf,
    has_installation: bool,
    diags: &'a mut Diagnostics,
}

impl Reader<'_> {
    fn file(&mut self, path: &Path, sources: &Sources) -> Result<(), Reported> {
        let Some(bytes) = files::read_if_exists(path).map_err(|error| self.diags.fail(error))?
        else {
            let detail = format!("{} does not exist, so the defaults apply.", path.display());
            self.diags.push(Diagnostic::warning("CLI configuration not found", detail));
            return Ok(());
        };
        self.file = path.to_owned();
        // These files hold tokens.
        let file =
            read_source(sources, &path.to_string_lossy(), bytes, Secrecy::Secret, self.diags)?;
        for item in syntax::parse(&file).map_err(|error| self.diags.fail(error))? {
            if let Err(error) = self.setting(&item) {
                self.diags.push(error);
            }
        }
        Ok(())
    }

    /// As in the peers, an unknown setting is passed over: the file serves many releases of both.
    fn setting(&mut self, item: &Item) -> Result<(), Diagnostic> {
        match item.key.as_str() {
            "credentials" => self.each_member(item, Self::credentials)?,
            "credentials_helper" => self.each_member(item, Self::credentials_helper)?,
            "host" => self.each_member(item, Self::host)?,
            "oci_credentials" => self.each_member(item, Self::oci_credentials)?,
            "oci_default_credentials" => self.oci_default_credentials(item)?,
            "registry_protocols" => self.registry_protocols(item)?,
            "plugin_cache_dir" => {
                let folder = expand(item.text()?, self.places.env);
                if !folder.is_empty() {
                    self.config.plugin_cache_dir.get_or_insert(folder.into());
                }
            }
            "plugin_cache_may_break_dependency_lock_file" => {
                self.config.trust_plugin_cache |= item.flag()?
            }
            "provider_installation" if std::mem::replace(&mut self.has_installation, true) => {
                return Err(item.invalid("There may be only one provider_installation block."));
            }
            "provider_installation" => self.each_member(item, Self::method)?,
            _ => {}
        }
        Ok(())
    }

    fn each_member(
        &mut self,
        item: &Item,
        read: fn(&mut Self, &Item) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        for block in item.members()?.into_iter().flat_map(Item::blocks) {
            if let Err(error) = read(self, &block) {
                self.diags.push(error);
            }
        }
        Ok(())
    }

    fn method(&mut self, block: &Item) -> Result<(), Diagnostic> {
        if block.key == "dev_overrides" {
            return self.each_member(block, Self::dev_override);
        }
        let dialect = self.places.dialect;
        let patterns = |key| block.find(key)?.map_or(Ok(Vec::new()), |it| patterns(it, dialect));
        let (include, exclude) = (patterns("include")?, patterns("exclude")?);
        let required = |key| {
            let missing = || block.invalid(format!("This {} block needs a {key}.", block.key));
            block.find(key)?.ok_or_else(missing)?.text()
        };
        let place = match block.key.as_str() {
            "direct" => Place::Registry,
            "filesystem_mirror" => Place::Folder(required("path")?.into()),
            "network_mirror" => {
                let is_trusted = block.find("trust_all_hashes")?.map_or(Ok(false), Item::flag)?;
                Place::mirror(required("url")?, is_trusted).map_err(|why| block.invalid(why))?
            }
            "oci_mirror" => Template::parse(required("repository_template")?, &include)
                .map(Place::Oci)
                .map_err(|why| block.invalid(why))?,
            other => {
                let (known, hint) = (METHODS.join(", "), did_you_mean(other, METHODS));
                return Err(
                    block.invalid(format!("The methods of installation are {known}.{hint}"))
                );
            }
        };
        let retries = block.find("download_retry_count")?.map(Item::count).transpose()?;
        self.config.methods.push(Method { place, include, exclude, retries });
        Ok(())
    }

    fn dev_override(&mut self, item: &Item) -> Result<(), Diagnostic> {
        let addr = ProviderAddr::parse_source(&item.key, self.places.dialect)
            .map_err(|error| item.invalid(error))?;
        self.config.dev_overrides.insert(addr, item.text()?.into());
        Ok(())
    }
}

fn patterns(item: &Item, dialect: Dialect) -> Result<Vec<Pattern>, Diagnostic> {
    let pattern = |text| Pattern::parse(text, dialect).map_err(|why| item.invalid(why));
    item.texts()?.into_iter().map(pattern).collect()
}

/// Replaces `$NAME` and `${NAME}`.
fn expand(text: &str, env: Env) -> String {
    let mut pieces = text.split('$');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let braced = piece.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        let end =
            piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
        let (name, rest) = braced.unwrap_or(piece.split_at(end));
        expanded += &if name.is_empty() { "$".into() } else { env(name).unwrap_or_default() };
        expanded += rest;
    }
    expanded
}
