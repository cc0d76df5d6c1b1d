//! Journals, saved plans, encrypted envelopes and archives.
#![no_main]

use sha2::{Digest, Sha256};
use terrane_fuzz::scratch;
use terrane_plan::file;

/// Gives the input the checksum that its body needs, wherever the first line ends.
fn saved_plan(bytes: &[u8]) {
    let line = bytes.split_inclusive(|byte| *byte == b'\n').next().unwrap_or_default();
    let body = bytes.get(line.len() + Sha256::output_size()..).unwrap_or_default();
    let checked = [line, &Sha256::digest(body), body].concat();
    let Ok((plan, ())) = file::decode(&checked) else { return };
    let written = file::encode(&plan, &()).unwrap();
    let (read, ()) = file::decode(&written).unwrap();
    assert_eq!(read.totals(), plan.totals());
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    saved_plan(bytes);
    terrane_backend::fuzzing::journal(bytes);
    terrane_encryption::fuzzing::envelope(bytes);
    terrane_install::fuzzing::archives(bytes, &scratch::file("archive", bytes));
});
