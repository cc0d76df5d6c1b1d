//! Reading files.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};

use terrane_value::{Type, Value};

use super::encoding::to_base64;
use super::{Declarations, MAX_TEXT, check_size, glob, path, text, text_function};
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
        ErrorKind::NotFound => Fault::at(
            0,
            "there is no such file; functions can read only files that exist before the run starts",
        )
        .quoting(path),
        _ => Fault::at(0, "the path cannot be read").with(format_args!("{path:?}: {error}")),
    }
}

pub(super) fn open(path: &str) -> Outcome<File> {
    File::open(locate(path)?).map_err(|error| unreadable(path, &error))
}

fn read(path: &str) -> Outcome<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut limited = open(path)?.take(MAX_TEXT as u64 + 1);
    limited.read_to_end(&mut bytes).map_err(|error| unreadable(path, &error))?;
    check_size(bytes.len())?;
    Ok(bytes)
}

pub(super) fn read_text(path: &str) -> Outcome<String> {
    String::from_utf8(read(path)?).map_err(|error| {
        let rule = match error.as_bytes() {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "the file is in UTF-16; save it as UTF-8",
            _ => "the file is not UTF-8 text; filebase64 and filesha256 can read any bytes",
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
