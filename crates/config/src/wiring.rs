//! Checks between a module and its caller: arguments, and the passing of provider configurations.

use std::collections::BTreeMap;

use terrane_addr::{Mode, ProviderAddr};
use terrane_diag::{Diagnostic, Diagnostics, Span, did_you_mean};
use terrane_syntax::{Dialect, Expr, ItemKind, Shape};
use terrane_value::Str;

use crate::content::{Vocabulary, report_missing};
use crate::{Config, Module, ModuleCall, ModuleId, ProviderRef, Purpose, Repetition, Variable};

/// `late` takes the faults that do not prevent installing modules and providers.
pub(crate) fn check(
    config: &Config,
    purpose: Purpose,
    diags: &mut Diagnostics,
    late: &mut Diagnostics,
) {
    for (id, node) in config.iter() {
        check_local_names(&node.module, diags);
        for usage in usages(&node.module) {
            check_instance_key(&node.module, &usage, diags);
            // An alias that a module expects is for its caller to supply, and is checked there.
            let has_caller =
                node.parent.is_some() || matches!(purpose, Purpose::Validate | Purpose::Test);
            if !(has_caller && expects_alias(&node.module, usage.provider)) {
                check_alias_exists(config, id, &usage, late);
            }
        }
        let (Some(parent), Some(call)) = (node.parent, config.call(id)) else { continue };
        match config.dialect() {
            Dialect::Terraform => check_arguments(call, &node.module, diags),
            Dialect::OpenTofu => check_arguments(call, &node.module, late),
        }
        check_own_blocks(config, id, call, diags);
        check_passed(config, parent, call, &node.module, diags);
        check_aliases_received(call, &node.module, diags);
    }
}

struct Inputs<'a>(&'a BTreeMap<Str, Variable>);

impl Shape for Inputs<'_> {
    fn item(&self, name: &str) -> Option<ItemKind> {
        self.0.contains_key(name).then_some(ItemKind::Attribute)
    }
}

impl Vocabulary for Inputs<'_> {
    fn names(&self) -> Vec<&str> {
        self.0.keys().map(Str::as_str).collect()
    }
}

fn check_arguments(call: &ModuleCall, child: &Module, diags: &mut Diagnostics) {
    let content = call.body.content(&Inputs(&child.variables), diags);
    for (name, variable) in &child.variables {
        if variable.default.is_none() && !call.arguments.contains_key(name) {
            report_missing(name, content.span, diags);
        }
    }
}

/// One provider under two local names is almost always a slip.
fn check_local_names(module: &Module, diags: &mut Diagnostics) {
    let mut warn = |span: Span, provider: &ProviderAddr, one: &str, other: &str| {
        let detail = format!(
            "This module calls the provider {} both {one:?} and {other:?}. Use one name for it in \
             required_providers, provider blocks and provider arguments.",
            provider.short()
        );
        diags.push(Diagnostic::warning("Duplicate required provider", detail).at(span));
    };
    let mut declared = BTreeMap::new();
    for (name, required) in &module.required_providers {
        if let Some((other, _)) = declared.insert(&required.addr, (name, required.span)) {
            warn(required.span, &required.addr, name, other);
        }
    }
    let declared_otherwise = |name: &Str| match module.required_providers.contains_key(name) {
        true => None,
        false => declared.get_key_value(&module.provider_for(name)),
    };
    for reference in module.providers.keys() {
        if let Some((provider, (other, span))) = declared_otherwise(&reference.name) {
            warn(*span, provider, &reference.name, other);
        }
    }
    for resource in module.resources.values().filter(|it| it.provider_span.is_none()) {
        if let Some((provider, (other, _))) = declared_otherwise(&resource.provider.name) {
            warn(resource.span, provider, &resource.provider.name, other);
        }
    }
}

/// A place where a block or a module call names a provider configuration.
struct Usage<'a> {
    provider: &'a ProviderRef,
    key: Option<&'a Expr>,
    /// Absent where no objects are left behind that would need the provider.
    repetition: Option<&'a Repetition>,
    span: Span,
}

