//! What a test tells the fake. [`crate::Fake::order`] lists the orders.

use regex::Regex;
use serde_json::Value as Json;
use terrane_testkit::Result;

use crate::cloud::{Cloud, Object, merge, text};
use crate::service::{Failure, Fault, Service};

impl Service {
    pub fn obey(&mut self, order: &str) -> Result<String> {
        let (verb, rest) = first_word(order);
        let (first, others) = first_word(rest);
        match verb {
            "calls" => {
                let calls = std::mem::take(&mut self.calls);
                let calls = self.with_names(calls.join("\n")).replace("/v1/projects/<main>/", "");
                return Ok(format!("{} calls:\n{calls}", calls.lines().count()));
            }
            "objects" => return Ok(self.census()),
            "show" => {
                let key = self.key_of(first)?;
                let shown = self.cloud.view(&key.0, &self.cloud.objects[&key].body);
                return Ok(self.with_names(shown.to_string()));
            }
            "fail" => self.faults.push(fault(first, others)?),
            "heal" => self.faults.clear(),
            "capacity" => self.cloud.capacity = Some(first.parse()?),
            "remove" => drop(self.cloud.objects.remove(&self.key_of(first)?)),
            "set" => {
                let (key, changes) = (self.key_of(first)?, serde_json::from_str(others)?);
                self.cloud.objects.entry(key).and_modify(|it| merge(&mut it.body, changes));
            }
            "add" => {
                let (owner, body) = first_word(others);
                let owner = if owner == "-" { String::new() } else { self.key_of(owner)?.1 };
                self.cloud.add(first, &owner, serde_json::from_str::<Json>(body)?);
            }
            _ => return Err(format!("the fake knows no order {verb:?}").into()),
        }
        Ok(String::new())
    }

    fn key_of(&self, name: &str) -> Result<(String, String)> {
        let found = self.cloud.objects.iter().find(|(_, object)| name_of(object) == name);
        Ok(found.ok_or_else(|| format!("the fake has nothing named {name:?}"))?.0.clone())
    }

    fn with_names(&self, text: String) -> String {
        self.names.iter().fold(text, |text, (id, name)| text.replace(id, &format!("<{name}>")))
    }

    fn census(&self) -> String {
        let seeded = Cloud::seeded().objects;
        let added = self.cloud.objects.iter().filter(|(key, _)| !seeded.contains_key(key));
        let mut names: Vec<_> = added.map(|(_, object)| name_of(object)).collect();
        names.sort_unstable();
        format!("there are {} objects: {}", names.len(), names.join(" "))
    }
}

fn name_of(object: &Object) -> &str {
    text(object.body.get("name").unwrap_or(&object.body["alias"]))
}

fn first_word(words: &str) -> (&str, &str) {
    words.split_once(' ').unwrap_or((words, ""))
}

fn fault(how: &str, rest: &str) -> Result<Fault> {
    let (times, pattern) = first_word(rest);
    let failure = match how {
        "hang-up" => Failure::HangUp,
        "empty" => Failure::Empty,
        "blank" => Failure::Hollow("{}"),
        "no-result" => Failure::Hollow(r#"{"state": "SUCCEEDED"}"#),
        "operation" => Failure::Operation,
        status => Failure::Status(status.parse()?),
    };
    let times = if times == "always" { u32::MAX } else { times.parse()? };
    Ok(Fault { failure, times, pattern: Regex::new(pattern)? })
}
