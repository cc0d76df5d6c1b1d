//! Native syntax as a file, an expression and a template; the formatter; the evaluator.
#![no_main]

use terrane_diag::Diagnostics;
use terrane_fuzz::{diagnosed, read_body, read_expression, source};
use terrane_syntax::{
    Body, ExprKind, ItemKind, format, parse_expression, parse_file, parse_template,
};

/// Like the peers', the formatter takes one layer at a time off `"${"${a}"}"`.
fn wraps_twice(body: &Body) -> bool {
    let content = body.content(&|_: &str| Some(ItemKind::Either), &mut Diagnostics::default());
    let in_attribute = content.attributes.iter().any(|attribute| match attribute.expr.kind() {
        ExprKind::Interpolation(inner) => matches!(inner.kind(), ExprKind::Interpolation(_)),
        _ => false,
    });
    in_attribute || body.native_blocks().any(|block| wraps_twice(&block.body))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = source("main.tf", &String::from_utf8_lossy(bytes));
    let body = diagnosed(&file, |diags| parse_file(&file, diags));
    diagnosed(&file, |diags| read_body(&body, diags));
    diagnosed(&file, |diags| read_expression(&parse_expression(&file, diags), diags));
    diagnosed(&file, |diags| read_expression(&parse_template(&file, diags), diags));
    if let Ok(once) = diagnosed(&file, |diags| format(&file, diags)) {
        let mut diags = Diagnostics::default();
        let twice = format(&source("main.tf", &once), &mut diags);
        let twice = twice.unwrap_or_else(|_| panic!("{once:?} does not parse: {diags:?}"));
        if !wraps_twice(&body) {
            assert_eq!(twice, once);
        }
    }
});
