//! What the engine asks of a provisioner.

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use terrane_value::{Str, Type, Value};
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;

use crate::{Attribute, Block, Problem, Reply};

#[async_trait]
pub trait Provisioner: Send + Sync {
    fn schema(&self) -> Arc<Block>;

    /// Faults that the schema cannot express. Parts of `config` may be unknown; none is quoted.
    fn validate(&self, _config: &Value) -> Vec<Problem> {
        Vec::new()
    }

    /// Why this provisioner could not use the connection. Parts of it may be unknown.
    fn validate_connection(&self, _connection: Option<&Value>) -> Vec<Problem> {
        Vec::new()
    }

    /// Sends its output a line at a time, and ends early when `stop` is cancelled.
    async fn run(
        &self,
        config: &Value,
        connection: Option<&Value>,
        output: UnboundedSender<String>,
        stop: CancellationToken,
    ) -> Reply<()>;
}

/// The arguments of a `connection` block, which is the same for every provisioner.
pub static CONNECTION_SCHEMA: LazyLock<Arc<Block>> = LazyLock::new(|| {
    const TEXTS: &str = "type user password timeout script_path private_key certificate \
        agent_identity host_key target_platform cacert bastion_host bastion_host_key bastion_user \
        bastion_password bastion_private_key bastion_certificate proxy_scheme proxy_host \
        proxy_user_name proxy_user_password";
    let groups = [
        ("host", Attribute::required(Type::String)),
        (TEXTS, Attribute::optional(Type::String)),
        ("port bastion_port proxy_port", Attribute::optional(Type::Number)),
        ("agent https insecure use_ntlm", Attribute::optional(Type::Bool)),
    ];
    let attributes = groups.iter().flat_map(|(names, attribute)| {
        names.split_whitespace().map(|name| (Str::from(name), attribute.clone()))
    });
    Arc::new(Block::new(attributes, []))
});
