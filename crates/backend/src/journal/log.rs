//! The journal file of a running apply.

use std::fs::File;
use std::io::Write;

use terrane_os::file::private;

use super::format::{Header, Record, Writer};
use crate::StoreError;
use crate::error::Context;
use crate::folder::{RecoveryFolder, remove};

/// Touches the disk only when asked, so an apply that changes nothing makes no file.
pub(super) struct Log {
    folder: RecoveryFolder,
    file: Option<File>,
    unwritten: Writer,
    name_is_durable: bool,
    /// After a failed write or flush, what the file holds is unknown, so nothing more is added.
    failure: Option<String>,
}

impl Log {
    pub fn new(folder: RecoveryFolder, mut unwritten: Writer, header: Header) -> Self {
        unwritten.add(&Record::Begin(header));
        Self { folder, file: None, unwritten, name_is_durable: false, failure: None }
    }

    pub fn exists(&self) -> bool {
        self.file.is_some()
    }

    pub fn add(&mut self, record: &Record) {
        self.unwritten.add(record);
    }

    /// After this the records survive the process, but not yet a loss of power.
    pub fn write(&mut self) -> Result<(), String> {
        self.attempt(Self::write_out)
    }

    pub fn sync(&mut self) -> Result<(), String> {
        self.attempt(|log| {
            log.write_out()?;
            let path = log.folder.journal();
            log.file.iter().try_for_each(File::sync_data).doing("flush", &path)?;
            if !std::mem::replace(&mut log.name_is_durable, true) {
                log.folder.sync(&path)?;
            }
            Ok(())
        })
    }

    pub fn remove(&mut self) -> Result<(), StoreError> {
        // The file stays open, and so marked as running, until its name is gone.
        self.file.take().map_or(Ok(()), |_open| remove(&self.folder.journal()))
    }

    fn attempt(
        &mut self,
        step: impl FnOnce(&mut Self) -> Result<(), StoreError>,
    ) -> Result<(), String> {
        if self.failure.is_none() {
            self.failure = step(self).err().map(|error| error.to_string());
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn write_out(&mut self) -> Result<(), StoreError> {
        let path = self.folder.journal();
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                self.folder.create()?;
                let file = private().create_new(true).open(&path).doing("create", &path)?;
                // Tells readers that the run is alive, whatever the backend's lock is or is not.
                file.lock().doing("lock", &path)?;
                self.file.insert(file)
            }
        };
        file.write_all(&std::mem::take(&mut self.unwritten.bytes)).doing("write", &path)
    }
}
