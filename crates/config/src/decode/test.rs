//! The blocks of a test file, apart from mocks and overrides.

use std::collections::{BTreeMap, BTreeSet};

use terrane_addr::{Mode, ModulePath, Target};
use terrane_diag::{Diagnostics, Reported};
use terrane_expr::evaluate_literal;
use terrane_syntax::{Attribute, Block, Body, Dialect, Expr, StepKey, Traversal};
use terrane_value::Str;

use super::{Decoder, traversals};
use crate::content::{Content, Layout};
use crate::suite::{ExpectedFailure, RunModule, RunOptions, Step, TestFile, TestProvider, TestRun};
use crate::{Module, ModuleCall};

const FILE: Layout = Layout {
    attributes: &[],
    blocks: &[
        ("mock_provider", 1),
        ("override_data", 0),
        ("override_module", 0),
        ("override_resource", 0),
        ("provider", 1),
        ("run", 1),
        ("test", 0),
        ("variable", 1),
        ("variables", 0),
    ],
};
const TEST: Layout = Layout { attributes: &["parallel"], blocks: &[] };
const RUN: Layout = Layout {
    attributes: &["command", "expect_failures", "parallel", "providers", "state_key"],
    blocks: &[
        ("assert", 0),
        ("module", 0),
        ("override_data", 0),
        ("override_module", 0),
        ("override_resource", 0),
        ("plan_options", 0),
        ("variables", 0),
    ],
};
const OPTIONS: Layout =
    Layout { attributes: &["mode", "refresh", "replace", "target"], blocks: &[] };
const MODULE: Layout = Layout { attributes: &["source", "version"], blocks: &[] };
pub(super) const STEPS: [(&str, Step); 2] = [("apply", Step::Apply), ("plan", Step::Plan)];

impl Decoder<'_> {
    /// `path` is what the paths of its runs' modules begin with.
    pub fn test_file(&mut self, name: &str, path: &ModulePath, body: &Body) -> TestFile {
        let content = Content::all(body, &FILE, self.diags);
        let mut module = Module::empty(self.dialect);
        for block in content.blocks("variable") {
            let _: Result<(), Reported> = self.variable(&mut module, block);
        }
        for block in content.blocks("provider") {
            let _: Result<(), Reported> = self.provider(&mut module, block);
        }
        let mut file = TestFile {
            name: name.into(),
            path: path.clone(),
            variables: self.test_variables(&content),
            overrides: self.overrides(&content),
            declared: module.variables,
            ..TestFile::default()
        };
        for (name, block) in module.providers {
            if block.version.is_some() && self.dialect == Dialect::Terraform {
                let detail = "Put the constraint in the module's required_providers.";
                self.diags.error(
                    block.span,
                    "Version constraints are not allowed in test files",
                    detail,
                );
            }
            file.providers.insert(name, TestProvider { block, mock: None });
        }
        for block in content.blocks("mock_provider") {
            let _: Result<(), Reported> = self.mock_provider(&mut file, block);
        }
        let settings =
            content.single("test", self.diags).map(|it| Content::all(&it.body, &TEST, self.diags));
        let parallel = settings.and_then(|it| self.flag(&it, "parallel")).unwrap_or(false);
        let mut names = BTreeSet::new();
        for block in &content.blocks {
            if block.kind != "run" {
                file.named_runs.append(&mut named(&block.body, "run"));
                continue;
            }
            let run = self.run(block, path, parallel);
            if !names.insert(run.name.clone()) && self.dialect == Dialect::Terraform {
                let detail = format!("This file already has a run {:?}. Rename one.", run.name);
                self.diags.error(block.header, "Duplicate run block", detail);
            }
            file.runs.push(run);
        }
        file
    }

    fn test_variables(&mut self, content: &Content) -> BTreeMap<Str, Attribute> {
        let block = content.single("variables", self.diags);
        let attributes = block.into_iter().flat_map(|block| block.body.attributes(self.diags));
        attributes.map(|attribute| (attribute.name.clone(), attribute)).collect()
    }

    fn run(&mut self, block: &Block, path: &ModulePath, parallel: bool) -> TestRun {
        let name = block.labels[0].text.clone();
        self.check_name(&block.labels[0], "run block");
        let content = Content::all(&block.body, &RUN, self.diags);
        let command =
            content.get("command").and_then(|it| self.keyword(&it.expr, "command", &STEPS).ok());
        let mut faults = Diagnostics::default();
        let options = content.single("plan_options", self.diags);
        let module = content.single("module", self.diags);
        let expected = self.traversals_of(&content, "expect_failures");
        let mut run = TestRun {
            command: command.unwrap_or(Step::Apply),
            options: options.map(|it| self.run_options(it, &mut faults)).unwrap_or_default(),
            variables: self.test_variables(&content),
            module: module.and_then(|it| self.run_module(it, path.child(name.clone()), &name).ok()),
            providers: content
                .get("providers")
                .map(|it| self.passed_providers(&it.expr))
                .unwrap_or_default(),
            overrides: self.overrides(&content),
            asserts: self.conditions(&content, "assert"),
            expected_failures: expected
                .iter()
                .filter_map(|it| expected_failure(it, &mut faults).ok())
                .collect(),
            state_key: None,
            parallel: self.flag(&content, "parallel").unwrap_or(parallel),
            named_runs: named(&block.body, "run"),
            named_variables: named(&block.body, "var"),
            span: block.header,
            name,
            faults,
        };
        self.set_text(&mut run.state_key, &content, "state_key");
        run
    }

    fn traversals_of(&mut self, content: &Content, name: &str) -> Vec<Traversal> {
        let items = content.get(name).map(|it| self.list(&it.expr)).unwrap_or_default();
        items.iter().filter_map(|item| self.traversal_or_quoted(item).ok()).collect()
    }

    fn run_options(&mut self, block: &Block, faults: &mut Diagnostics) -> RunOptions {
        const MODES: [(&str, bool); 2] = [("normal", false), ("refresh-only", true)];
        let content = Content::all(&block.body, &OPTIONS, self.diags);
        let mode = content.get("mode").and_then(|it| self.keyword(&it.expr, "mode", &MODES).ok());
        let mut options = RunOptions {
            refresh_only: mode.unwrap_or(false),
            skip_refresh: self.flag(&content, "refresh") == Some(false),
            ..RunOptions::default()
        };
        if let Some(refresh) =
            content.get("refresh").filter(|_| options.refresh_only && options.skip_refresh)
        {
            let detail = "A refresh-only plan that does not refresh would do nothing.";
            self.diags.error(refresh.span, "Incompatible plan options", detail);
        }
        for written in self.traversals_of(&content, "target") {
            options.targets.extend(target(&written, faults));
        }
        for written in self.traversals_of(&content, "replace") {
            match target(&written, faults) {
                Ok(Target::Resource(it)) if it.resource.mode == Mode::Managed => {
                    options.replace.push(it.instance(Default::default()));
                }
                Ok(Target::Instance(it)) if it.resource.mode == Mode::Managed => {
                    options.replace.push(it)
                }
                Ok(_) => {
                    _ = faults.error(
                        written.span,
                        "Invalid address",
                        "Only a managed resource can be replaced.",
                    )
                }
                Err(Reported) => {}
            }
        }
        options
    }

    fn run_module(
        &mut self,
        block: &Block,
        path: ModulePath,
        name: &Str,
    ) -> Result<RunModule, Reported> {
        let content = Content::all(&block.body, &MODULE, self.diags);
        let source = content.require("source", self.diags)?.expr.clone();
        let mut call = ModuleCall::blank(name.clone(), source, block.header);
        call.version_expr = content.get("version").map(|it| it.expr.clone());
        call.settle(evaluate_literal, self.diags)?;
        Ok(RunModule { call, path, config: None })
    }
}

