//! The fuzz targets' way in to module sources and `terrane.lock`.

use std::path::Path;

use terrane_net::Url;

use super::source::Source;
use super::{ModuleLock, web};

/// `file` holds `text`.
pub fn modules(text: &str, file: &Path) {
    if let Ok(Some(lock)) = ModuleLock::read(file) {
        assert_eq!(serde_json::from_value::<ModuleLock>(serde_json::json!(lock)).unwrap(), lock);
    }
    let location = web::pointer_in(text).unwrap_or_else(|| text.into());
    let _ = Source::parse_location(&location, &Url::parse("https://example.com/a/b").unwrap());
    let Ok(source) = Source::parse(text) else { return };
    source.shown();
    assert!(!source.subdir.starts_with('/') && source.subdir.split('/').all(|part| part != ".."));
    // The manifest records this text. If it read back otherwise, no `init` would satisfy a plan.
    let recorded = Source::parse(&source.to_string());
    assert!(recorded.as_ref().is_ok_and(|it| it.is_same(&source)), "{source:?} {recorded:?}");
}
