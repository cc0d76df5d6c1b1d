//! `action` blocks, and the `action_trigger` blocks that fire them.

use terrane_addr::{Mode, Resource};
use terrane_diag::Reported;
use terrane_syntax::{Block, Expr, StepKey};

use super::Decoder;
use crate::content::{Content, Layout};
use crate::{ActionEvent, ActionTrigger, AddressExpr, Module, ResourceBlock, TriggeredAction};

const ACTION: Layout =
    Layout { attributes: &["count", "for_each", "provider"], blocks: &[("config", 0)] };
const TRIGGER: Layout = Layout { attributes: &["actions", "condition", "events"], blocks: &[] };
const EVENTS: [(&str, ActionEvent); 4] = [
    ("before_create", ActionEvent::BeforeCreate),
    ("after_create", ActionEvent::AfterCreate),
    ("before_update", ActionEvent::BeforeUpdate),
    ("after_update", ActionEvent::AfterUpdate),
];

impl Decoder<'_> {
    pub(super) fn action(&mut self, module: &mut Module, block: &Block) -> Result<(), Reported> {
        let content = Content::all(&block.body, &ACTION, self.diags);
        let blank = self.blank_operation(block, &content, Mode::Action);
        self.declare(
            &mut module.actions,
            ("action", blank.addr.clone(), block.header),
            |_| Ok(blank),
            |this, action| this.apply_operation(action, &content),
        )
    }

    /// An operation is an action or a list: a block that keeps its provider's arguments in `config`.
    pub(super) fn blank_operation(
        &mut self,
        block: &Block,
        content: &Content,
        mode: Mode,
    ) -> ResourceBlock {
        let (type_label, name) = (&block.labels[0], &block.labels[1]);
        self.check_name(type_label, &format!("{mode} type"));
        self.check_name(name, mode.name());
        let addr = Resource { mode, type_name: type_label.text.clone(), name: name.text.clone() };
        ResourceBlock::blank(addr, self.implied_provider(block, content), block)
    }

    pub(super) fn apply_operation(&mut self, operation: &mut ResourceBlock, content: &Content) {
        self.repetition(&mut operation.repetition, content, None);
        if let Some(attribute) = content.get("provider")
            && let Ok(provider) = self.whole_provider_ref(&attribute.expr)
        {
            operation.provider = provider;
            operation.provider_span = Some(attribute.expr.span());
        }
        if let Some(config) = content.single("config", self.diags) {
            operation.arguments.add_layer(config.body.clone(), None);
        }
    }

    pub(super) fn action_trigger(&mut self, block: &Block) -> ActionTrigger {
        let content = Content::all(&block.body, &TRIGGER, self.diags);
        let mut events = Vec::new();
        for item in self.filled_list(&content, "events") {
            match self.keyword(&item, "events", &EVENTS) {
                Ok(event) if events.contains(&event) => {
                    self.diags.error(
                        item.span(),
                        "Duplicate event",
                        "This event is already in the list.",
                    );
                }
                event => events.extend(event),
            }
        }
        let actions = self.filled_list(&content, "actions");
        let actions = actions.iter().filter_map(|item| self.triggered_action(item).ok()).collect();
        let condition = content.get("condition").map(|attribute| attribute.expr.clone());
        ActionTrigger { events, actions, condition, span: block.header }
    }

    fn filled_list(&mut self, content: &Content, name: &str) -> Vec<Expr> {
        let Ok(attribute) = content.require(name, self.diags) else { return Vec::new() };
        if attribute.expr.as_list().is_some_and(|items| items.is_empty()) {
            self.diags.error(
                content.span,
                format!("No {name} specified"),
                format!("{name:?} needs at least one item."),
            );
        }
        self.list(&attribute.expr)
    }

    fn triggered_action(&mut self, expr: &Expr) -> Result<TriggeredAction, Reported> {
        let action = AddressExpr::parse(expr).filter(|it| it.outline().root == "action").and_then(
            |instance| {
                let steps: Vec<_> =
                    instance.outline().steps.iter().map(|step| step.key.clone()).collect();
                let ([StepKey::Attribute(type_name), StepKey::Attribute(name)]
                | [
                    StepKey::Attribute(type_name),
                    StepKey::Attribute(name),
                    StepKey::Number(_) | StepKey::String(_),
                ]) = &steps[..]
                else {
                    return None;
                };
                Some(TriggeredAction {
                    addr: Resource {
                        mode: Mode::Action,
                        type_name: type_name.clone(),
                        name: name.clone(),
                    },
                    instance,
                })
            },
        );
        action.ok_or_else(|| {
            let detail = "Name an action of this module, as in action.TYPE.NAME, with its instance key if it has one.";
            self.diags.error(expr.span(), "Invalid action reference", detail)
        })
    }
}
