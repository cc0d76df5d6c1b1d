//! The fuzz targets' way in to this crate's private parsers.

use terrane_syntax::Dialect;

use crate::Surroundings;
use crate::backends::hosted::run::archive::Rules;
use crate::backends::hosted::run::log::split_lines;
use crate::backends::pg::parameters;

pub fn postgres(text: &str) {
    parameters::stored_password(text, ["h", "5432", "d", "u"]);
    let read =
        |text: &str| parameters::read(text, &Surroundings::new(Dialect::Terraform, |_| None));
    let Ok(mut given) = read(text) else { return };
    // A URL's query can have keys that no pair can.
    given.retain(|key, _| !key.is_empty() && key.chars().all(|it| it.is_ascii_alphanumeric()));
    let quoted = |value: &str| value.replace('\\', r"\\").replace('\'', r"\'");
    let pairs = given.iter().map(|(key, value)| format!("{key}='{}' ", quoted(value)));
    assert_eq!(read(&pairs.collect::<String>()).ok(), Some(given));
}

/// The first line is a folder, and the rest are the rules of a `.terraformignore`.
pub fn ignore_rules(text: &str) {
    let (folder, rules) = text.split_once('\n').unwrap_or((text, ""));
    let Ok(rules) = Rules::parse(rules) else { return };
    assert!(!rules.ignores_all_in(folder) || rules.ignores(&format!("{folder}/a")));
}

/// A log has the same lines wherever its pages end.
pub fn log_pages(log: &[u8]) {
    let lines = |page_size: usize| {
        let (mut lines, mut pending) = (Vec::new(), Vec::new());
        for page in log.chunks(page_size) {
            split_lines(page, &mut pending, |line| lines.push(line.to_vec()));
        }
        (lines, pending)
    };
    assert_eq!(lines(3), lines(usize::MAX));
}
