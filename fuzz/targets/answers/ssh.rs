//! The scp client, over a stand-in for the connection whose other end answers with the input.

#[allow(unused)]
#[path = "../../../crates/provision/src/ssh/scp.rs"]
mod scp;

pub async fn upload(answers: &[u8]) {
    let Ok(mut upload) = scp::Upload::of_tree(&mut Remote(answers), "to").await else { return };
    let _ = upload.file("name".as_ref(), 0o644, 1, &b"a"[..]).await;
}

pub struct Failure;

impl Failure {
    fn new(_: String) -> Self {
        Self
    }

    fn unreadable(_: impl std::fmt::Display, _: std::io::Error) -> Self {
        Self
    }

    fn during(self, _: &str) -> Self {
        self
    }
}

pub struct Remote<'a>(&'a [u8]);

impl Remote<'_> {
    fn platform(&self) -> &Self {
        self
    }

    fn quote<'t>(&self, text: &'t str) -> &'t str {
        text
    }

    async fn start(&mut self, _: &str) -> Result<process::Process, Failure> {
        Ok(process::Process(Vec::from(self.0).into_iter()))
    }
}

mod process {
    use super::Failure;

    pub struct Process(pub std::vec::IntoIter<u8>);

    impl Process {
        pub async fn read_byte(&mut self) -> Result<u8, Failure> {
            self.0.next().ok_or(Failure)
        }

        pub async fn write(&mut self, _: Vec<u8>) -> Result<(), Failure> {
            Ok(())
        }

        pub async fn finish(self) -> Result<(), Failure> {
            Ok(())
        }
    }
}
