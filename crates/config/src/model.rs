//! What one module declares, with its override files merged in. Each `span` is a block's header.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use terrane_addr::{ConfigResource, Constraints, ProviderAddr, Reference, Resource, Target};
use terrane_diag::{Diagnostic, Diagnostics, Reported, Severity, SourceFile, Span, without_errors};
use terrane_expr::{Scope, TypeConstraint, evaluate};
use terrane_syntax::{Attribute, Block, Dialect, Expr, Traversal};
use terrane_value::{Marks, Path, Str, Type, Value, convert};

use crate::{AddressExpr, Arguments};

#[derive(Clone, Debug)]
pub struct Module {
    pub dialect: Dialect,
    /// The files that were read, in the order in which they apply.
    pub files: Vec<Arc<SourceFile>>,
    pub variables: BTreeMap<Str, Variable>,
    pub locals: BTreeMap<Str, Local>,
    pub outputs: BTreeMap<Str, Output>,
    /// Of every mode, with the data sources inside `check` blocks.
    pub resources: BTreeMap<Resource, ResourceBlock>,
    pub calls: BTreeMap<Str, ModuleCall>,
    pub providers: BTreeMap<ProviderRef, ProviderBlock>,
    /// By local name.
    pub required_providers: BTreeMap<Str, RequiredProvider>,
    /// By local name.
    pub provider_metas: BTreeMap<Str, Arguments>,
    pub checks: BTreeMap<Str, Check>,
    pub moved: Vec<Moved>,
    pub removed: Vec<Removed>,
    /// Empty except in the root module.
    pub imports: Vec<Import>,
    /// The arguments of an action are the contents of its `config` block.
    pub actions: BTreeMap<Resource, ResourceBlock>,
    /// Empty unless query files were loaded.
    pub lists: BTreeMap<Resource, List>,
    pub backend: Option<Backend>,
    pub cloud: Option<Arguments>,
    pub encryption: Option<crate::Encryption>,
}

impl Module {
    pub(crate) fn empty(dialect: Dialect) -> Self {
        Self {
            dialect,
            files: Vec::new(),
            variables: BTreeMap::new(),
            locals: BTreeMap::new(),
            outputs: BTreeMap::new(),
            resources: BTreeMap::new(),
            calls: BTreeMap::new(),
            providers: BTreeMap::new(),
            required_providers: BTreeMap::new(),
            provider_metas: BTreeMap::new(),
            checks: BTreeMap::new(),
            moved: Vec::new(),
            removed: Vec::new(),
            imports: Vec::new(),
            actions: BTreeMap::new(),
            lists: BTreeMap::new(),
            backend: None,
            cloud: None,
            encryption: None,
        }
    }

    /// The provider that a local name stands for in this module.
    pub fn provider_for(&self, local_name: &str) -> ProviderAddr {
        match self.required_providers.get(local_name) {
            Some(required) => required.addr.clone(),
            None => ProviderAddr::implied(local_name, self.dialect),
        }
    }

    /// Whether an import names a resource of this module that has no block yet.
    pub fn lacks_target(&self, import: &Import) -> bool {
        import.to_resource.module.is_root()
            && !self.resources.contains_key(&import.to_resource.resource)
    }
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Str,
    pub constraint: TypeConstraint,
    pub declares_type: bool,
    /// Already converted to the variable's type.
    pub default: Option<Value>,
    pub description: Option<Str>,
    pub sensitive: bool,
    pub ephemeral: bool,
    pub nullable: bool,
    /// Declared `const`, so that module sources may use it.
    pub constant: bool,
    pub deprecated: Option<Str>,
    pub validations: Vec<Condition>,
    pub span: Span,
}

impl Variable {
    pub fn marks(&self) -> Marks {
        declared_marks(self.sensitive, self.ephemeral)
    }

    /// Whether text from a flag, the environment or a prompt is an expression, not a plain string.
    pub fn parses_text_as_hcl(&self) -> bool {
        self.declares_type && !self.constraint.ty.is_primitive()
    }
}

#[derive(Clone, Debug)]
pub struct Local {
    pub name: Str,
    pub expr: Expr,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub name: Str,
    pub expr: Expr,
    pub constraint: Option<TypeConstraint>,
    pub sensitive: bool,
    pub ephemeral: bool,
    pub description: Option<Str>,
    pub deprecated: Option<Str>,
    pub depends_on: Vec<Dependency>,
    pub preconditions: Vec<Condition>,
    pub span: Span,
}

