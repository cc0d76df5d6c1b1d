//! The sending side of the scp protocol: each header and each body is answered before the next.

use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;

use super::process::Process;
use super::{Failure, Remote};

const CHUNK_BYTES: u64 = 256 * 1024;
const LONGEST_MESSAGE: usize = 4096;

pub struct Upload {
    receiver: Process,
}

impl Upload {
    /// Without `-d`, scp would take a missing folder for the name of the file.
    pub async fn into_folder(remote: &mut Remote<'_>, folder: &str) -> Result<Self, Failure> {
        Self::start(remote, "-r -d", folder).await
    }

    /// If `destination` does not exist, the folder that is sent takes its name.
    pub async fn of_tree(remote: &mut Remote<'_>, destination: &str) -> Result<Self, Failure> {
        Self::start(remote, "-r", destination).await
    }

    async fn start(remote: &mut Remote<'_>, option: &str, path: &str) -> Result<Self, Failure> {
        let command = format!("scp {option} -t {}", remote.platform().quote(path));
        let mut upload = Self { receiver: remote.start(&command).await? };
        upload.answer().await?;
        Ok(upload)
    }

    pub async fn file(
        &mut self,
        name: &OsStr,
        mode: u32,
        length: u64,
        mut content: impl Read,
    ) -> Result<(), Failure> {
        self.announce(&format!("C{mode:04o} {length}"), name).await?;
        for start in (0..length).step_by(CHUNK_BYTES as usize) {
            let mut chunk = vec![0; CHUNK_BYTES.min(length - start) as usize];
            content.read_exact(&mut chunk).map_err(|it| Failure::unreadable(name.display(), it))?;
            self.receiver.write(chunk).await?;
        }
        self.exchange(vec![0]).await
    }

    pub async fn enter_folder(&mut self, name: &OsStr) -> Result<(), Failure> {
        self.announce("D0755 0", name).await
    }

    pub async fn leave_folder(&mut self) -> Result<(), Failure> {
        self.exchange(b"E\n".into()).await
    }

    pub async fn finish(self) -> Result<(), Failure> {
        self.receiver.finish().await
    }

    async fn announce(&mut self, header: &str, name: &OsStr) -> Result<(), Failure> {
        if name.as_bytes().contains(&b'\n') {
            return Err(Failure::new(format!("scp cannot send {name:?}: it has a line break")));
        }
        self.exchange([header.as_bytes(), b" ", name.as_bytes(), b"\n"].concat()).await
    }

    async fn exchange(&mut self, bytes: Vec<u8>) -> Result<(), Failure> {
        self.receiver.write(bytes).await?;
        self.answer().await
    }

    /// A zero, or a severity and a line of text.
    async fn answer(&mut self) -> Result<(), Failure> {
        let first = self.receiver.read_byte().await.map_err(|it| it.during("the remote scp"))?;
        if first == 0 {
            return Ok(());
        }
        let mut line = vec![first];
        while line.len() < LONGEST_MESSAGE
            && let Ok(byte @ 1..) = self.receiver.read_byte().await
            && byte != b'\n'
        {
            line.push(byte);
        }
        Err(Failure::new(match first {
            1 | 2 => String::from_utf8_lossy(&line[1..]).into_owned(),
            _ => format!(
                "the remote shell wrote {:?} where scp should answer; its start-up files must be silent",
                String::from_utf8_lossy(&line)
            ),
        }))
    }
}
