//! The object stores, each against a server that plays a script.

mod azurerm;
mod gcs;
mod s3;

use std::sync::{Arc, Mutex};

use serde_json::Value;
use terrane_backend::LockInfo;
use terrane_remote::{Expected, Fault, Service, Version};
use terrane_testkit::http::{Received, Reply, Server};

type Lines = Vec<(String, Reply)>;

/// Answers each request with the first unused line whose words are all in its description.
struct Script {
    server: Server,
    lines: Arc<Mutex<Lines>>,
}

fn describe(request: &Received) -> String {
    let operation = request.header("x-amz-target").unwrap_or_default();
    format!("{} {} {operation}", request.method, request.target)
}

impl Script {
    fn new() -> Self {
        let lines = Arc::new(Mutex::new(Lines::new()));
        let unused = lines.clone();
        let server = Server::start(move |request| {
            let (mut lines, description) = (unused.lock().unwrap(), describe(request));
            let fits = |words: &str| words.split(' ').all(|word| description.contains(word));
            match lines.iter().position(|(words, _)| fits(words)) {
                Some(position) => lines.remove(position).1,
                None => Reply::status(418),
            }
        });
        Self { server, lines }
    }

    /// Runs a step that must make exactly these requests, and gives them too.
    async fn play<T>(
        &self,
        lines: impl IntoIterator<Item = (&str, Reply)>,
        step: impl Future<Output = T>,
    ) -> (T, Vec<Received>) {
        let lines = Lines::from_iter(lines.into_iter().map(|(words, it)| (words.to_owned(), it)));
        let (count, before) = (lines.len(), self.server.received().len());
        *self.lines.lock().unwrap() = lines;
        let result = step.await;
        let sent = self.server.received().split_off(before);
        let is_exact = sent.len() == count && self.lines.lock().unwrap().is_empty();
        assert!(is_exact, "off the script: {:#?}", Vec::from_iter(sent.iter().map(describe)));
        (result, sent)
    }

    /// `<url>` in a setting is this server.
    async fn connect(&self, kind: &str, settings: [Value; 2]) -> Result<Box<dyn Service>, Fault> {
        let fields = settings.iter().flat_map(|it| it.as_object().unwrap().clone());
        let text =
            Value::Object(fields.collect()).to_string().replace("<url>", &self.server.url(""));
        crate::connect(kind, &text).await
    }
}

/// Thirty-two bytes.
const KEY: &str = "MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=";

fn lock_info(id: &str) -> LockInfo {
    LockInfo { id: id.to_owned(), who: format!("{id}@desk"), ..LockInfo::default() }
}

fn lock_text(id: &str) -> String {
    serde_json::to_string(&lock_info(id)).unwrap()
}

fn at(version: &str) -> Expected {
    Expected::Version(Version(version.to_owned()))
}

fn xml_error(status: u16, code: &str) -> Reply {
    Reply::new(status, format!("<Error><Code>{code}</Code><Message>No.</Message></Error>"))
}

/// A step's end in a few words.
fn outcome<T>(result: Result<T, Fault>) -> String {
    match result {
        Ok(_) => "done".to_owned(),
        Err(Fault::Conflict) => "conflict".to_owned(),
        Err(Fault::Locked(holder)) => format!("locked by {}", holder.unwrap_or_default().id),
        Err(Fault::Transient { reason, .. }) => format!("transient: {reason}"),
        Err(Fault::Refused(reason)) => format!("refused: {reason}"),
    }
}

#[track_caller]
fn assert_ends<T>(result: Result<T, Fault>, start: &str, part: &str) {
    let outcome = outcome(result);
    assert!(outcome.starts_with(start) && outcome.contains(part), "{outcome}");
}

#[track_caller]
fn assert_headers(request: &Received, expected: &[(&str, &str)]) {
    for (name, value) in expected {
        assert_eq!(request.header(name).unwrap_or_default(), *value, "{name}");
    }
}
