//! The fuzz targets' way in to kubeconfig files.

use std::path::Path;

use crate::{Access, Selection, yaml};

/// `file` holds `text`. One that could name a file outside its own folder is read only as YAML.
pub fn kubeconfig(text: &str, file: &Path) {
    let json = yaml::to_json(text.trim_start_matches('\u{feff}')).map(|json| json.to_string());
    if json.is_some_and(|json| !json.contains("\"/") && !json.contains("..")) {
        let _ = Access::from_files(&[file.into()], &Selection::default());
    }
}
