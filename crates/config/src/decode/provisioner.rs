//! `provisioner` and `connection` blocks.

use terrane_diag::{Diagnostics, Reported};
use terrane_syntax::{Block, StepKey, Traversal};

use super::Decoder;
use super::common::traversals;
use crate::content::{Content, Layout};
use crate::{Arguments, OnFailure, ProvisionerBlock, When};

const PROVISIONER: Layout = Layout {
    attributes: &["on_failure", "when"],
    blocks: &[("_", 0), ("connection", 0), ("lifecycle", 0)],
};

impl Decoder<'_> {
    /// The provisioners of a block, and the connection that they share.
    pub(super) fn provisioners(
        &mut self,
        content: &Content,
    ) -> (Vec<ProvisionerBlock>, Option<Arguments>) {
        let provisioners: Vec<_> =
            content.blocks("provisioner").filter_map(|it| self.provisioner(it).ok()).collect();
        let connection = content.single("connection", self.diags).map(Arguments::of);
        if provisioners.iter().any(|provisioner| provisioner.when == When::Destroy) {
            connection.iter().for_each(|it| self.check_destroy_references(it));
        }
        (provisioners, connection)
    }

    fn provisioner(&mut self, block: &Block) -> Result<ProvisionerBlock, Reported> {
        let label = &block.labels[0];
        if matches!(label.text.as_str(), "chef" | "habitat" | "puppet" | "salt-masterless") {
            let summary = format!("The {:?} provisioner has been removed", label.text);
            return Err(self.diags.error(
                label.span,
                summary,
                "Run the tool with local-exec or remote-exec instead.",
            ));
        }
        let (content, rest) = Content::part(&block.body, &PROVISIONER, self.diags);
        self.refuse_reserved(&content, &["lifecycle"]);
        let mut arguments = Arguments::empty(block.header);
        self.add_arguments(&mut arguments, &content, rest);
        let connection = content.single("connection", self.diags).map(Arguments::of);
        let when = content.get("when").map_or(Ok(When::Create), |it| {
            self.keyword_or_quoted(
                &it.expr,
                "when",
                &[("create", When::Create), ("destroy", When::Destroy)],
            )
        });
        let on_failure = content.get("on_failure").map_or(Ok(OnFailure::Fail), |it| {
            self.keyword_or_quoted(
                &it.expr,
                "on_failure",
                &[("fail", OnFailure::Fail), ("continue", OnFailure::Continue)],
            )
        });
        let (when, on_failure) = (when?, on_failure?);
        if when == When::Destroy {
            connection.iter().chain([&arguments]).for_each(|it| self.check_destroy_references(it));
        }
        Ok(ProvisionerBlock {
            kind: label.text.clone(),
            when,
            on_failure,
            arguments,
            connection,
            span: block.header,
        })
    }

    fn check_destroy_references(&mut self, arguments: &Arguments) {
        // Binding to the provisioner's schema will report any nested blocks.
        for attribute in arguments.attributes(&mut Diagnostics::default()).values() {
            if let Some(traversal) =
                traversals(&attribute.expr).into_iter().find(|it| !outlives_configuration(it))
            {
                let detail = format!(
                    "{traversal} may be gone by the time this object is destroyed. Only self, count.index, \
                     each.key, path and terraform are available, so keep the value in one of the \
                     resource's own arguments and read it through self."
                );
                self.diags.error(
                    attribute.expr.span(),
                    "Invalid reference from destroy provisioner",
                    detail,
                );
            }
        }
    }
}

fn outlives_configuration(traversal: &Traversal) -> bool {
    let is = |name: &str| matches!(&traversal.steps[..], [step] if step.key == StepKey::Attribute(name.into()));
    match traversal.root.as_str() {
        "self" | "path" | "terraform" | "tofu" => true,
        "count" => is("index"),
        "each" => is("key"),
        _ => false,
    }
}
