//! One request's way: the signature, the faults that were ordered, the cloud, the record.

use std::fs::File;
use std::io::Write;

use percent_encoding::percent_decode_str;
use regex::Regex;
use serde_json::json;
use terrane_testkit::http::{Received, Reply};

use crate::cloud::{Answer, Cloud, merge, refusal};
use crate::signature;

pub struct Service {
    pub cloud: Cloud,
    pub faults: Vec<Fault>,
    pub calls: Vec<String>,
    /// IDs and names of all objects that there have been.
    pub names: std::collections::BTreeMap<String, String>,
    record: Option<File>,
}

pub struct Fault {
    pub failure: Failure,
    pub times: u32,
    pub pattern: Regex,
}

#[derive(Clone, Copy)]
pub enum Failure {
    Status(u16),
    HangUp,
    /// 200, with no body and no effect.
    Empty,
    /// 200, with this body and no effect.
    Hollow(&'static str),
    /// The request is accepted, and its operation fails with no effect.
    Operation,
}

impl Service {
    pub fn new() -> Self {
        let record = std::env::var_os("FAKE_CRUSOE_RECORD").map(|path| {
            File::options().create(true).append(true).open(path).expect("a file to record in")
        });
        let (faults, calls, names) = Default::default();
        Self { cloud: Cloud::seeded(), faults, calls, names, record }
    }

    pub fn serve(&mut self, request: &Received) -> Reply {
        let line = format!("{} {} {}", request.method, request.target, request.text());
        let fault = self.faults.iter_mut().find(|it| it.times > 0 && it.pattern.is_match(&line));
        let failure = fault.map(|fault| {
            fault.times -= 1;
            fault.failure
        });
        if request.method != "GET" {
            self.calls.push(line);
        }
        let answer = match failure {
            _ if !signature::is_valid(request) => refusal(401, "the signature does not match"),
            None => self.answer(request),
            Some(Failure::Status(status)) => refusal(status, "the fake was told to fail"),
            Some(Failure::HangUp) => return Reply::hang_up(),
            Some(Failure::Empty) => return Reply::status(200),
            Some(Failure::Hollow(body)) => {
                return Reply::json(200, &body.parse::<serde_json::Value>().expect("valid JSON"));
            }
            Some(Failure::Operation) => self.fail_operation(request),
        };
        self.learn_names();
        if let Some(record) = &mut self.record {
            let exchange = json!({
                "method": request.method, "target": request.target, "request": request.json(),
                "status": answer.status, "reply": answer.body,
            });
            record.write_all(format!("{exchange}\n").as_bytes()).expect("room for the record");
        }
        if answer.body.is_null() {
            Reply::status(answer.status)
        } else {
            Reply::json(answer.status, &answer.body)
        }
    }

    fn answer(&mut self, request: &Received) -> Answer {
        let path = request.path().strip_prefix("/v1/").unwrap_or_default().split('/');
        let path: Vec<_> = path.map(|part| percent_decode_str(part).decode_utf8_lossy()).collect();
        let path: Vec<&str> = path.iter().map(AsRef::as_ref).collect();
        self.cloud.route(request, &path).unwrap_or_else(|refusal| refusal)
    }

    fn fail_operation(&mut self, request: &Received) -> Answer {
        let before = self.cloud.objects.clone();
        let answer = self.answer(request);
        self.cloud.objects = before;
        let id = &answer.body["operation"]["operation_id"];
        if let Some(started) =
            self.cloud.operations.values_mut().find(|it| it["operation_id"] == *id)
        {
            let result =
                json!({"code": "out_of_stock", "message": "the operation was told to fail"});
            merge(started, json!({"state": "FAILED", "result": result}));
        }
        answer
    }

    pub fn learn_names(&mut self) {
        for object in self.cloud.objects.values() {
            if let (Some(id), Some(name)) =
                (object.body["id"].as_str(), object.body["name"].as_str())
            {
                self.names.insert(id.to_owned(), name.to_owned());
            }
        }
    }
}
