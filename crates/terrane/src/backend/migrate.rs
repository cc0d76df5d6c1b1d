//! Copying the states of one backend to another. The questions are the peers', which scripts await.

use terrane_backend::Store;
use terrane_backend::workspace::{DEFAULT, Naming};
use terrane_diag::{Diagnostic, Diagnostics, Reported};
use terrane_remote::hosted::Flavor;
use terrane_state::Snapshot;

use super::{Storage, ask, is_same_file, select_workspace};
use crate::args::Flag;
use crate::context::{Context, OrReport};

pub(super) struct Migration<'a> {
    pub context: &'a Context<'a>,
    pub from: &'a Storage,
    pub to: &'a Storage,
}

/// A workspace that has something to copy.
struct Source {
    name: String,
    store: Store,
}

impl Migration<'_> {
    /// Returns the stores whose states are now in the new backend too.
    pub fn run(&self, diags: &mut Diagnostics) -> Result<Vec<Store>, Reported> {
        let names = self.from.workspaces.names().or_report(diags)?;
        let has_several = names.len() > 1;
        let mut sources = Vec::new();
        for name in names {
            let store = self.store(self.from, &name).or_report(diags)?;
            if has_content(&store.read(diags)?) {
                sources.push(Source { name, store });
            }
        }
        if sources.is_empty() {
            return Ok(Vec::new());
        }
        self.context.begin_operation(diags)?;
        let (naming, kind) = (self.to.workspaces.naming(), &self.to.settings.kind);
        let is_approved = has_several && naming.sole().is_none();
        if is_approved {
            let question = format!("Do you want to migrate all workspaces to {kind:?}?");
            let explanation = "Each state is copied to the workspace of the same name, AND \
                               OVERWRITES any state that is there.";
            self.insist(&question, explanation).or_report(diags)?;
        } else if has_several {
            let current = &self.context.workspace;
            let question = format!(
                "Destination state {kind:?} doesn't support workspaces.\nDo you want to copy only \
                 your current workspace?"
            );
            let explanation =
                format!("Only {current:?} is copied. The others stay where they are.");
            self.insist(&question, &explanation).or_report(diags)?;
            sources.retain(|source| source.name == *current);
        }

        let mut copied = Vec::new();
        let mut taken: Vec<_> = sources.iter().map(|source| source.name.clone()).collect();
        for Source { name, store } in sources {
            let new_name = self.new_name(&name, &naming, &taken).or_report(diags)?;
            if self.copy(&store, &new_name, is_approved, diags)? {
                copied.push(store);
            }
            if name == self.context.workspace && new_name != name {
                select_workspace(&new_name).or_report(diags)?;
            }
            taken.push(new_name);
        }
        Ok(copied)
    }

    fn store(&self, storage: &Storage, name: &str) -> Result<Store, Diagnostic> {
        let mut store = storage.store(self.context, name)?;
        store.may_be_emptied = storage.layout.is_some();
        Ok(store)
    }

    fn new_name(
        &self,
        name: &str,
        naming: &Naming,
        taken: &[String],
    ) -> Result<String, Diagnostic> {
        // From the remote backend to a cloud block, the workspaces stay and only gain their tags.
        if let (Some(from), Some(to), Naming::NoDefault) =
            (&self.from.hosted, &self.to.hosted, naming)
            && (from.flavor, to.flavor) == (Flavor::Remote, Flavor::Cloud)
        {
            let full_name = from.full_name(name);
            return Ok(self.to.workspaces.prepare(&full_name).map(|()| full_name)?);
        }
        if *naming != Naming::NoDefault || name != DEFAULT {
            return Ok(naming.sole().unwrap_or(name).to_owned());
        }
        let kind = &self.to.settings.kind;
        let question = format!("The {kind:?} backend configuration only allows named workspaces!");
        let name = ask(self.context, &question, "Give a new name to the default workspace.")?;
        match taken.contains(&name) {
            true => Err(stopped(&format!("Another workspace is already named {name:?}."))),
            false => Ok(name),
        }
    }

    /// Says whether the state is now in a second place.
    fn copy(
        &self,
        source: &Store,
        name: &str,
        is_approved: bool,
        diags: &mut Diagnostics,
    ) -> Result<bool, Reported> {
        let destination = self.store(self.to, name).or_report(diags)?;
        let [from, to] = [source, &destination].map(|store| store.backend().location());
        if self.to.layout.is_some() && is_same_file(from.as_ref(), to.as_ref()) {
            return Ok(false);
        }
        let is_new = !self.to.workspaces.names().or_report(diags)?.iter().any(|it| it == name);
        // A hosted workspace that lacks the tags is not listed.
        let may_exist = !is_new || self.to.hosted.is_some();
        let there = if may_exist { destination.read(diags)? } else { None };
        // Two addresses may lead to one state, whose lock could not be taken twice.
        let is_there = |ours: &Snapshot| {
            there
                .as_ref()
                .is_some_and(|it| (&it.lineage, &it.state) == (&ours.lineage, &ours.state))
        };
        let source = super::lock(self.context, source.clone(), "migration source state", diags)?;
        let Some(snapshot) = source.read() else { return Ok(false) };
        if is_new && has_content(&there) && !is_there(&snapshot) {
            return Err(diags.fail(stopped(&format!(
                "{to} has a state, but lacks the tags or is in another project, so it may belong \
                 to another configuration. Copy {from} to a workspace of another name with \
                 \"state pull\" and \"state push\". To overwrite it, first give it the tags \
                 and the project."
            ))));
        }
        if is_new {
            self.to.workspaces.prepare(name).or_report(diags)?;
        }
        if is_there(&snapshot) {
            return Ok(true);
        }
        let destination =
            super::lock(self.context, destination, "migration destination state", diags)?;
        let existing = destination.read().filter(|it| !it.state.is_empty());
        if !is_approved {
            let consequence = match &existing {
                Some(existing) => format!(
                    "To:   {to} {}\n\nEnter \"yes\" to OVERWRITE the second with the first, or \
                     \"no\" to use the second.",
                    summary(existing)
                ),
                None => format!(
                    "To:   {to}\n\nEnter \"yes\" to copy it, or \"no\" to start with an empty state."
                ),
            };
            let question = "Do you want to copy existing state to the new backend?";
            let explanation = format!("From: {from} {}\n{consequence}", summary(&snapshot));
            if !self.confirm(question, &explanation).or_report(diags)? {
                return Ok(false);
            }
        }
        destination.replace(snapshot, diags)?;
        destination.inherit(&source, diags).map(|()| true)
    }

    fn insist(&self, question: &str, explanation: &str) -> Result<(), Diagnostic> {
        let explanation = format!("{explanation}\nEnter \"yes\" to go on, or \"no\" to stop.");
        let is_approved = self.confirm(question, &explanation)?;
        is_approved.then_some(()).ok_or_else(|| stopped("The answer was \"no\"."))
    }

    /// "No" can mean starting with an empty state, so a slip such as "y" is not taken for it.
    fn confirm(&self, question: &str, explanation: &str) -> Result<bool, Diagnostic> {
        if self.context.args.is_on(Flag::ForceCopy) {
            return Ok(true);
        }
        if !self.context.allows_input() {
            return Err(stopped(
                "There is a state to copy, but input is turned off. To copy it without being \
                 asked, add -force-copy.",
            ));
        }
        match ask(self.context, question, explanation)?.to_lowercase().as_str() {
            "yes" => Ok(true),
            "no" => Ok(false),
            _ => Err(stopped("The answer must be \"yes\" or \"no\".")),
        }
    }
}

fn has_content(snapshot: &Option<Snapshot>) -> bool {
    snapshot.as_ref().is_some_and(|snapshot| !snapshot.state.is_empty())
}

fn summary(snapshot: &Snapshot) -> String {
    format!("(serial {}, {} objects)", snapshot.serial, snapshot.state.objects().count())
}

fn stopped(reason: &str) -> Diagnostic {
    Diagnostic::error("State migration stopped", format!("{reason} The backend was not changed."))
}
