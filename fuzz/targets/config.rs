//! The loader: modules, overrides, tests, mocks, queries and variables files, in either syntax.
#![no_main]

use std::path::Path;
use std::sync::{Arc, LazyLock};

use terrane_config::inputs::{self, Argument};
use terrane_config::{Config, LoadOptions, Loader, Purpose, Snapshot};
use terrane_diag::Diagnostics;
use terrane_fuzz::{scope, with_sources};
use terrane_provider::{Attribute, Block, NestedBlock, Nesting};
use terrane_syntax::Dialect;
use terrane_value::Type;

/// The loader evaluates expressions itself, so nothing may spell a function that reads the disk.
const IMPURE: [&str; 6] = ["file", "template", "abspath", "pathexpand", "bcrypt", "\\u"];

/// The name of each piece of the input, in native syntax and in JSON.
const NAMES: [[&str; 2]; 7] = [
    ["main.tf", "main.tf.json"],
    ["m/main.tf", "m/main.tf.json"],
    ["override.tf", "override.tf.json"],
    ["a.tftest.hcl", "a.tftest.json"],
    ["m/a.tfmock.hcl", "m/a.tfmock.json"],
    ["a.tfquery.hcl", "a.tfquery.json"],
    ["terraform.tfvars", "terraform.tfvars.json"],
];

/// Has every kind of nesting, under names of one letter.
static SCHEMA: LazyLock<Arc<Block>> = LazyLock::new(|| {
    let object = Type::object([("id".into(), Type::String)]);
    let inner = || Block::of([("id", Attribute::required(Type::String))]);
    let attributes = [
        ("id", Attribute::computed(Type::String)),
        ("input", Attribute::optional(Type::Dynamic)),
        ("a", Attribute::optional(Type::set(object))),
        ("n", Attribute { optional: true, ..Attribute::nested(Nesting::List, inner()) }),
    ];
    let nestings = [Nesting::Single, Nesting::Group, Nesting::List, Nesting::Set, Nesting::Map];
    let around = |block: Block| {
        let names = ["o", "g", "l", "s", "m"].into_iter().zip(nestings);
        let blocks = names.map(|(name, it)| (name.into(), NestedBlock::new(it, block.clone())));
        Block::new(attributes.clone().map(|(name, it)| (name.into(), it)), blocks)
    };
    Arc::new(around(around(inner())))
});

fn bind_resources(config: &Config, diags: &mut Diagnostics) {
    for block in config.root().resources.values() {
        let body = block.arguments.bind(&SCHEMA, diags);
        body.visit_free(&mut |_| {});
        body.evaluate(&scope(), diags);
        config.resolve_provider(terrane_config::ModuleId::ROOT, &block.provider);
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    if IMPURE.iter().any(|word| text.contains(word)) {
        return;
    }
    let mut snapshot = Snapshot::default();
    for (piece, names) in bytes.split(|byte| *byte == 0).zip(NAMES).filter(|it| !it.0.is_empty()) {
        snapshot.files.insert(names[usize::from(piece.starts_with(b"{"))].into(), piece.into());
    }
    snapshot.module_dirs.insert("module.remote".into(), "m".into());
    for (dialect, purpose) in
        [(Dialect::Terraform, Purpose::Evaluate), (Dialect::OpenTofu, Purpose::Test)]
    {
        with_sources(|sources, diags| {
            let loader = Loader { sources, dialect, files: &snapshot, modules: &snapshot };
            let options = LoadOptions { purpose, queries: true, ..LoadOptions::default() };
            let config = loader.load_with(Path::new("."), options, diags);
            if !diags.has_errors() {
                config.requirements();
                bind_resources(&config, diags);
            }
            loader.load_suite(&config, "tests", options, diags);
            let flags = Vec::from_iter(
                text.split('\0').nth(NAMES.len()).map(|it| Argument::Var(it.into())),
            );
            inputs::collect_from(config.root(), &flags, &|_| None, &snapshot, sources, diags);
        });
    }
});
