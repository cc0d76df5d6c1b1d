//! Brings stored objects up to date: with the provider's schema, then with the real world.

pub mod minimal;
pub mod pace;

use std::sync::Arc;
use std::time::Instant;

use terrane_addr::{DeposedKey, Mode, ProviderConfig, ResourceInstance};
use terrane_diag::{Diagnostics, Reported, Severity};
use terrane_plan::{Action, Activity, Change, PlanMode};
use terrane_provider::{MoveRequest, Provider, Remote, ResourceSchema, Stored, contract};
use terrane_state::{Attributes, Entry, Object};
use terrane_syntax::Dialect;
use terrane_value::{Marks, Value, json};

use self::pace::{GREATEST_WIDTH, Turn};
use super::Planner;
use super::group::{Group, Prior};
use crate::blueprint::ResourceNode;
use crate::object::{Site, marked_like, store};
use crate::run::schedule::for_all;

/// Providers on the plugin framework cannot read flat attributes.
const FLAT_OBJECT_STEPS: &str = "Terraform 0.11 or earlier stored this object. Select an older \
    version of the provider, such as one from 2020, and run \"terrane init -upgrade\" and \"terrane \
    apply -refresh-only\" before you return to this one. Or use \"terrane state rm\", and import it.";

/// Whether an object is read from its provider, and what limits how many are at once.
pub enum Reading<'p> {
    Skipped,
    InSlot,
    Paced(Turn<'p>),
}

/// What is needed to talk to a provider about a resource type.
pub struct Channel<'c> {
    pub provider: Arc<dyn Provider>,
    pub schema: Arc<ResourceSchema>,
    pub node: Option<&'c ResourceNode<'c>>,
}

impl Channel<'_> {
    pub fn site<'s>(&'s self, addr: &'s ResourceInstance) -> Site<'s> {
        Site::new(addr, self.node.map(|node| (&node.body, node.block.span)))
    }

    pub fn meta(&self) -> Option<&Value> {
        self.node?.meta.as_ref()
    }
}

