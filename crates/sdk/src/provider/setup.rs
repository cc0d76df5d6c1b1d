//! From a `provider` block and the environment to what handlers are given.

use std::sync::Arc;

use parking_lot::Mutex;
use terrane_provider::Problem;
use terrane_value::Value;

use crate::access::required_text;
use crate::convert::typed;
use crate::table::Presence;
use crate::{Access, Error, Result, Schema, Table};

/// What a `provider` block becomes, and every handler gets: usually a client.
pub trait Api: Sized + Send + Sync + 'static {
    /// Whether [`Self::configure`] can cope with unknown values. If not, it is not called with
    /// them; plans still work, and stored objects are not refreshed.
    const TAKES_UNKNOWNS: bool = false;

    /// The arguments of the `provider` block.
    fn schema() -> Schema;

    /// Write it as an `async fn`.
    fn configure(setup: &Setup) -> impl Future<Output = Result<Self>> + Send;
}

/// Looks up an environment variable.
pub type Environment = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

/// What a provider is configured from.
pub struct Setup {
    /// The `provider` block, with what its [variables](crate::Field::env) and defaults add.
    pub config: Value,
    /// The version of the program that runs the provider.
    pub tool_version: String,
    pub(crate) environment: Environment,
    pub(crate) warnings: Mutex<Vec<Problem>>,
}

impl Setup {
    /// A string of the configuration that must be there.
    pub fn text(&self, path: &str) -> Result<&str> {
        required_text(&self.config, path)
    }

    /// An environment variable that is set and not empty. Tests can supply these.
    pub fn env(&self, name: &str) -> Option<String> {
        (self.environment)(name).filter(|text| !text.is_empty())
    }

    pub fn warn(&self, title: impl Into<String>, detail: impl Into<String>) {
        self.warnings.lock().push(Problem::warning(title, detail));
    }

    /// Fills in each absent argument from the environment or its default.
    pub(crate) fn complete(&mut self, table: &Table) -> Result<()> {
        for field in table.fields() {
            let name = field.name();
            if !self.config.get(name).is_some_and(Value::is_null) {
                continue;
            }
            let found = field.environment.iter().find_map(|it| Some((it, self.env(it)?)));
            let value = match (found, &field.default) {
                (Some((variable, text)), _) => {
                    typed(&flag_spelling(text, field).into(), field.ty()).map_err(|error| {
                        Error::new(format!("{variable} cannot be used: {error}."))
                    })?
                }
                (None, Some(default)) => default.clone(),
                (None, None) if field.presence == Presence::Required => {
                    let variables = field.environment.join(" or ");
                    return Err(Error::new(format!(
                        "Set {name:?} in the provider block, or {variables} in the environment."
                    )));
                }
                (None, None) => continue,
            };
            self.config = self.config.with(name, value)?;
        }
        Ok(())
    }
}

/// People write `True` and `TRUE` in variables too.
fn flag_spelling(text: String, field: &crate::Field) -> String {
    if field.ty == terrane_value::Type::Bool { text.to_lowercase() } else { text }
}