impl Output {
    pub fn marks(&self) -> Marks {
        declared_marks(self.sensitive, self.ephemeral)
    }
}

fn declared_marks(sensitive: bool, ephemeral: bool) -> Marks {
    let mut marks = Marks::empty();
    marks.set(Marks::SENSITIVE, sensitive);
    marks.set(Marks::EPHEMERAL, ephemeral);
    marks
}

#[derive(Clone, Debug)]
pub struct Condition {
    pub condition: Expr,
    pub error_message: Expr,
    pub span: Span,
}

impl Condition {
    /// The result as a bool, and the message as a string. Either may be null, unknown or marked.
    pub fn evaluate(
        &self,
        scope: &dyn Scope,
        diags: &mut Diagnostics,
    ) -> Result<(Value, Value), Reported> {
        let mut typed = |expr: &Expr, ty: &Type, summary: &str| {
            let value = without_errors(diags, |diags| evaluate(expr, scope, diags))?;
            convert(&value, ty).map_err(|error| {
                diags.error(expr.span(), summary, format!("Unsuitable value: {error}."))
            })
        };
        let result = typed(&self.condition, &Type::Bool, "Invalid condition result");
        let message = typed(&self.error_message, &Type::String, "Invalid error message");
        Ok((result?, message?))
    }

    /// What to report in the place of a message that has marks.
    pub fn secret_message(&self, severity: Severity) -> Diagnostic {
        let summary = "Error message refers to sensitive or ephemeral values";
        let detail = "It cannot be shown. Describe the problem without those values.";
        Diagnostic::new(severity, summary, detail).at(self.error_message.span())
    }
}

#[derive(Clone, Debug)]
pub struct Dependency {
    pub reference: Reference,
    pub traversal: Traversal,
}

#[derive(Clone, Debug, Default)]
pub enum Repetition {
    #[default]
    Single,
    Count(Expr),
    ForEach(Expr),
    Enabled(Expr),
}

impl Repetition {
    pub fn expr(&self) -> Option<&Expr> {
        match self {
            Self::Single => None,
            Self::Count(expr) | Self::ForEach(expr) | Self::Enabled(expr) => Some(expr),
        }
    }
}

/// A provider configuration as one module names it: `aws` or `aws.west`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderRef {
    pub name: Str,
    pub alias: Option<Str>,
}

impl ProviderRef {
    /// The configuration that a resource type uses when its block names none.
    pub fn implied_by(type_name: &str) -> Self {
        let name = type_name.split_once('_').map_or(type_name, |(prefix, _)| prefix);
        Self { name: name.into(), alias: None }
    }
}