fn usages(module: &Module) -> impl Iterator<Item = Usage<'_>> {
    let lists = module.lists.values().map(|list| &list.block);
    let blocks = module.resources.values().chain(module.actions.values()).chain(lists);
    let blockless = module.imports.iter().filter(|import| module.lacks_target(import));
    let imports = blockless.filter_map(|import| {
        let (provider, span) = import.provider.as_ref().zip(import.provider_span)?;
        Some(Usage { provider, key: None, repetition: None, span })
    });
    let resources = blocks.filter_map(|resource| {
        Some(Usage {
            provider: &resource.provider,
            key: resource.provider_key.as_ref(),
            repetition: (resource.addr.mode == Mode::Managed).then_some(&resource.repetition),
            span: resource.provider_span?,
        })
    });
    resources.chain(imports).chain(module.calls.values().flat_map(|call| {
        call.providers.values().map(|passed| Usage {
            provider: &passed.in_parent,
            key: passed.key.as_ref(),
            repetition: Some(&call.repetition),
            span: passed.parent_span,
        })
    }))
}

fn check_instance_key(module: &Module, usage: &Usage, diags: &mut Diagnostics) {
    const SUMMARY: &str = "Invalid provider configuration reference";
    let name = usage.provider;
    let for_each = module.providers.get(name).and_then(|block| block.for_each.as_ref());
    match (for_each, usage.key, usage.repetition) {
        (Some(_), None, _) => {
            let detail =
                format!("{name} has for_each, so choose an instance, as in {name}[each.key].");
            diags.error(usage.span, SUMMARY, detail);
        }
        (None, Some(key), _) => {
            let detail =
                format!("This module has no provider block {name} with for_each. Remove the key.");
            diags.error(key.span(), SUMMARY, detail);
        }
        (Some(theirs), Some(_), Some(Repetition::ForEach(ours)))
            if is_same_collection(module, theirs, ours) =>
        {
            let detail = format!(
                "{name} repeats over the same collection. Removing an element would remove the \
                 provider instance that is needed to destroy its objects. Give the provider a \
                 collection that can keep an element for one more apply."
            );
            let warning = Diagnostic::warning("Provider and its user share a for_each", detail);
            diags.push(warning.at(ours.span()));
        }
        _ => {}
    }
}

/// Whether two expressions with references are written alike, apart from white space.
fn is_same_collection(module: &Module, one: &Expr, other: &Expr) -> bool {
    let words = |expr: &Expr| {
        let span = expr.span();
        let file = module.files.iter().find(|file| file.id == span.file)?;
        Some(
            file.text
                .get(span.start as usize..span.end as usize)?
                .split_whitespace()
                .collect::<String>(),
        )
    };
    !crate::decode::traversals(one).is_empty() && words(one) == words(other)
}

/// An alias is never inherited or implied: using an empty configuration could pick the wrong account.
fn check_alias_exists(config: &Config, id: ModuleId, usage: &Usage, diags: &mut Diagnostics) {
    let name = usage.provider;
    if name.alias.is_none() {
        return;
    }
    let resolved = config.resolve_provider(id, name);
    if resolved.module != config[id].path || config.provider_block(&resolved).is_some() {
        return;
    }
    let module = &config[id].module;
    let passed = config.call(id).into_iter().flat_map(|call| call.providers.keys());
    let known = module.providers.keys().chain(passed).map(ProviderRef::to_string);
    let detail = format!(
        "This module has no provider block for {name}, and no caller passes one.{}",
        did_you_mean(&name.to_string(), known)
    );
    diags.error(usage.span, "Provider configuration not present", detail);
}

