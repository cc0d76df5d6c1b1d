//! Walks the module calls from the root folder down.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use terrane_addr::ModulePath;
use terrane_diag::{Diagnostic, Diagnostics, Reported, Secrecy, Sources, Span};
use terrane_syntax::{Dialect, parse_file, read_source};
use terrane_value::Str;

use crate::decode::{Decoder, Role};
use crate::early::{Early, EarlyScope, EarlyValues};
use crate::files::{clean, select, select_queries};
use crate::{Config, Files, Module, ModuleCall, ModuleId, ModuleNode, wiring};

const MAX_DEPTH: usize = 100;
/// A few modules that each call the next twice make a tree of any size.
const MAX_CALLS: usize = 100_000;

/// Finds the folder of a module whose source is not a local path.
pub trait ModuleLocator {
    fn locate(
        &self,
        path: &ModulePath,
        call: &ModuleCall,
        parent_dir: &Path,
        diags: &mut Diagnostics,
    ) -> Result<PathBuf, Reported>;

    /// Fails if a module whose source is a local path may not be used, as before an `init`.
    fn confirm(
        &self,
        _: &ModulePath,
        _: &ModuleCall,
        _parent_dir: &Path,
        _: &mut Diagnostics,
    ) -> Result<(), Reported> {
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub struct Loader<'a> {
    pub sources: &'a Sources,
    pub dialect: Dialect,
    pub files: &'a dyn Files,
    pub modules: &'a dyn ModuleLocator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Planning or applying: every check is made.
    Evaluate,
    /// Validating, where the root may be a module that expects provider aliases from a caller.
    Validate,
    /// Testing, where the root is such a module too, and its outputs may be ephemeral or deprecated.
    Test,
    /// Installing modules and providers, which faults that only matter to a plan do not prevent.
    Install,
}

#[derive(Clone, Copy)]
pub struct LoadOptions<'a> {
    pub purpose: Purpose,
    /// Whether the root module takes in its query files.
    pub queries: bool,
    pub workspace: &'a str,
    /// Asked at most once, and only if a module's source or version uses a root variable.
    pub values: EarlyValues<'a>,
}

impl Default for LoadOptions<'_> {
    fn default() -> Self {
        Self {
            purpose: Purpose::Evaluate,
            queries: false,
            workspace: "default",
            values: &|_, _| BTreeMap::new(),
        }
    }
}

impl Loader<'_> {
    /// Loads as much as the errors allow. Module sources see only the defaults of variables.
    pub fn load(&self, root: &Path, diags: &mut Diagnostics) -> Config {
        self.load_with(root, LoadOptions::default(), diags)
    }

    /// The root module without the modules that it calls, which is enough to find its state.
    pub fn load_root(&self, root: &Path, diags: &mut Diagnostics) -> Arc<Module> {
        let mut walk = self.walk();
        let folder = walk.read_folder(&clean(root).into(), Role::Root, None);
        diags.extend(walk.diags.into_iter().filter(Diagnostic::is_error));
        folder.module
    }

    /// One module, which may be meant to be called, without the modules that it calls.
    pub fn load_alone(&self, dir: &Path, diags: &mut Diagnostics) -> Config {
        let (dir, module) = (clean(dir).into(), self.load_root(dir, diags));
        let (path, children) = (ModulePath::root(), BTreeMap::new());
        Config { nodes: vec![ModuleNode { path, parent: None, dir, module, children }] }
    }

    /// Evaluates what the root module needs before any plan.
    pub fn with_early_scope<T>(
        &self,
        (dir, root): (&Path, &Module),
        options: LoadOptions,
        evaluate: impl FnOnce(&dyn terrane_expr::Scope) -> T,
    ) -> T {
        let early = Early::new(self, options, clean(dir).into());
        evaluate(&EarlyScope::root(&early, root))
    }

    fn walk(&self) -> Walk<'_> {
        Walk {
            loader: self,
            nodes: Vec::new(),
            folders: FxHashMap::default(),
            too_large: false,
            queries: false,
            diags: Diagnostics::default(),
            late: Diagnostics::default(),
        }
    }

    pub fn load_with(&self, root: &Path, options: LoadOptions, diags: &mut Diagnostics) -> Config {
        let mut walk = Walk { queries: options.queries, ..self.walk() };
        let dir = Str::from(clean(root));
        let role = if options.purpose == Purpose::Test { Role::Tested } else { Role::Root };
        let folder = walk.read_folder(&dir, role, None);
        let early = Early::new(self, options, dir.clone());
        walk.visit(ModulePath::root(), None, &folder, &EarlyScope::root(&early, &folder.module));

        let Walk { nodes, diags: mut found, mut late, .. } = walk;
        let config = Config { nodes };
        if !found.has_errors() {
            wiring::check(&config, options.purpose, &mut found, &mut late);
        }
        if options.purpose != Purpose::Install {
            found.extend(late);
        }
        // A folder that is called several times has its faults found as often.
        let mut seen = rustc_hash::FxHashSet::default();
        diags.extend(found.into_iter().filter(|diagnostic| seen.insert(diagnostic.clone())));
        config
    }
}

#[derive(Clone)]
struct Folder {
    dir: Str,
    module: Arc<Module>,
    is_valid: bool,
}

struct Walk<'a> {
    loader: &'a Loader<'a>,
    nodes: Vec<ModuleNode>,
    folders: FxHashMap<Str, Folder>,
    too_large: bool,
    queries: bool,
    diags: Diagnostics,
    /// What does not matter for [`Purpose::Install`].
    late: Diagnostics,
}

