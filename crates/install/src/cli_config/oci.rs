//! `oci_credentials` and `oci_default_credentials`.

use std::path::Path;

use terrane_diag::Diagnostic;

use super::Reader;
use super::syntax::Item;
use crate::oci::Credential;

const HELPER: &str = "docker_credentials_helper";
const FIELDS: [&str; 5] = ["username", "password", "access_token", "refresh_token", HELPER];
const DISCOVER: &str = "discover_ambient_credentials";
const FILES: &str = "docker_style_config_files";

impl Reader<'_> {
    pub(super) fn oci_credentials(&mut self, block: &Item) -> Result<(), Diagnostic> {
        block.allow_only(&FIELDS)?;
        let text = |name| block.find(name)?.map(Item::text).transpose();
        let [user, password, access, refresh, helper] = FIELDS.map(text);
        let credential = match (user?, password?, access?, refresh?, helper?) {
            (Some(user), Some(password), None, None, None) => {
                Credential::Password(user.into(), password.into())
            }
            (None, None, access, refresh, None) if access.or(refresh).is_some() => {
                Credential::Tokens {
                    access: access.map(Into::into),
                    refresh: refresh.map(Into::into),
                }
            }
            (None, None, None, None, Some(name)) => helper_named(block, name)?,
            _ => {
                return Err(block.invalid(format!(
                    "Give either username and password, or access_token and refresh_token, or {HELPER}."
                )));
            }
        };
        self.config.oci.explicit.push((block.key.clone(), credential));
        Ok(())
    }

    pub(super) fn oci_default_credentials(&mut self, block: &Item) -> Result<(), Diagnostic> {
        block.allow_only(&[DISCOVER, FILES, HELPER])?;
        let oci = &mut self.config.oci;
        if let Some(files) = block.find(FILES)? {
            let folder = self.file.parent().unwrap_or(Path::new(""));
            oci.docker_files = files.texts()?.into_iter().map(|name| folder.join(name)).collect();
        }
        if block.find(DISCOVER)?.map(Item::flag).transpose()? == Some(false) {
            oci.docker_files.clear();
        }
        if let Some(helper) = block.find(HELPER)? {
            oci.explicit.push((String::new(), helper_named(helper, helper.text()?)?));
        }
        Ok(())
    }
}

fn helper_named(item: &Item, name: &str) -> Result<Credential, Diagnostic> {
    if name.is_empty() || name.contains(['/', '\\']) {
        return Err(item.invalid("Give what follows docker-credential- in the program's name."));
    }
    Ok(Credential::Helper(name.into()))
}