/// The provider blocks of a child module.
fn check_own_blocks(config: &Config, id: ModuleId, call: &ModuleCall, diags: &mut Diagnostics) {
    let path = &config[id].path;
    let mut empty = BTreeMap::<&Str, Span>::new();
    for (reference, block) in &config[id].module.providers {
        if block.is_empty() {
            let first = empty.entry(&reference.name).or_insert(block.span);
            *first = block.span.min(*first);
        } else if let Some(passed) = call.providers.get(reference) {
            let detail = format!(
                "{path} has its own provider block for {reference}, so it cannot be given another."
            );
            diags.error(passed.child_span, "Cannot override provider configuration", detail);
        }
    }
    for (name, span) in empty {
        let detail = format!(
            "An empty block is no longer needed to receive a configuration. Remove it, and list \
             {name:?} in required_providers, with any aliases under configuration_aliases."
        );
        diags.push(Diagnostic::warning("Redundant empty provider block", detail).at(span));
    }
    let Some(own) = config[id].module.providers.values().find(|it| !it.is_empty()) else { return };
    let callers = std::iter::successors(Some(id), |&id| config[id].parent);
    let restriction = callers.filter_map(|id| config.call(id)).find_map(|call| {
        let depends_on = call.depends_on.first().map(|it| it.traversal.span);
        call.repetition.expr().map(Expr::span).or(depends_on)
    });
    if let Some(span) = restriction {
        let detail = format!(
            "{path} has its own provider block for {}, so no call that leads to it may use count, \
             for_each, enabled or depends_on. Move that block to the root module, and pass it down \
             with the providers argument.",
            own.reference
        );
        diags.error(span, "Module is incompatible with count, for_each, and depends_on", detail);
    }
}

fn expects_alias(module: &Module, reference: &ProviderRef) -> bool {
    let required = module.required_providers.get(&reference.name).zip(reference.alias.as_ref());
    required.is_some_and(|(required, alias)| required.configuration_aliases.contains(alias))
}

/// Whether a module says anywhere that it has or expects a configuration.
fn mentions(module: &Module, reference: &ProviderRef) -> bool {
    module.providers.contains_key(reference)
        || expects_alias(module, reference)
        || (reference.alias.is_none() && module.required_providers.contains_key(&reference.name))
}

fn check_passed(
    config: &Config,
    parent_id: ModuleId,
    call: &ModuleCall,
    child: &Module,
    diags: &mut Diagnostics,
) {
    let parent = &config[parent_id].module;
    let undeclared = |reference: &ProviderRef, module: &Module, whose: &str, span: Span| {
        let detail = format!(
            "The {whose} module does not declare {reference}, so it is taken to be a configuration \
             of {}. Add it to that module's required_providers.",
            module.provider_for(&reference.name).short()
        );
        Diagnostic::warning("Reference to undefined provider", detail).at(span)
    };
    for (in_child, passed) in &call.providers {
        let in_parent = &passed.in_parent;
        if !mentions(child, in_child) {
            diags.push(undeclared(in_child, child, "called", passed.child_span));
        }
        if in_parent.alias.is_none() && !mentions(parent, in_parent) {
            diags.push(undeclared(in_parent, parent, "calling", passed.parent_span));
        } else if let Some(outer) = config.call(parent_id)
            && in_parent.alias.is_none()
            && !outer.providers.contains_key(in_parent)
            && !parent.providers.contains_key(in_parent)
        {
            let detail = format!(
                "This module passes {in_parent} on to {:?}, but only inherits it. Add \
                 `{in_parent} = {in_parent}` to the providers argument of this block.",
                call.name
            );
            let warning = Diagnostic::warning("Missing required provider configuration", detail);
            diags.push(warning.at(outer.span));
        }
        let (given, wanted) =
            (parent.provider_for(&in_parent.name), child.provider_for(&in_child.name));
        if given != wanted {
            let detail = format!(
                "Here {in_parent} is a configuration of {}, but in the called module {in_child} \
                 stands for {}. Compare the required_providers of both modules.",
                given.short(),
                wanted.short()
            );
            diags.error(passed.parent_span, "Provider type mismatch", detail);
        }
    }
}

fn check_aliases_received(call: &ModuleCall, child: &Module, diags: &mut Diagnostics) {
    for (name, required) in &child.required_providers {
        for alias in &required.configuration_aliases {
            let wanted = ProviderRef { name: name.clone(), alias: Some(alias.clone()) };
            let is_own = child.providers.get(&wanted).is_some_and(|block| !block.is_empty());
            if !is_own && !call.providers.contains_key(&wanted) {
                let detail = format!(
                    "The module expects a configuration of {} under the name {wanted}. Add it to \
                     the providers argument of this block.",
                    required.addr.short()
                );
                diags.error(call.span, "Missing required provider configuration", detail);
            }
        }
    }
}
