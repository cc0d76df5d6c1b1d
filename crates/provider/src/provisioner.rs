//! What the engine asks of a provisioner.

use std::sync::Arc;

use async_trait::async_trait;
use terrane_value::Value;
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;

use crate::{Block, Reply};

#[async_trait]
pub trait Provisioner: Send + Sync {
    fn schema(&self) -> Arc<Block>;

    /// Sends its output a line at a time, and ends early when `stop` is cancelled.
    async fn run(
        &self,
        config: &Value,
        connection: Option<&Value>,
        output: UnboundedSender<String>,
        stop: CancellationToken,
    ) -> Reply<()>;
}
