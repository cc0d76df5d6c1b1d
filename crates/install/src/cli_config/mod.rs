//! The user's CLI configuration, as far as it decides where providers come from.

mod places;
mod syntax;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use terrane_addr::ProviderAddr;
use terrane_diag::{Diagnostic, Diagnostics, Reported, Secrecy, Sources, did_you_mean};
use terrane_syntax::{Dialect, read_source};

use self::places::Places;
use self::syntax::{Item, Node};
use crate::files;
use crate::mirror::{Method, Pattern, Place};

/// Looks up an environment variable. An empty one counts as unset.
pub type Env<'a> = &'a dyn Fn(&str) -> Option<String>;

const METHODS: [&str; 5] =
    ["dev_overrides", "direct", "filesystem_mirror", "network_mirror", "oci_mirror"];

#[derive(Clone, Debug, Default)]
pub struct CliConfig {
    /// Folders whose programs are run as they are, whatever the lock file says.
    pub dev_overrides: BTreeMap<ProviderAddr, PathBuf>,
    pub(crate) methods: Vec<Method>,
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
        let config = Self {
            plugin_cache_dir: env("TF_PLUGIN_CACHE_DIR").map(PathBuf::from),
            trust_plugin_cache: env("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE")
                .is_some_and(|text| text != "0"),
            ..Self::default()
        };
        let errors = diags.error_count();
        let mut reader = Reader { config, dialect, env, has_installation: false, diags };
        for path in paths {
            reader.file(&path, sources)?;
        }
        if !reader.has_installation {
            let folders = places.implied_mirrors(start_dir).into_iter().map(Place::Folder);
            reader.config.methods = folders.chain([Place::Network]).map(Method::for_all).collect();
        }
        if reader.diags.error_count() > errors { Err(Reported) } else { Ok(reader.config) }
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
    dialect: Dialect,
    env: Env<'a>,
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

    /// Other settings are for registries and update checks, which terrane does not contact.
    fn setting(&mut self, item: &Item) -> Result<(), Diagnostic> {
        match item.key.as_str() {
            "plugin_cache_dir" => {
                let folder = expand(text(item)?, self.env);
                if !folder.is_empty() {
                    self.config.plugin_cache_dir.get_or_insert(folder.into());
                }
            }
            "plugin_cache_may_break_dependency_lock_file" => {
                self.config.trust_plugin_cache |= text(item)? == "true"
            }
            "provider_installation" if std::mem::replace(&mut self.has_installation, true) => {
                return Err(invalid(item, "There may be only one provider_installation block."));
            }
            "provider_installation" => {
                for method in bodies(item)?.into_iter().flatten() {
                    let bodies = bodies(method)?.into_iter();
                    let errors: Vec<_> =
                        bodies.filter_map(|body| self.method(method, body).err()).collect();
                    self.diags.extend(errors);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn method(&mut self, block: &Item, body: &[Item]) -> Result<(), Diagnostic> {
        let find = |key| body.iter().find(|item| item.key == key);
        let place = match block.key.as_str() {
            "dev_overrides" => return body.iter().try_for_each(|item| self.dev_override(item)),
            "filesystem_mirror" => {
                let path = find("path")
                    .ok_or_else(|| invalid(block, "A filesystem_mirror needs a path."))?;
                Place::Folder(text(path)?.into())
            }
            known if METHODS.contains(&known) => Place::Network,
            other => {
                let hint = did_you_mean(other, METHODS);
                return Err(invalid(
                    block,
                    format!("The methods of installation are {}.{hint}", METHODS.join(", ")),
                ));
            }
        };
        let patterns = |key| find(key).map_or(Ok(Vec::new()), |item| patterns(item, self.dialect));
        self.config.methods.push(Method {
            place,
            include: patterns("include")?,
            exclude: patterns("exclude")?,
        });
        Ok(())
    }

    fn dev_override(&mut self, item: &Item) -> Result<(), Diagnostic> {
        let addr = ProviderAddr::parse_source(&item.key, self.dialect)
            .map_err(|error| invalid(item, error))?;
        self.config.dev_overrides.insert(addr, text(item)?.into());
        Ok(())
    }
}

fn invalid(item: &Item, detail: impl ToString) -> Diagnostic {
    Diagnostic::error("Invalid CLI configuration", detail.to_string()).at(item.span)
}

fn text(item: &Item) -> Result<&str, Diagnostic> {
    match &item.value {
        Node::Text(text) => Ok(text),
        _ => Err(invalid(item, "This takes a single value, not a list or a block.")),
    }
}

fn bodies(item: &Item) -> Result<Vec<&[Item]>, Diagnostic> {
    Some(item.value.bodies())
        .filter(|bodies| !bodies.is_empty())
        .ok_or_else(|| invalid(item, "This must be a block."))
}

fn patterns(item: &Item, dialect: Dialect) -> Result<Vec<Pattern>, Diagnostic> {
    let not_a_list =
        || invalid(item, "This must be a list of patterns, such as [\"hashicorp/*\"].");
    let Node::List(nodes) = &item.value else { return Err(not_a_list()) };
    let pattern = |node: &Node| match node {
        Node::Text(text) => Pattern::parse(text, dialect).map_err(|why| invalid(item, why)),
        _ => Err(not_a_list()),
    };
    nodes.iter().map(pattern).collect()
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
