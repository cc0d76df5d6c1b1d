//! Why an output of the root module changes.

use terrane_addr::ModuleInstance;
use terrane_config::ModuleId;
use terrane_plan::explanation::{Cause, Fact};
use terrane_plan::{Action, Item, PlanMode};
use terrane_value::{Path, Str};

use super::aim::{Aim, Exposure, Quest};
use super::{Explainer, Linked, Links, cause};

impl Explainer<'_> {
    pub(super) fn output(&mut self, name: &Str) -> Cause {
        let evidence = self.evidence;
        let (change, address) = (&evidence.plan.outputs[name], format!("output.{name}"));
        let (before, after) = (change.before.clone(), change.after.clone());
        let vertex = evidence.blueprint.find(ModuleId::ROOT, &Item::Output(name.clone()));
        let declared = evidence.blueprint.project.config.root().outputs.get(name);
        let place = declared.and_then(|output| self.place(output.expr.span()));
        let mut links = Links::default();
        let site = self.site(&ModuleInstance::root(), &address);
        let (Some(vertex), Some(output), Some(site), false) =
            (vertex, declared, site, change.action == Action::Delete)
        else {
            let is_destroy = evidence.plan.mode == PlanMode::Destroy;
            let fact = if is_destroy { Fact::Destroying } else { Fact::Undeclared };
            self.root(&address, fact, None, &mut links);
            return cause(address, Fact::Planned(Action::Forget), place).all_of(links);
        };
        let exposure = if after.marks().is_empty() { Exposure::Open } else { Exposure::Hidden };
        let aim = |quest| Aim::new(&Path::default(), quest, exposure);
        if before.same(&after) {
            return cause(address, Fact::Sensitivity, place);
        } else if change.action == Action::Create {
            self.trace(&site, &output.expr, &aim(Quest::Unknown), &mut links);
            if links.is_empty() {
                self.root(&address, Fact::New, Some(output.span), &mut links);
            }
            return cause(address, Fact::Holds(Some(after)), place).all_of(links);
        }
        let fact = Fact::Changes { before: before.clone(), after, forces_replacement: false };
        let sides = self.cell(&site, vertex);
        let found = cause(address, fact, place);
        self.derive(found, (&sides, before), &aim(Quest::Upstream), |this, aim, links| {
            this.trace(&site, &output.expr, aim, links);
            if links.is_empty() {
                this.written(&site, output.expr.span(), aim, links);
            }
        })
    }
}
