//! The protocol of programs that supply keys or encrypt: a line that greets, then one JSON answer.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use terrane_cloud_auth::program::{self, Command};
use terrane_cloud_auth::{Error, Result};
use terrane_remote::{Arguments, block_on};

pub(crate) struct Program {
    words: Vec<String>,
    magic: &'static str,
}

#[derive(Deserialize)]
struct Greeting {
    magic: String,
    version: u32,
}

impl Program {
    pub fn new(arguments: &Arguments, name: &str, magic: &'static str) -> Result<Self> {
        let words = arguments.texts(name);
        match words.first().is_some_and(|program| !program.is_empty()) {
            true => Ok(Self { words, magic }),
            false => Err(Error::refused(format!("{name} must list a program and its arguments"))),
        }
    }

    pub fn ask<T: DeserializeOwned>(&self, question: &impl Serialize) -> Result<T> {
        let input = serde_json::to_vec(question).expect("it has only strings for keys");
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]);
        let output = block_on(program::run(command, Some(&input)))?;
        let first_line = output.iter().position(|&byte| byte == b'\n').unwrap_or(output.len());
        let (greeting, answer) = output.split_at(first_line);
        match serde_json::from_slice(greeting) {
            Ok(Greeting { magic, version: 1 }) if magic == self.magic => program::read_json(answer),
            _ => Err(Error::refused(format!(
                "the first line from {:?} must be {{\"magic\":\"{}\",\"version\":1}}",
                self.words[0], self.magic
            ))),
        }
    }
}
