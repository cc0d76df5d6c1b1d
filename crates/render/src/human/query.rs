//! The results of a query.

use terrane_plan::{Found, Listing};
use terrane_value::json;

use crate::text::Text;

/// A line for each object, in columns, and then an empty line. Nothing if there are no objects.
pub fn listing(listing: &Listing) -> String {
    let identities: Vec<_> = listing.found.iter().map(identity).collect();
    let width = identities.iter().map(|it| it.chars().count()).max().unwrap_or_default();
    let mut out = Text::new(false);
    for (found, identity) in listing.found.iter().zip(identities) {
        let line = format!("{}   {identity:width$}   {}", listing.addr, found.display_name);
        out.foreign(line.replace('\n', "\\n")).push("\n");
    }
    if !out.is_empty() {
        out.push("\n");
    }
    out.finish()
}

fn identity(found: &Found) -> String {
    let fields = found.identity.as_fields().into_iter().flat_map(|fields| fields.iter());
    let pairs = fields.map(|(name, value)| match value.as_str() {
        Some(text) => format!("{name}={text}"),
        None => format!("{name}={}", json::encode_plain(value).unwrap_or_default()),
    });
    pairs.collect::<Vec<_>>().join(",")
}
