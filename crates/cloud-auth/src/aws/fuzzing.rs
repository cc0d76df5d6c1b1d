//! The fuzz targets' way in to the shared files. No credential is looked for.

use super::{Profiles, Settings};
use crate::Environment;

pub async fn shared_files(path: &str) {
    let files = vec![path.to_owned()];
    let settings =
        Settings { config_files: files.clone(), credentials_files: files, ..Settings::default() };
    let environment = Environment::new(|_| None);
    let profiles = Profiles::new(&settings, &environment);
    if let Ok(profile) = profiles.named("a").await {
        let _ = profiles.endpoints(&profile, &environment).await;
    }
}
