//! The fuzz targets' way in to what users and clusters write.

use serde_json::Value as Json;
use serde_json::value::to_raw_value;

use super::openapi::Reader;
use super::{Address, convert};
use crate::api::{FieldPath, Owned};
use crate::functions::scalar::{READING, WRITING};
use crate::typed::quantity::Quantity;

pub fn scalars(text: &str) {
    let _ = (Address::parse(text), FieldPath::parse(text));
    if let Some(amount) = Quantity::parse(text).filter(|_| !text.starts_with(['+', '-'])) {
        assert!(Quantity::parse(&format!("-{text}")).unwrap() <= amount);
    }
}

pub fn yaml(text: &str) {
    for document in terrane_yaml::decode_all(text, READING).unwrap_or_default() {
        let written = terrane_yaml::encode(&document, WRITING).unwrap();
        match terrane_yaml::decode_all(&written, READING) {
            // A key that starts with a non-breaking space is written bare, which we refuse to read.
            Err(error) => assert_eq!(error.rule, terrane_yaml::FALSE_INDENT),
            Ok(read) => assert_eq!(read, [document], "{written}"),
        }
    }
}

/// The text is JSON with a `schema`, the `definitions` that it refers to, an `object` and a `path`.
pub fn typed_object(text: &str) {
    let Ok(json) = serde_json::from_str::<Json>(text) else { return };
    let definitions = json["definitions"].as_object().into_iter().flatten();
    let definitions = definitions.map(|(name, it)| (name.clone(), to_raw_value(it).unwrap()));
    let shapes = Reader::new(&definitions.collect()).shapes(&json["schema"]);
    let object = &json["object"];
    let _ = convert::to_json(&shapes.whole, &convert::from_json(&shapes.whole, object));
    convert::settable(&shapes.settable, object.clone());
    let owned = Owned::by("Terraform", object);
    owned.retain(&mut owned.extract(object), object);
    if let Some(path) = json["path"].as_str().and_then(FieldPath::parse) {
        let _ = (path.find(object), shapes.whole.at(&path));
    }
}
