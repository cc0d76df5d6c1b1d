//! The fuzz targets' way in to the journal.

use std::path::Path;

use terrane_state::{Snapshot, State, file};
use terrane_syntax::Dialect;

use super::format::{Contents, Digest, Record, Writer};
use super::unsettled::{Ledger, Unsettled};
use crate::folder::RecoveryFolder;

/// Reads the bytes as they are, and then as records, each of which gets its checksum.
pub fn journal(bytes: &[u8]) {
    let parse = |bytes: &[u8]| Contents::parse(bytes, Path::new("journal"), None);
    let _ = parse(bytes);
    let mut checked = Writer::new(None).unwrap().bytes;
    for json in bytes.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
        checked.extend([Digest::of(json).checksum(), b" ", json, b"\n"].concat());
    }
    let Ok(Contents { entries, .. }) = parse(&checked) else { return };

    let mut writer = Writer::new(None).unwrap();
    writer.add(&Record::Entries(entries.as_slice().into()));
    assert_eq!(parse(&writer.bytes).unwrap().entries.len(), entries.len());

    let (mut ledger, mut state) = (Ledger::default(), State::default());
    for entry in entries {
        ledger.note(&entry);
        state.apply(entry);
    }
    let unsettled = Unsettled::against(None, ledger.objects().chain(ledger.intents()));
    unsettled.warnings(&RecoveryFolder("recovery".into()));
    let dialect = Dialect::Terraform;
    let tool_version = dialect.version().into();
    let snapshot = Snapshot { lineage: "lineage".into(), serial: 1, tool_version, state };
    let saved = file::decode(file::encode(&snapshot, dialect)).unwrap();
    assert_eq!(saved.state.objects().count(), snapshot.state.objects().count());
}
