//! The provisioner that copies a file, a folder or some text to another machine.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use terrane_expr::functions::from_home;
use terrane_provider::{Attribute, Block, Problem, Provisioner, Reply};
use terrane_value::{Type, Value};
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;

use crate::arguments::{Arguments, Text};
use crate::connection::Connection;
use crate::ssh::{self, Failure, Remote, Upload};

const FILE_MODE: u32 = 0o644;

pub struct File {
    pub agent_socket: Option<PathBuf>,
}

#[async_trait]
impl Provisioner for File {
    fn schema(&self) -> Arc<Block> {
        Arc::new(Block::of([
            ("content", Attribute::optional(Type::String)),
            ("destination", Attribute::required(Type::String)),
            ("source", Attribute::optional(Type::String)),
        ]))
    }

    fn validate(&self, config: &Value) -> Vec<Problem> {
        Job::read(config).err().unwrap_or_default()
    }

    fn validate_connection(&self, connection: Option<&Value>) -> Vec<Problem> {
        Connection::check(connection)
    }

    async fn run(
        &self,
        config: &Value,
        connection: Option<&Value>,
        _output: UnboundedSender<String>,
        stop: CancellationToken,
    ) -> Reply<()> {
        let (job, connection) = match (Job::read(config), Connection::read(connection)) {
            (Ok(job), Ok(connection)) => (job, connection),
            (Err(problems), _) | (_, Err(problems)) => return Reply::from_problems(problems),
        };
        let work = async {
            let mut remote =
                Remote::connect(&connection, self.agent_socket.as_deref(), None).await?;
            let marks = job.source.iter().fold(job.destination.marks, |all, it| all | it.marks);
            job.upload(&mut remote).await.map_err(|it| it.unless(marks).during("Upload failed"))
        };
        ssh::conclude("file", stop, work).await
    }
}

struct Job<'a> {
    source: Option<Text<'a>>,
    /// What is sent when there is no source.
    content: &'a str,
    destination: Text<'a>,
}

impl<'a> Job<'a> {
    fn read(config: &'a Value) -> Result<Self, Vec<Problem>> {
        let mut arguments = Arguments::new(config, "Invalid file provisioner configuration");
        arguments.require_one_of(&["source", "content"]);
        let job = Self {
            source: arguments.known("source").map(|_| arguments.required("source")),
            content: arguments.text("content").map_or("", |text| text.raw),
            destination: arguments.required("destination"),
        };
        arguments.finish(job)
    }

    async fn upload(&self, remote: &mut Remote<'_>) -> Result<(), Failure> {
        let destination = self.destination.raw;
        let Some(Text { raw: source, .. }) = self.source else {
            return remote.write(destination, FILE_MODE, self.content.as_bytes()).await;
        };
        let path = from_home(source);
        let own_name = path.file_name().unwrap_or_default();
        let mut upload;
        if !path.is_dir() {
            let (folder, given) = remote.platform().split(destination);
            upload = Upload::into_folder(remote, folder).await?;
            send(&mut upload, &path, if given.is_empty() { own_name } else { given.as_ref() })
                .await?;
        } else if own_name.is_empty() || source.ends_with('/') || source.ends_with("/.") {
            upload = Upload::into_folder(remote, destination).await?;
            send_contents(&mut upload, &path).await?;
        } else {
            upload = Upload::of_tree(remote, destination).await?;
            send(&mut upload, &path, own_name).await?;
        }
        upload.finish().await
    }
}

/// Follows links. A loop of them ends in the system's own error.
async fn send(upload: &mut Upload, path: &Path, name: &OsStr) -> Result<(), Failure> {
    let unreadable = |error| Failure::unreadable(path.display(), error);
    let metadata = fs::metadata(path).map_err(unreadable)?;
    if metadata.is_dir() {
        upload.enter_folder(name).await?;
        Box::pin(send_contents(upload, path)).await?;
        upload.leave_folder().await
    } else if metadata.is_file() {
        let file = fs::File::open(path).map_err(unreadable)?;
        upload.file(name, FILE_MODE, metadata.len(), file).await
    } else {
        Err(Failure::new(format!("{} is neither a file nor a folder", path.display())))
    }
}

async fn send_contents(upload: &mut Upload, folder: &Path) -> Result<(), Failure> {
    let unreadable = |error| Failure::unreadable(folder.display(), error);
    for entry in fs::read_dir(folder).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        send(upload, &entry.path(), &entry.file_name()).await?;
    }
    Ok(())
}