pub(super) fn target(written: &Traversal, diags: &mut Diagnostics) -> Result<Target, Reported> {
    Target::from_traversal(written)
        .map_err(|error| diags.error(written.span, "Invalid address", error.to_string()))
}

fn expected_failure(
    written: &Traversal,
    diags: &mut Diagnostics,
) -> Result<ExpectedFailure, Reported> {
    let object = match (written.root.as_str(), &written.steps[..]) {
        ("var" | "output" | "check", [step]) if matches!(step.key, StepKey::Attribute(_)) => {
            Some(written.to_string())
        }
        ("var" | "output" | "check" | "local" | "module" | "run", _) => None,
        _ => Target::from_traversal(written).ok().map(|resource| resource.to_string()),
    };
    object.map(|object| ExpectedFailure { object, span: written.span }).ok_or_else(|| {
        let detail = "Name a variable, output, check, resource or data source of the module under \
                      test, as in var.size. Only those have conditions that can fail.";
        diags.error(written.span, "Invalid `expect_failures` reference", detail)
    })
}

/// Each NAME of a `ROOT.NAME` in a body, at any depth.
fn named(body: &Body, root: &str) -> BTreeSet<Str> {
    let name_in = |traversal: &Traversal| match &traversal.steps.first()?.key {
        StepKey::Attribute(name) | StepKey::String(name) if traversal.root == root => {
            Some(name.clone())
        }
        _ => None,
    };
    let names_in = |expr: &Expr| Vec::from_iter(traversals(expr).into_iter().filter_map(name_in));
    // Nested blocks are reported as faults here, and read on the next line.
    let own = body.attributes(&mut Diagnostics::default());
    let nested = body.native_blocks().flat_map(|block| named(&block.body, root));
    own.iter().flat_map(|attribute| names_in(&attribute.expr)).chain(nested).collect()
}