impl Walk<'_> {
    fn read_folder(&mut self, dir: &Str, role: Role, called_at: Option<Span>) -> Folder {
        if let Some(folder) = self.folders.get(dir) {
            return folder.clone();
        }
        let Loader { sources, dialect, files, .. } = *self.loader;
        let errors_before = self.diags.error_count();
        let unreadable = |summary: &str, path: &str, error: std::io::Error| {
            let detail = format!("Cannot read {path:?}: {error}.");
            Diagnostic::error(summary, detail).at(called_at)
        };
        let names = files.list(Path::new(dir.as_str())).unwrap_or_else(|error| {
            self.diags.push(unreadable("Unreadable module directory", dir, error));
            Vec::new()
        });
        let mut parse = |name: &str| {
            let name = clean(&Path::new(dir.as_str()).join(name));
            let file = (files.read(Path::new(&name)))
                .map_err(|error| self.diags.fail(unreadable("Unreadable file", &name, error)))
                .and_then(|it| read_source(sources, &name, it, Secrecy::Quotable, &mut self.diags));
            file.ok().map(|file| (parse_file(&file, &mut self.diags), file))
        };
        let selected = select(&names, dialect).into_iter();
        let bodies: Vec<_> =
            selected.filter_map(|it| Some((parse(it.name)?, it.is_override))).collect();
        let queries = (self.queries && role == Role::Root).then(|| select_queries(&names));
        let queries: Vec<_> = queries.into_iter().flatten().filter_map(parse).collect();
        let mut decoder = Decoder::new(sources, dialect, role, &mut self.diags, &mut self.late);
        let mut module = Module::empty(dialect);
        for ((body, file), is_override) in bodies {
            decoder.file(&mut module, &body, is_override);
            module.files.push(file);
        }
        for (body, file) in queries {
            decoder.query_file(&mut module, &body);
            module.files.push(file);
        }
        decoder.finish(&mut module);
        let is_valid = self.diags.error_count() == errors_before;
        let folder = Folder { dir: dir.clone(), module: Arc::new(module), is_valid };
        self.folders.insert(dir.clone(), folder.clone());
        folder
    }

    fn visit(
        &mut self,
        path: ModulePath,
        parent: Option<ModuleId>,
        folder: &Folder,
        scope: &EarlyScope,
    ) -> ModuleId {
        let index = self.nodes.len();
        let (dir, module) = (folder.dir.clone(), folder.module.clone());
        self.nodes.push(ModuleNode { path, parent, dir, module, children: BTreeMap::new() });
        let id = ModuleId(index as u32);
        for call in folder.module.calls.values().filter(|_| folder.is_valid) {
            if self.too_large {
                break;
            }
            if let Ok(child) = self.visit_call(id, call, scope) {
                self.nodes[index].children.insert(call.name.clone(), child);
            }
        }
        id
    }

    fn visit_call(
        &mut self,
        parent: ModuleId,
        declared: &ModuleCall,
        scope: &EarlyScope,
    ) -> Result<ModuleId, Reported> {
        let node = &mut self.nodes[parent.0 as usize];
        if declared.is_computed() {
            // Two callers of one folder may compute different sources, so this node gets a copy.
            let mut call = declared.clone();
            call.settle(|expr, diags| terrane_expr::evaluate(expr, scope, diags), &mut self.diags)?;
            Arc::make_mut(&mut node.module).calls.insert(call.name.clone(), call);
        }
        let call = &node.module.calls[&declared.name];
        let path = node.path.child(call.name.clone());
        let parent_dir = Path::new(node.dir.as_str());
        if call.is_local() {
            self.loader.modules.confirm(&path, call, parent_dir, &mut self.diags)?;
        }
        let dir = match call.is_local() {
            true => parent_dir.join(call.source.replace('\\', "/")),
            false => self.loader.modules.locate(&path, call, parent_dir, &mut self.diags)?,
        };
        let dir = Str::from(clean(&dir));
        self.check_size(parent, &path, &dir, declared)?;
        let folder = self.read_folder(&dir, Role::Child, Some(declared.source_expr.span()));
        Ok(self.visit(path, Some(parent), &folder, &scope.child(declared, &folder.module, dir)))
    }

    fn check_size(
        &mut self,
        parent: ModuleId,
        path: &ModulePath,
        dir: &Str,
        call: &ModuleCall,
    ) -> Result<(), Reported> {
        let node = |id: ModuleId| &self.nodes[id.0 as usize];
        let mut callers = std::iter::successors(Some(node(parent)), |it| it.parent.map(node));
        // A computed source may end the recursion one level further down.
        if !call.is_computed() && callers.any(|caller| caller.dir == *dir) {
            let detail = format!(
                "{path} is loaded from {dir:?}, as is a module that calls it, so the calls would \
                 never end. Point this source at another folder."
            );
            return Err(self.diags.error(call.source_expr.span(), "Module calls itself", detail));
        }
        let excess = if path.names().len() > MAX_DEPTH {
            format!("Modules may be nested {MAX_DEPTH} deep. Check whether they call one another.")
        } else if self.nodes.len() > MAX_CALLS {
            format!("A configuration may have {MAX_CALLS} module calls, counting nested ones.")
        } else {
            return Ok(());
        };
        self.too_large = true;
        Err(self.diags.error(call.span, "Too many modules", excess))
    }
}