impl fmt::Display for ProviderRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.alias {
            Some(alias) => write!(f, "{}.{alias}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

#[derive(Clone, Debug)]
pub struct ResourceBlock {
    pub addr: Resource,
    pub provider: ProviderRef,
    /// Picks one instance of a provider block that has `for_each`.
    pub provider_key: Option<Expr>,
    /// Where the `provider` argument is, if there is one.
    pub provider_span: Option<Span>,
    pub repetition: Repetition,
    pub depends_on: Vec<Dependency>,
    pub arguments: Arguments,
    pub lifecycle: Lifecycle,
    pub provisioners: Vec<ProvisionerBlock>,
    pub connection: Option<Arguments>,
    /// The `check` block that holds this data source.
    pub check: Option<Str>,
    pub type_span: Span,
    pub span: Span,
}

impl ResourceBlock {
    pub(crate) fn blank(addr: Resource, provider: ProviderRef, written: &Block) -> Self {
        Self {
            addr,
            provider,
            provider_key: None,
            provider_span: None,
            repetition: Repetition::Single,
            depends_on: Vec::new(),
            arguments: Arguments::empty(written.header),
            lifecycle: Lifecycle::default(),
            provisioners: Vec::new(),
            connection: None,
            check: None,
            type_span: written.labels[0].span,
            span: written.header,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Lifecycle {
    pub create_before_destroy: bool,
    pub prevent_destroy: bool,
    pub ignore_changes: IgnoreChanges,
    /// Each names one resource, and otherwise only `count.index` and `each.key`.
    pub replace_triggered_by: Vec<Expr>,
    pub preconditions: Vec<Condition>,
    pub postconditions: Vec<Condition>,
    pub action_triggers: Vec<ActionTrigger>,
}

#[derive(Clone, Debug)]
pub enum IgnoreChanges {
    All,
    Paths(Vec<IgnoredPath>),
}

impl Default for IgnoreChanges {
    fn default() -> Self {
        Self::Paths(Vec::new())
    }
}

/// As written: `tags.Name` has an attribute step even though `tags` is a map.
#[derive(Clone, Debug)]
pub struct IgnoredPath {
    pub path: Path,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct ProvisionerBlock {
    pub kind: Str,
    pub when: When,
    pub on_failure: OnFailure,
    pub arguments: Arguments,
    pub connection: Option<Arguments>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Create,
    Destroy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnFailure {
    Fail,
    Continue,
}

#[derive(Clone, Debug)]
pub struct ModuleCall {
    pub name: Str,
    /// The value of `source_expr`.
    pub source: Str,
    pub source_expr: Expr,
    /// The value of `version_expr`, parsed and as text.
    pub version: Option<Constraints>,
    pub version_text: Option<Str>,
    pub version_expr: Option<Expr>,
    pub repetition: Repetition,
    pub depends_on: Vec<Dependency>,
    /// The values for the module's variables.
    pub arguments: BTreeMap<Str, Attribute>,
    /// By the name that each configuration has inside the called module.
    pub providers: BTreeMap<ProviderRef, PassedProvider>,
    pub span: Span,
    pub(crate) body: Arguments,
}

impl ModuleCall {
    /// Whether the source is a path from the calling module, which needs no installing.
    pub fn is_local(&self) -> bool {
        ["./", "../", ".\\", "..\\"].iter().any(|prefix| self.source.starts_with(prefix))
    }
}

/// One entry in the `providers` map of a module call.
#[derive(Clone, Debug)]
pub struct PassedProvider {
    pub in_parent: ProviderRef,
    /// Picks one instance of a provider block that has `for_each`.
    pub key: Option<Expr>,
    pub child_span: Span,
    pub parent_span: Span,
}

#[derive(Clone, Debug)]
pub struct ProviderBlock {
    pub reference: ProviderRef,
    pub version: Option<Constraints>,
    pub for_each: Option<Expr>,
    pub arguments: Arguments,
    pub span: Span,
}

impl ProviderBlock {
    /// An empty block in a child module only makes room for a configuration from its caller.
    pub fn is_empty(&self) -> bool {
        self.version.is_none() && self.for_each.is_none() && self.arguments.is_empty()
    }
}

#[derive(Clone, Debug)]
pub struct RequiredProvider {
    pub addr: ProviderAddr,
    pub version: Option<Constraints>,
    pub configuration_aliases: Vec<Str>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub name: Str,
    pub asserts: Vec<Condition>,
    pub data: Option<Resource>,
    pub span: Span,
}

/// Both addresses are relative to the module that holds the block.
#[derive(Clone, Debug)]
pub struct Moved {
    pub from: Target,
    pub to: Target,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Removed {
    /// Relative to the module that holds the block, and without instance keys.
    pub from: Target,
    pub destroy: bool,
    /// The block does not set `destroy`, so the dialect chose.
    pub bare: bool,
    pub provisioners: Vec<ProvisionerBlock>,
    pub connection: Option<Arguments>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Import {
    pub to: Expr,
    /// `to`, ready to be evaluated to an address.
    pub to_address: AddressExpr,
    pub to_resource: ConfigResource,
    pub id: Option<Expr>,
    pub identity: Option<Expr>,
    pub for_each: Option<Expr>,
    pub provider: Option<ProviderRef>,
    pub provider_span: Option<Span>,
    pub span: Span,
}

impl Import {
    /// The provider configuration for an import whose resource block is yet to be generated.
    pub fn provider_or_implied(&self) -> ProviderRef {
        let implied = || ProviderRef::implied_by(&self.to_resource.resource.type_name);
        self.provider.clone().unwrap_or_else(implied)
    }
}

/// A `list` block of a query file.
#[derive(Clone, Debug)]
pub struct List {
    /// Its arguments are the contents of the `config` block.
    pub block: ResourceBlock,
    pub limit: Option<Expr>,
    pub include_resource: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct ActionTrigger {
    pub events: Vec<ActionEvent>,
    pub actions: Vec<TriggeredAction>,
    pub condition: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct TriggeredAction {
    pub addr: Resource,
    /// The whole address, with its instance key if it has one.
    pub instance: AddressExpr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActionEvent {
    BeforeCreate,
    AfterCreate,
    BeforeUpdate,
    AfterUpdate,
}

#[derive(Clone, Debug)]
pub struct Backend {
    pub kind: Str,
    pub arguments: Arguments,
    pub span: Span,
}
