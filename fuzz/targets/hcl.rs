//! Native syntax as a file, an expression and a template; the formatter; the evaluator.
#![no_main]

use terrane_diag::Diagnostics;
use terrane_fuzz::{diagnosed, read_body, read_expression, source};
use terrane_syntax::{format, parse_expression, parse_file, parse_template};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = source("main.tf", &String::from_utf8_lossy(bytes));
    diagnosed(&file, |diags| read_body(&parse_file(&file, diags), diags));
    diagnosed(&file, |diags| read_expression(&parse_expression(&file, diags), diags));
    diagnosed(&file, |diags| read_expression(&parse_template(&file, diags), diags));
    if let Ok(once) = diagnosed(&file, |diags| format(&file, diags)) {
        let mut diags = Diagnostics::default();
        let twice = format(&source("main.tf", &once), &mut diags);
        assert_eq!(twice.ok().as_ref(), Some(&once), "{diags:?}");
    }
});