impl Planner<'_> {
    pub(super) async fn channel(
        &self,
        group: &Group,
        prior: &Prior,
    ) -> Result<Channel<'_>, Reported> {
        let blueprint = self.run.blueprint();
        let schema = self.run.attempt(|diags| {
            blueprint.resource_schema(&group.provider, &group.addr.resource, diags)
        })?;
        let node = group.vertex.and_then(|vertex| blueprint.resource(vertex));
        let provider =
            self.run.provider(&group.provider, &prior.provider_key(node), &prior.addr).await?;
        Ok(Channel { provider, schema, node })
    }

    /// Whether the objects of a group that the run covers are read from their provider.
    fn reads(&self, group: &Group) -> bool {
        // What is only to be forgotten may well be out of reach by now. OpenTofu reads it anyway.
        let forgotten = self.options.mode != PlanMode::RefreshOnly
            && self.run.engine.project.config.dialect() == Dialect::Terraform
            && self.run.blueprint().forgets(&group.addr);
        group.addr.resource.mode == Mode::Managed
            && self.coverage.refreshes(group.position)
            && !self.options.skip_refresh
            && !forgotten
    }

    pub(super) fn objects_to_read(&self) -> usize {
        let objects = self.groups.iter().filter(|it| self.reads(it)).flat_map(|it| &it.objects);
        objects.filter(|prior| self.coverage.covers(&prior.addr) && self.reads_ahead(prior)).count()
    }

    /// Whether an object is read before it is planned. An earlier round may have left it fresh.
    fn reads_ahead(&self, prior: &Prior) -> bool {
        !self.options.minimal_refresh
            && (prior.deposed.is_some() || self.earlier_change(&prior.addr).is_none())
    }

    pub(super) async fn load_group(&self, group: &Group) -> Result<(), Reported> {
        if group.addr.resource.mode != Mode::Managed {
            if group.vertex.is_none() {
                self.drop_data(group, |_| false);
            }
            return Ok(());
        }
        let reads = self.reads(group);
        let destroying = self.options.mode == PlanMode::Destroy;
        let covered = |prior: &Prior| {
            self.coverage.refreshes(group.position) && self.coverage.covers(&prior.addr)
        };
        let wanted = group
            .objects
            .iter()
            .filter(|prior| covered(prior) || (destroying && self.coverage.destroys(&prior.addr)));
        let paced = self.run.may_widen() && !group.provider.provider.is_builtin();
        for_all(wanted, if paced { GREATEST_WIDTH } else { self.run.width() }, async |prior| {
            let channel = self.channel(group, prior).await?;
            let read = reads && covered(prior) && self.reads_ahead(prior);
            let load = async |reading, diags: &mut Diagnostics| {
                self.load(group, &channel, prior, reading, diags).await
            };
            if !(paced && read) {
                let reading = if read { Reading::InSlot } else { Reading::Skipped };
                return self
                    .run
                    .in_slot(&group.provider.provider, async |diags| load(reading, diags).await)
                    .await;
            }
            let instance = (group.provider.clone(), prior.provider_key(channel.node));
            let pace = self.paces.borrow_mut().entry(instance).or_default().clone();
            let _permit = self.run.within_limit(&group.provider.provider).await;
            let reading = Reading::Paced(pace.turn().await);
            self.run.unless_stopping(async |diags| load(reading, diags).await).await
        })
        .await?;
        if group.vertex.is_none() && self.options.mode == PlanMode::Normal {
            let deletes = self.plan_deletes(group, group.objects.iter()).await?;
            self.add_changes(None, deletes);
        }
        Ok(())
    }

    /// Drops the results of data sources that the configuration no longer has.
    pub(super) fn drop_data(&self, group: &Group, is_declared: impl Fn(&ResourceInstance) -> bool) {
        for prior in group
            .objects
            .iter()
            .filter(|prior| self.coverage.covers(&prior.addr) && !is_declared(&prior.addr))
        {
            self.put(&prior.addr, prior.deposed, &group.provider, None);
        }
    }

    pub(super) fn put(
        &self,
        addr: &ResourceInstance,
        deposed: Option<DeposedKey>,
        provider: &ProviderConfig,
        object: Option<Object>,
    ) {
        let (addr, provider, object) = (addr.clone(), provider.clone(), object.map(Arc::new));
        self.refreshed.borrow_mut().apply(Entry::Put { addr, deposed, provider, object });
    }

    async fn load(
        &self,
        group: &Group,
        channel: &Channel<'_>,
        prior: &Prior,
        reading: Reading<'_>,
        diags: &mut Diagnostics,
    ) -> Result<(), Reported> {
        let upgraded = self.upgrade(channel, prior, diags).await?;
        let live = match reading {
            Reading::Skipped => upgraded.clone(),
            _ => self.read(channel, &prior.addr, prior.deposed, &upgraded, reading, diags).await?,
        };
        if let Some(live) = self.keep(group, channel, prior, &upgraded, live, diags)? {
            prior.live.get_or_init(|| live);
        }
        Ok(())
    }

    /// Records what an object has turned out to be, and gives it back unless it is gone.
    pub(super) fn keep(
        &self,
        group: &Group,
        channel: &Channel<'_>,
        prior: &Prior,
        stored: &Remote,
        live: Remote,
        diags: &mut Diagnostics,
    ) -> Result<Option<Remote>, Reported> {
        self.note_drift(group, prior, stored, &live);
        if live.value.is_null() {
            self.put(&prior.addr, prior.deposed, &group.provider, None);
            return Ok(None);
        }
        let object =
            store(&live, &channel.schema, Some(&prior.stored), channel.site(&prior.addr), diags)?;
        let object = Object { provider_key: prior.provider_key(channel.node), ..object };
        self.put(&prior.addr, prior.deposed, &group.provider, Some(object));
        Ok(Some(live))
    }

    /// Even at the current version the provider decodes the object, since it may normalise it.
    async fn upgrade(
        &self,
        channel: &Channel<'_>,
        prior: &Prior,
        diags: &mut Diagnostics,
    ) -> Result<Remote, Reported> {
        let (object, schema) = (&prior.stored, &channel.schema);
        let site = channel.site(&prior.addr);
        let type_name = &prior.addr.resource.type_name;
        let origin = self
            .origins
            .get(&prior.addr)
            .filter(|origin| origin.addr.resource.type_name != *type_name);
        let same_schema = origin.is_none() && object.schema_version == schema.version;
        let trimmed;
        let stored = match &object.attributes {
            Attributes::Flat(flat) => Stored::Flat(flat),
            Attributes::Json(raw) if !same_schema => Stored::Json(raw.as_str()),
            // Providers drop attributes without raising their version.
            Attributes::Json(raw) => {
                trimmed = contract::drop_unknown_attributes(raw.as_str(), schema.block.ty());
                Stored::Json(&trimmed)
            }
        };
        let mut remote = if let Some(origin) = origin {
            let request = MoveRequest {
                source_provider: &origin.provider.provider.to_string(),
                source_type: &origin.addr.resource.type_name,
                source_version: object.schema_version,
                source: stored,
                source_private: &object.private,
                source_identity: object
                    .identity
                    .as_ref()
                    .map(|raw| (object.identity_schema_version, raw.as_str())),
                target_type: type_name,
            };
            site.accept(channel.provider.move_state(request).await, diags)?
        } else if object.schema_version > schema.version {
            let detail = format!(
                "{} was stored by a newer version of its provider, with schema version {} where the \
                 installed one has {}. Select that version or a later one, and run \"terrane init -upgrade\".",
                prior.addr, object.schema_version, schema.version
            );
            return Err(Site::new(&prior.addr, None).error(
                "Resource instance managed by newer provider version",
                detail,
                diags,
            ));
        } else {
            let mut reply =
                channel.provider.upgrade_state(type_name, object.schema_version, stored).await;
            let error = reply.problems.iter_mut().rfind(|it| it.severity == Severity::Error);
            if let (Attributes::Flat(_), Some(problem)) = (&object.attributes, error) {
                problem.detail = format!("{}\n\n{FLAT_OBJECT_STEPS}", problem.detail.trim_end());
            }
            let value = site.accept(reply, diags)?;
            Remote {
                value,
                private: object.private.clone(),
                identity: self.identity(channel, prior, diags).await?,
            }
        };
        // Taking this for "gone" would forget a real object.
        if remote.value.is_null() {
            return Err(site.provider_bug(
                "Provider produced invalid object",
                "upgraded the stored object to null",
                diags,
            ));
        }
        if !remote.value.is_wholly_known() {
            let deed = "upgraded the stored object to one with unknown values";
            return Err(site.provider_bug("Provider produced invalid object", deed, diags));
        }
        let value = contract::normalize_legacy(&schema.block, &remote.value);
        let value = schema
            .block
            .without_write_only(&value)
            .with_marked_paths(&object.sensitive_paths, Marks::SENSITIVE);
        remote.value = schema.block.mark_sensitive(&value);
        Ok(remote)
    }

    async fn identity(
        &self,
        channel: &Channel<'_>,
        prior: &Prior,
        diags: &mut Diagnostics,
    ) -> Result<Option<Value>, Reported> {
        let (Some(raw), Some(schema)) = (&prior.stored.identity, &channel.schema.identity) else {
            return Ok(None);
        };
        let version = prior.stored.identity_schema_version;
        if version == schema.version
            && let Ok(identity) = json::decode(raw.as_str(), schema.block.ty())
        {
            return Ok(Some(identity));
        }
        let reply = channel
            .provider
            .upgrade_identity(&prior.addr.resource.type_name, version, raw.as_str())
            .await;
        channel.site(&prior.addr).accept(reply, diags).map(Some)
    }

    /// The value is null if the object is gone.
    pub(super) async fn read(
        &self,
        channel: &Channel<'_>,
        addr: &ResourceInstance,
        deposed: Option<DeposedKey>,
        known: &Remote,
        reading: Reading<'_>,
        diags: &mut Diagnostics,
    ) -> Result<Remote, Reported> {
        let progress = self.run.announce(addr, deposed, Activity::Refresh, Some(&known.value));
        let type_name = &addr.resource.type_name;
        let started = Instant::now();
        let mut reply = channel.provider.read(type_name, known, channel.meta()).await;
        if let Reading::Paced(turn) = reading {
            // Some providers take a throttled call for a sign that the object is gone.
            let is_found = reply.value.as_ref().is_some_and(|live| !live.value.is_null());
            if is_found && !reply.has_errors() {
                turn.record(type_name, started.elapsed());
            } else if turn.was_crowded() {
                let _turn = turn.again(started.elapsed()).await;
                self.run.unless_stopping(async |_| Ok(())).await?;
                reply = channel.provider.read(type_name, known, channel.meta()).await;
            }
        }
        let live = channel.site(addr).hiding(&known.value).accept(reply, diags);
        let mut live = live.inspect_err(|_| progress.fail())?;
        let block = &channel.schema.block;
        live.value =
            marked_like(&contract::normalize_legacy(block, &live.value), &known.value, block);
        progress.end(Ok(Some(&live.value)));
        Ok(live)
    }

    fn note_drift(&self, group: &Group, prior: &Prior, before: &Remote, after: &Remote) {
        let moved_from = self.origins.get(&prior.addr).map(|origin| origin.addr.clone());
        let action = match &after.value {
            _ if prior.deposed.is_some() => return,
            gone if gone.is_null() => Action::Delete,
            value if !value.same(&before.value) => Action::Update,
            _ if moved_from.is_some() && self.options.mode == PlanMode::RefreshOnly => Action::NoOp,
            _ => return,
        };
        let (addr, provider) = (prior.addr.clone(), group.provider.clone());
        let change = Change::new(addr, provider, action, before.value.clone(), after.value.clone());
        self.drift.borrow_mut().push(Change { moved_from, ..change });
    }
}
