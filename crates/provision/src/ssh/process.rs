//! A command that is running on the other machine.

use std::collections::VecDeque;

use russh::client::Msg;
use russh::{Channel, ChannelMsg, ChannelReadHalf, ChannelWriteHalf};

use super::Failure;
use crate::transcript::Transcript;

/// How much of a helper command's complaint is kept.
const COMPLAINT_BYTES: usize = 4096;

pub struct Process {
    input: ChannelWriteHalf<Msg>,
    output: Output,
}

struct Output {
    messages: ChannelReadHalf,
    unread: VecDeque<u8>,
    errors: Vec<u8>,
    exit: Option<Result<(), String>>,
}

impl Process {
    pub async fn start(channel: Channel<Msg>, command: &str) -> Result<Self, Failure> {
        channel.exec(true, command).await?;
        let (messages, input) = channel.split();
        let output = Output { messages, unread: VecDeque::new(), errors: Vec::new(), exit: None };
        Ok(Self { input, output })
    }

    /// Gives up if the command ends first, when there would never be room for the bytes.
    pub async fn write(&mut self, bytes: Vec<u8>) -> Result<(), Failure> {
        let ended = async { while self.output.advance().await {} };
        let written = tokio::select! {
            biased;
            outcome = self.input.data_bytes(bytes) => outcome.is_ok(),
            () = ended => false,
        };
        if written { Ok(()) } else { Err(self.output.early_end()) }
    }

    pub async fn read_byte(&mut self) -> Result<u8, Failure> {
        loop {
            if let Some(byte) = self.output.unread.pop_front() {
                return Ok(byte);
            }
            if !self.output.advance().await {
                return Err(self.output.early_end());
            }
        }
    }

    /// Waits for the end, and quotes the command's errors if it failed.
    pub async fn finish(mut self) -> Result<(), Failure> {
        self.close_input().await;
        while self.output.advance().await {
            self.output.unread.clear();
        }
        self.output.outcome()
    }

    /// Waits for the end, showing all that the command writes.
    pub async fn relay(mut self, transcript: &Transcript) -> Result<(), Failure> {
        self.close_input().await;
        let (mut out, mut errors) = (transcript.clone(), transcript.clone());
        while let Some(message) = self.output.next().await {
            match message {
                ChannelMsg::Data { data } => out.write(&data),
                ChannelMsg::ExtendedData { data, .. } => errors.write(&data),
                _ => {}
            }
        }
        out.end_line();
        errors.end_line();
        self.output.outcome()
    }

    /// If the connection has gone, the missing exit status will say so.
    async fn close_input(&self) {
        self.input.eof().await.ok();
    }
}

impl Output {
    /// `None` once the command has ended.
    async fn next(&mut self) -> Option<ChannelMsg> {
        let message = self.messages.wait().await?;
        match &message {
            ChannelMsg::ExitStatus { exit_status: 0 } => self.exit = Some(Ok(())),
            ChannelMsg::ExitStatus { exit_status } => {
                self.exit = Some(Err(format!("Process exited with status {exit_status}")));
            }
            ChannelMsg::ExitSignal { signal_name, .. } => {
                self.exit = Some(Err(format!("Process was ended by signal {signal_name:?}")));
            }
            ChannelMsg::Failure => {
                self.exit = Some(Err("the server refused to run a command".into()));
                return None;
            }
            ChannelMsg::Close => return None,
            _ => {}
        }
        Some(message)
    }

    /// Keeps the next message, and says whether there was one.
    async fn advance(&mut self) -> bool {
        match self.next().await {
            Some(ChannelMsg::Data { data }) => self.unread.extend(data),
            Some(ChannelMsg::ExtendedData { data, .. }) => {
                self.errors.extend(data);
                self.errors.truncate(COMPLAINT_BYTES);
            }
            Some(_) => {}
            None => return false,
        }
        true
    }

    fn outcome(&self) -> Result<(), Failure> {
        let cause = match &self.exit {
            Some(Ok(())) => return Ok(()),
            Some(Err(cause)) => cause,
            None => "the connection was lost before the command reported its exit status",
        };
        Err(Failure::new(match String::from_utf8_lossy(&self.errors).trim() {
            "" => cause.to_owned(),
            errors => format!("{cause}: {errors}"),
        }))
    }

    fn early_end(&self) -> Failure {
        self.outcome().err().unwrap_or_else(|| Failure::new("the remote command ended too soon"))
    }
}
