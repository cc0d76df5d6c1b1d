//! Writes the manual page from the table.

use super::help;
use super::reference::require_current;
use super::table::{COMMANDS, EVERYWHERE, GLOBAL_OPTIONS};

const HEAD: &str = r#".\" Written from the command table by: UPDATE=1 cargo test --bin terrane current
.TH TERRANE 1 "" terrane "User Commands"
.SH NAME
terrane \- an infrastructure-as-code engine for Terraform and OpenTofu projects
.SH SYNOPSIS
.B terrane
[global options] COMMAND [options] [operands]
.SH DESCRIPTION
terrane plans and applies the configuration in the working folder.
It uses the .tf files, states and provider plugins of Terraform and OpenTofu.
The usual commands are
.BR init ", " plan " and " apply .
"#;

const TAIL: &str = r".SH EXIT STATUS
0 for success, and 1 for an error, an interrupt or a plan that was not approved.
.B plan \-detailed\-exitcode
gives 2 for changes, and
.B fmt \-check
3 for an unformatted file.
.SH SEE ALSO
The docs folder that came with this page, for environment variables, backends and all else.
";

/// Keeps text from being read as a request, an escape or a typographic dash.
fn literal(text: &str) -> String {
    format!(r"\&{}", text.replace('\\', r"\e").replace('-', r"\-"))
}

fn option(spelling: &str, meaning: &str) -> String {
    format!(".TP\n\\fB{}\\fR\n{}\n", literal(spelling), literal(meaning))
}

#[test]
fn the_manual_page_is_current() {
    let flag = |flag| option(&help::spelling(flag), &help::meaning(flag));
    let mut page = format!("{HEAD}.SH GLOBAL OPTIONS\n");
    page.extend(GLOBAL_OPTIONS.iter().map(|(spelling, meaning)| option(spelling, meaning)));
    page += ".SH OPTIONS OF EVERY COMMAND\n";
    page.extend(EVERYWHERE.map(flag));
    page += ".SH COMMANDS\n";
    for spec in COMMANDS {
        page += &format!(".SS {}\n{}.\n", literal(&help::usage(spec)), literal(spec.summary));
        page.extend(spec.own_flags().map(flag));
    }
    require_current("release/share/man/man1/terrane.1", &(page + TAIL));
}
