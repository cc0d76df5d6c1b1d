//! The fuzz targets' way in to import IDs and flat attributes.

use crate::resource::import;
use crate::schema::flat;

/// The flat attributes are lines of `KEY=VALUE`.
pub fn stored_names(text: &str) {
    if let Some(parts) = import::parts("p/{project}/{zone}:{name}", text) {
        assert_eq!(format!("p/{}/{}:{}", parts[0].1, parts[1].1, parts[2].1), text);
    }
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    flat::expand(&pairs.map(|(key, value)| (key.into(), value.into())).collect());
}
