//! The results of a query.

use terrane_plan::Listing;
use terrane_value::{Value, json};

use crate::text::Text;

/// A line for each object, in columns, and then an empty line. Nothing if there are no objects.
pub fn listing(listing: &Listing) -> String {
    let identities: Vec<_> = listing.found.iter().map(|found| identity(&found.identity)).collect();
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

pub(super) fn identity(identity: &Value) -> String {
    let fields = identity.as_fields().into_iter().flat_map(|fields| fields.iter());
    let pairs = fields.map(|(name, value)| match value.as_str() {
        Some(text) => format!("{name}={text}"),
        None if value.is_null() => format!("{name}=<null>"),
        None => format!("{name}={}", json::encode_plain(value).unwrap_or_default()),
    });
    pairs.collect::<Vec<_>>().join(",")
}
