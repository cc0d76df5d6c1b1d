//! The differences from Terraform that are meant.

use std::sync::LazyLock;

use regex::RegexSet;

use crate::ask::Answer;

/// Patterns for "EXPRESSION => THEIRS => OURS".
const PATTERNS: &[&str] = &[
    // Terraform calls two sets unequal though their unknown parts may make them equal.
    r"^\(.*set.* [=!]= .* => \S*(true|false|null).* => \S*unknown\(bool",
    // Terraform compares attributes in random order, and stops at the first unknown one.
    r"^(\(.* [=!]= |contains\().*\{.* => \S*unknown\(bool.* => \S*(true|false|null)",
    // Terraform calls two values unequal when each has a part of unknown type that the other lacks.
    r"^\(.*local\.u\b.* [=!]= .*local\.u\b.* => \S*(true|false|null).* => \S*unknown\(bool",
    // Terraform fails to convert an object whose attributes become maps only on the way.
    r"^\(.* \? .*tomap\(\{\}\).* => error => \S*(map|null\(map)",
    // Terraform keeps the old element type when a set with unknown elements becomes a list.
    r"^\w+\(.*set.* => error => \S*unknown\(",
    // Terraform finds no match at all once it meets an unknown in the search set.
    r"^matchkeys\(.* => (.*\)\[\]\)?|null\(list.*) => ",
    // Terraform stops advancing the later lists for a row that has an unknown, and so mixes up rows.
    r"^formatlist\(.*, .*, .* => \S*list\[.*unknown\(string.* => \S*list\[.*unknown\(string",
    // Terraform fixes the length and order of a set that has unknown elements.
    r"^reverse\(.*set.* => \S*list\[.*unknown.* => \S*unknown\(list",
    // Terraform takes a marked value of unknown type not to be a list, and so drops its marks.
    r"^flatten\(.*(sensitive|ephemeral).* => .*unknown\(any\).* => \S*unknown\(any\)",
    // Terraform gives a prefix outside the parent for a negative argument.
    r"^cidrsubnet\(.*-.* => .* => error$",
    // Terraform finds no room in a prefix that starts at the lowest address.
    r#"^cidrsubnets\(.*"0\.0\.0\.0/0".* => error => "#,
    // Terraform skips an argument that does not convert, as if it were null.
    r"^coalesce\(.* => .*(list|set|map|[\[{]).* => error$",
    // Terraform notices a malformed pattern only if matching gets that far.
    r"^fileset\(.* => \S*set\(string\)\[\]\)? => error$",
    // Terraform notices that an unknown template is no string only once it is known.
    r"^\[for t in \[\(local\.u .*templatestring\(.* => \S*unknown\(string.* => error$",
];

pub fn covers(expression: &str, theirs: &Answer, ours: &Answer) -> bool {
    static INTENDED: LazyLock<RegexSet> =
        LazyLock::new(|| RegexSet::new(PATTERNS).expect("valid patterns"));
    *ours != Answer::Crash && INTENDED.is_match(&format!("{expression} => {theirs} => {ours}"))
}
