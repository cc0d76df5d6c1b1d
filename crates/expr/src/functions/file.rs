//! Reading files.

use std::fs::{self, File};
use std::io::{self, ErrorKind};

use terrane_diag::input;
use terrane_syntax::is_utf16;
use terrane_value::{Type, Value};

use super::encoding::to_base64;
use super::{Declarations, MAX_TEXT, glob, path, text, text_function};
use crate::function::{Call, Fault, Function, Outcome};

pub(super) fn declarations() -> Declarations {
    let globbed = [text("path"), text("pattern")];
    vec![
        ("file", text_function("path", read_text)),
        ("filebase64", text_function("path", |path| Ok(to_base64(&read(path)?)))),
        ("fileexists", Function::new([text("path")], Type::Bool, fileexists)),
        ("fileset", Function::new(globbed, Type::set(Type::String), glob::fileset)),
    ]
}

fn locate(path: &str) -> Outcome<String> {
    Ok(path::clean(&path::expand_home(path)?))
}

pub(super) fn unreadable(path: &str, error: &io::Error) -> Fault {
    match error.kind() {
        ErrorKind::NotFound if !path.is_ascii() => Fault::at(
            0,
            "there is no such file, or its name has its accents in another Unicode form than NFC, \
             which all strings are in",
        )
        .quoting(path),
        ErrorKind::FileTooLarge => {
            Fault::at(0, "the file is too large").with(format_args!("{path:?}: {error}")).firm()
        }
        ErrorKind::NotFound => Fault::at(
            0,
            "there is no such file; functions can read only files that exist before the run starts",
        )
        .quoting(path),
        _ => Fault::at(0, "the path cannot be read").with(format_args!("{path:?}: {error}")),
    }
}

pub(super) fn open(path: &str) -> Outcome<File> {
    input::open(locate(path)?).map_err(|error| unreadable(path, &error))
}

fn read(path: &str) -> Outcome<Vec<u8>> {
    input::read_up_to(locate(path)?, MAX_TEXT).map_err(|error| unreadable(path, &error))
}

pub(super) fn read_text(path: &str) -> Outcome<String> {
    String::from_utf8(read(path)?).map_err(|error| {
        let rule = match is_utf16(error.as_bytes()) {
            true => "the file is in UTF-16; save it as UTF-8",
            false => {
                "the file is not UTF-8 text; save it as UTF-8 if it is in Latin-1, or read its \
                      bytes with filebase64 or filesha256"
            }
        };
        Fault::at(0, rule).quoting(path)
    })
}

fn fileexists(call: &Call) -> Outcome {
    let path = call.text(0);
    match fs::metadata(locate(path)?) {
        Ok(found) if found.is_file() => Ok(Value::bool(true)),
        Ok(found) if found.is_dir() => Err(Fault::at(0, "is a folder, not a file").quoting(path)),
        Ok(_) => Err(Fault::at(0, "is not a regular file").quoting(path)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Value::bool(false)),
        Err(error) => Err(unreadable(path, &error)),
    }
}
