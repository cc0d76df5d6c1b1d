//! `mock_provider` and `override_*` blocks, and `.tfmock.hcl` files.

use std::collections::BTreeSet;

use terrane_addr::Mode;
use terrane_diag::Reported;
use terrane_syntax::{Block, Body, Dialect};

use super::Decoder;
use super::test::{STEPS, target};
use crate::content::{Content, Layout};
use crate::suite::{Canned, Mock, Override, Step, TestFile, TestProvider};
use crate::{Arguments, ProviderBlock};

const MOCK_FILE: Layout = Layout {
    attributes: &[],
    blocks: &[
        ("mock_data", 1),
        ("mock_resource", 1),
        ("override_data", 0),
        ("override_resource", 0),
    ],
};
const MOCK_PROVIDER: Layout =
    Layout { attributes: &["alias", "for_each", "override_during", "source"], ..MOCK_FILE };
const DEFAULTS: Layout = Layout { attributes: &["defaults", "override_during"], blocks: &[] };
const OBJECT: Layout = Layout { attributes: &["override_during", "target", "values"], blocks: &[] };
const MODULE: Layout =
    Layout { attributes: &["outputs", "override_during", "target"], blocks: &[] };

impl Decoder<'_> {
    pub(super) fn mock_provider(
        &mut self,
        file: &mut TestFile,
        block: &Block,
    ) -> Result<(), Reported> {
        let content = Content::all(&block.body, &MOCK_PROVIDER, self.diags);
        let reference = self.provider_name(block, &content)?;
        let mut mock = Mock { during: self.during(&content), ..Mock::default() };
        self.mock_contents(&mut mock, &content);
        if let Some(source) = content.get("source") {
            mock.source = Some((self.text(&source.expr)?, source.expr.span()));
        }
        let span = block.header;
        let mut block = ProviderBlock {
            reference: reference.clone(),
            version: None,
            for_each: None,
            arguments: Arguments::empty(span),
            span,
        };
        self.provider_repetition(&mut block, &content);
        match file.providers.insert(reference.clone(), TestProvider { block, mock: Some(mock) }) {
            Some(other) if other.mock.is_some() || self.dialect == Dialect::Terraform => {
                let detail =
                    format!("This file has two blocks for {reference}. Give one an alias.");
                Err(self.diags.error(
                    span.max(other.block.span),
                    "Duplicate provider block",
                    detail,
                ))
            }
            _ => Ok(()),
        }
    }

    pub fn mock_file(&mut self, mock: &mut Mock, body: &Body) {
        let content = Content::all(body, &MOCK_FILE, self.diags);
        self.mock_contents(mock, &content);
    }

    fn mock_contents(&mut self, mock: &mut Mock, content: &Content) {
        for (kind, mode) in [("mock_resource", Mode::Managed), ("mock_data", Mode::Data)] {
            for block in content.blocks(kind) {
                let inner = Content::all(&block.body, &DEFAULTS, self.diags);
                let (name, canned) =
                    (&block.labels[0].text, self.canned(block, &inner, "defaults"));
                if let Some(first) = mock.defaults.insert((mode, name.clone()), canned) {
                    let first = self.sources.locate(first.span);
                    let detail = format!("{name} already has defaults at {first}. Merge the two.");
                    self.diags.error(block.header, format!("Duplicate {kind} block"), detail);
                }
            }
        }
        mock.overrides.extend(self.overrides(content));
    }

    pub(super) fn overrides(&mut self, content: &Content) -> Vec<Override> {
        let mut targets = BTreeSet::new();
        let mut all = Vec::new();
        for block in content.blocks.iter().filter(|block| block.kind.starts_with("override_")) {
            let Ok(found) = self.override_block(block) else { continue };
            if !targets.insert(found.target.clone()) {
                let detail = format!("{} is already overridden here. Merge the two.", found.target);
                self.diags.error(block.header, format!("Duplicate {} block", block.kind), detail);
            }
            all.push(found);
        }
        all
    }

    fn override_block(&mut self, block: &Block) -> Result<Override, Reported> {
        let (layout, values, mode, noun) = match block.kind.as_str() {
            "override_resource" => (OBJECT, "values", Some(Mode::Managed), "a managed resource"),
            "override_data" => (OBJECT, "values", Some(Mode::Data), "a data source"),
            _ => (MODULE, "outputs", None, "a module call"),
        };
        let content = Content::all(&block.body, &layout, self.diags);
        let attribute = content.require("target", self.diags)?;
        let written = self.traversal(&attribute.expr)?;
        let target = target(&written, self.diags)?;
        if target.mode() != mode {
            let detail = format!("The target of {} must be {noun}.", block.kind);
            return Err(self.diags.error(written.span, "Invalid override target", detail));
        }
        Ok(Override {
            target,
            target_span: written.span,
            canned: self.canned(block, &content, values),
        })
    }

    fn canned(&mut self, block: &Block, content: &Content, name: &str) -> Canned {
        let values = content.get(name).map(|attribute| attribute.expr.clone());
        Canned { values, during: self.during(content), span: block.header }
    }

    fn during(&mut self, content: &Content) -> Option<Step> {
        self.keyword(&content.get("override_during")?.expr, "override_during", &STEPS).ok()
    }
}
