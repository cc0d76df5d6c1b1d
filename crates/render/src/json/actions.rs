//! Actions, in a plan's document and in the stream of events.

use std::collections::BTreeMap;

use serde::Serialize;
use terrane_addr::ResourceInstance;
use terrane_plan::{Event, Invocation, Plan, Stage, Timing, Trigger};
use terrane_syntax::Dialect;
use terrane_value::Value;

use super::stream::{Address, info};
use super::value::{self, Known, Quality, Shadow};

#[derive(Serialize)]
struct Empty {}

fn event_name(trigger: &Trigger) -> &'static str {
    match (trigger.timing, trigger.creates) {
        (Timing::Before, true) => "BeforeCreate",
        (Timing::After, true) => "AfterCreate",
        (Timing::Before, false) => "BeforeUpdate",
        (Timing::After, false) => "AfterUpdate",
    }
}

#[derive(Serialize)]
pub(super) struct PlannedAction<'a> {
    address: String,
    #[serde(rename = "type")]
    type_name: &'a str,
    name: &'a str,
    config_values: Known<&'a Value>,
    config_sensitive: Shadow,
    config_unknown: Shadow,
    provider_name: String,
    #[serde(flatten)]
    cause: PlannedCause,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum PlannedCause {
    InvokeActionTrigger(Empty),
    LifecycleActionTrigger {
        triggering_resource_address: String,
        action_trigger_event: &'static str,
        action_trigger_block_index: usize,
        actions_list_index: usize,
    },
}

impl<'a> PlannedAction<'a> {
    pub fn all(plan: &'a Plan) -> Vec<Self> {
        let mut sorted: Vec<_> = plan.invocations.iter().collect();
        sorted.sort_by_cached_key(|it| match &it.trigger {
            Some(trigger) => (trigger.resource.to_string(), trigger.block, trigger.position),
            None => (it.addr.to_string(), 0, 0),
        });
        sorted.into_iter().map(Self::new).collect()
    }

    fn new(Invocation { addr, provider, config, trigger }: &'a Invocation) -> Self {
        Self {
            address: addr.to_string(),
            type_name: &addr.resource.type_name,
            name: &addr.resource.name,
            config_values: Known(config),
            config_sensitive: Shadow(config.clone(), Quality::Sensitive),
            config_unknown: Shadow(config.clone(), Quality::Unknown),
            provider_name: provider.provider.to_string(),
            cause: match trigger {
                None => PlannedCause::InvokeActionTrigger(Empty {}),
                Some(trigger) => PlannedCause::LifecycleActionTrigger {
                    triggering_resource_address: trigger.resource.to_string(),
                    action_trigger_event: event_name(trigger),
                    action_trigger_block_index: trigger.block,
                    actions_list_index: trigger.position,
                },
            },
        }
    }
}

#[derive(Serialize)]
struct ActionAddress<'a> {
    addr: String,
    module: String,
    action: String,
    implied_provider: &'a str,
    action_type: &'a str,
    action_name: &'a str,
    action_key: Option<Known<Value>>,
}

impl<'a> ActionAddress<'a> {
    fn new(addr: &'a ResourceInstance) -> Self {
        Self {
            addr: addr.to_string(),
            module: addr.module.to_string(),
            action: format!("{}{}", addr.resource, addr.key),
            implied_provider: addr.resource.implied_provider(),
            action_type: &addr.resource.type_name,
            action_name: &addr.resource.name,
            action_key: value::key(&addr.key),
        }
    }
}

#[derive(Serialize)]
struct Announcement<'a> {
    action_addr: ActionAddress<'a>,
    #[serde(flatten)]
    cause: AnnouncedCause<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum AnnouncedCause<'a> {
    ActionTrigger(Empty),
    LifecycleTrigger {
        triggering_resource: Address<'a>,
        triggering_event: &'static str,
        action_trigger_block_index: usize,
        actions_list_index: usize,
    },
}

pub(super) fn planned(dialect: Dialect, invocation: &Invocation) -> String {
    let cause = match &invocation.trigger {
        None => AnnouncedCause::ActionTrigger(Empty {}),
        Some(trigger) => AnnouncedCause::LifecycleTrigger {
            triggering_resource: Address::new(&trigger.resource),
            triggering_event: event_name(trigger),
            action_trigger_block_index: trigger.block,
            actions_list_index: trigger.position,
        },
    };
    let body = Announcement { action_addr: ActionAddress::new(&invocation.addr), cause };
    let message = format!("planned action invocation: {}", invocation.addr);
    info(dialect, "planned_action_invocation", &message, BTreeMap::from([("invocation", body)]))
}

#[derive(Serialize)]
struct Hook<'a> {
    action: ActionAddress<'a>,
    #[serde(flatten)]
    news: Option<News<'a>>,
    #[serde(flatten)]
    cause: HookCause<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum News<'a> {
    Message(&'a str),
    Error(&'a str),
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum HookCause<'a> {
    Invoke(Empty),
    Lifecycle {
        resource: Address<'a>,
        trigger_index: usize,
        actions_index: usize,
        trigger_event: &'static str,
    },
}

pub(super) fn progress(
    dialect: Dialect,
    event: &Event,
    trigger: Option<&Trigger>,
    failure: &str,
) -> String {
    let addr = event.addr;
    let (kind, prose, news) = match event.stage {
        Stage::Started => ("action_start", format!("Action started: {addr}"), None),
        Stage::Output(text) => {
            ("action_progress", format!("{addr} - {text}"), Some(News::Message(text)))
        }
        Stage::Finished(_) => ("action_complete", format!("Action complete: {addr}"), None),
        Stage::Failed(_) => (
            "action_errored",
            format!("Action errored: {addr} - {failure}"),
            Some(News::Error(failure)),
        ),
    };
    let message = match (trigger, event.stage) {
        (None, _) => prose,
        (Some(by), Stage::Started) => format!("{}.trigger[{}]: {prose}", by.resource, by.block),
        (Some(by), _) => format!("{} ({}): {prose}", by.resource, by.block),
    };
    let cause = trigger.map_or(HookCause::Invoke(Empty {}), |trigger| HookCause::Lifecycle {
        resource: Address::new(&trigger.resource),
        trigger_index: trigger.block,
        actions_index: trigger.position,
        trigger_event: event_name(trigger),
    });
    let hook = Hook { action: ActionAddress::new(addr), news, cause };
    info(dialect, kind, &message, BTreeMap::from([("hook", hook)]))
}
