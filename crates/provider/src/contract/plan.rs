//! Checks that a provider's plan honours the configuration.

use terrane_value::{PathError, Value};

use super::findings::{Findings, quote};
use super::{alike, part};
use crate::{Attribute, Block, Member, NestedBlock, Nesting};

/// Every way in which `planned` departs from `config` without leave. A provider may fill in computed attributes, and
/// may keep a prior value that it considers to mean the same as the configured one.
pub fn check_plan(block: &Block, prior: &Value, config: &Value, planned: &Value) -> Vec<PathError> {
    let sides = Sides { prior, config, planned };
    Findings::collect(&sides.all(), |findings| check_object(block, sides, findings))
}

#[derive(Clone, Copy)]
struct Sides<'a> {
    prior: &'a Value,
    config: &'a Value,
    planned: &'a Value,
}

impl<'a> Sides<'a> {
    fn all(self) -> [&'a Value; 3] {
        [self.prior, self.config, self.planned]
    }
}

/// Whether both sides have a value to compare. Reports it when only one has.
fn both_exist(sides: Sides, findings: &mut Findings) -> bool {
    match (sides.config.is_null(), sides.planned.is_null()) {
        (false, false) => return true,
        (false, true) => findings.report(|| "it is configured, but the plan leaves it out".into()),
        (true, false) => findings.report(|| "it is planned, but not configured".into()),
        (true, true) => {}
    }
    false
}

fn check_object(block: &Block, sides: Sides, findings: &mut Findings) {
    if !both_exist(sides, findings) {
        return;
    }
    for (name, member) in block.members() {
        let (config, planned) =
            (&part(sides.config, name, member), &part(sides.planned, name, member));
        if alike(config, planned) {
            continue;
        }
        let sides = Sides { prior: &part(sides.prior, name, member), config, planned };
        findings.in_member(name, member, &sides.all(), |findings| match member {
            Member::Attribute(attribute) => check_attribute(attribute, sides, findings),
            Member::Block(nested) => check_blocks(nested, sides, findings),
        });
    }
}

fn check_attribute(attribute: &Attribute, sides: Sides, findings: &mut Findings) {
    let Sides { prior, config, planned } = sides;
    let keeps_prior = !config.is_null() && !prior.is_null() && alike(prior, planned);
    let is_providers = attribute.computed && (config.is_null() || !attribute.optional);
    // Nulls can differ only in type, which says nothing about the object.
    let is_rightly_null = planned.is_null() && (attribute.write_only || config.is_null());
    if keeps_prior || is_providers || is_rightly_null {
        return;
    }
    match &attribute.nested {
        _ if config.is_null() => {
            findings.report(|| {
                format!("planned as {}, but it is neither configured nor computed", quote(planned))
            });
        }
        None => findings.report(|| {
            format!("planned as {}, but configured as {}", quote(planned), quote(config))
        }),
        Some(_) if !planned.is_known() => {
            findings.report(|| "planned as unknown, but it is configured".into())
        }
        Some(nested) if nested.nesting.is_single() => check_object(&nested.block, sides, findings),
        Some(_) if !both_exist(sides, findings) => {}
        Some(nested) if nested.nesting == Nesting::Set => {
            if planned.length().equals(&config.length()).as_bool() == Some(false) {
                report_count(sides, findings);
            }
        }
        Some(_) if !config.is_known() => {
            findings.report(|| "planned as known, but its configuration is not".into())
        }
        Some(nested) => check_pairs(&nested.block, sides, findings),
    }
}

fn check_blocks(nested: &NestedBlock, sides: Sides, findings: &mut Findings) {
    let planned = sides.planned;
    if !sides.config.is_known() {
        findings.report(|| {
            "blocks are planned, but the configuration does not yet say which there are".into()
        });
    } else if !planned.is_known()
        || (!nested.nesting.is_single() && !planned.children().iter().all(Value::is_known))
    {
        findings
            .report(|| "a whole block is planned as unknown; only its attributes may be".into());
    } else if nested.nesting.is_single() {
        check_object(&nested.block, sides, findings);
    } else if planned.is_null() {
        findings.report(|| "planned as null; having no blocks is an empty collection".into());
    } else if nested.nesting != Nesting::Set {
        // The elements of a set cannot be paired with their configuration once the provider has filled them in.
        check_pairs(&nested.block, sides, findings);
    }
}

/// Checks the objects of a list or a map against those configured at the same index or key.
fn check_pairs(block: &Block, sides: Sides, findings: &mut Findings) {
    if sides.planned.children().len() != sides.config.children().len() {
        return report_count(sides, findings);
    }
    let none = Value::null(block.ty().clone());
    for (step, planned) in sides.planned.steps() {
        let [prior, config] =
            [sides.prior, sides.config].map(|side| side.child(&step).unwrap_or(&none));
        let sides = Sides { prior, config, planned };
        findings.in_element(step, &sides.all(), |findings| check_object(block, sides, findings));
    }
}

fn report_count(sides: Sides, findings: &mut Findings) {
    let [planned, configured] = [sides.planned, sides.config].map(|side| side.children().len());
    findings.report(|| {
        format!("the plan has {planned} of these, but the configuration has {configured}")
    });
}
