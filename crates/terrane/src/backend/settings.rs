//! The arguments of `backend "local"`, from its block and from `-backend-config`.

use serde::{Deserialize, Serialize};
use terrane_backend::workspace::Layout;
use terrane_config::{Disk, Files, Module};
use terrane_diag::{Diagnostic, Diagnostics, Reported, Secrecy, Span, did_you_mean};
use terrane_expr::evaluate_literal;
use terrane_syntax::{parse_file, read_source};
use terrane_value::{Type, Value, convert};

use crate::args::Flag;
use crate::context::{Context, OrReport};
use crate::io_error;

pub const LOCAL: &str = "local";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    pub path: Option<String>,
    pub workspace_dir: Option<String>,
}

impl Settings {
    pub fn layout(&self) -> Layout {
        let default = Layout::default();
        Layout {
            path: self.path.as_ref().map_or(default.path, Into::into),
            workspace_dir: self.workspace_dir.as_ref().map_or(default.workspace_dir, Into::into),
        }
    }

    /// What the module's `backend` block sets, if it has one. Refuses what we could not honour.
    pub fn declared(
        context: &Context,
        root: &Module,
        diags: &mut Diagnostics,
    ) -> Result<Option<Self>, Reported> {
        let remote = root.backend.as_ref().filter(|backend| backend.kind != LOCAL);
        diags.extend(remote.map(|backend| {
            unsupported(&format!("the {:?} backend", backend.kind)).at(backend.span)
        }));
        diags.extend(
            root.cloud.as_ref().map(|cloud| unsupported("the cloud block").at(cloud.span())),
        );
        diags.extend(
            root.encryption.as_ref().map(|block| unsupported("state encryption").at(block.span())),
        );
        diags.check()?;
        let Some(backend) = &root.backend else { return Ok(None) };

        let mut settings = Self::default();
        for attribute in backend.arguments.attributes(diags).into_values() {
            let value = context.evaluate_early(root, &attribute.expr, diags);
            diags.check()?;
            settings.set(&attribute.name, &value, Some(attribute.span), diags);
        }
        diags.check().map(|()| Some(settings))
    }

    /// Adds what `-backend-config` sets: `NAME=VALUE`, or the name of a file of arguments.
    pub fn with_flags(
        mut self,
        context: &Context,
        diags: &mut Diagnostics,
    ) -> Result<Self, Reported> {
        for text in context.args.texts(Flag::BackendConfig).filter(|text| !text.is_empty()) {
            if let Some((name, value)) = text.split_once('=') {
                self.set(name, &Value::string(value), None, diags);
                continue;
            }
            let bytes = Disk.read(text.as_ref()).map_err(|error| io_error("read", text, error));
            let file = read_source(
                context.sources,
                text,
                bytes.or_report(diags)?,
                Secrecy::Secret,
                diags,
            )?;
            for attribute in parse_file(&file, diags).attributes(diags) {
                let value = evaluate_literal(&attribute.expr, diags);
                self.set(&attribute.name, &value, Some(attribute.span), diags);
            }
        }
        diags.check().map(|()| self)
    }

    /// The checksum by which the peers notice a changed block: cty's hash of the type and arguments.
    pub fn hash(&self) -> u64 {
        let [path, folder] = [&self.path, &self.workspace_dir]
            .map(|text| text.as_ref().map_or("~".to_owned(), |text| format!("{text:?}")));
        crc32fast::hash(format!("<{LOCAL:?};<{path};{folder};>;>").as_bytes()).into()
    }

    fn set(&mut self, name: &str, value: &Value, span: Option<Span>, diags: &mut Diagnostics) {
        let mut refuse =
            |detail| diags.push(Diagnostic::error("Invalid backend argument", detail).at(span));
        let slot = match name {
            "path" => &mut self.path,
            "workspace_dir" => &mut self.workspace_dir,
            _ => {
                let hint = did_you_mean(name, ["path", "workspace_dir"]);
                return refuse(format!("The local backend has no argument {name:?}.{hint}"));
            }
        };
        let text = convert(value, &Type::String).ok().filter(|text| text.marks().is_empty());
        match text.as_ref().and_then(Value::as_str) {
            _ if value.is_null() => *slot = None,
            Some(text) if !text.is_empty() => *slot = Some(text.to_string()),
            _ => refuse(format!("{name:?} must be a path. It cannot be empty or sensitive.")),
        }
    }
}

pub fn unsupported(what: &str) -> Diagnostic {
    Diagnostic::error(
        "Unsupported state storage",
        format!(
            "Terrane keeps states only in plain local files, and does not support {what}. It has \
             stopped, because another state would give a wrong plan. Use Terraform or OpenTofu here."
        ),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_the_one_that_terraform_records() {
        let settings = Settings { path: Some("k/s.tfstate".into()), workspace_dir: None };
        assert_eq!(settings.hash(), 2105641109);
    }
}
