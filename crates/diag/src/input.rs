//! Reading what users name or pipe in: it always ends, and a failure gives its cause.

use std::fs::{self, File};
use std::io::{self, BufRead, ErrorKind, Read};
use std::path::Path;

/// The most that is read of a state or a plan whose size is not known beforehand.
pub const MAX_STREAM_BYTES: usize = 1 << 30;
const MAX_LINE_BYTES: usize = 128 << 20;

/// Only a name that is not there at all gives [`ErrorKind::NotFound`].
pub fn open(path: impl AsRef<Path>) -> io::Result<File> {
    File::open(&path).map_err(|error| explain(path.as_ref(), error))
}

/// Says why a path was not found, where a listing of its folder would seem to show it.
pub fn explain(path: &Path, error: io::Error) -> io::Error {
    if error.kind() != ErrorKind::NotFound {
        return error;
    }
    if let Ok(target) = fs::read_link(path) {
        return io::Error::other(format!("it is a link to {target:?}, which does not exist"));
    }
    let name = path.to_string_lossy();
    let cause = match name.contains(char::REPLACEMENT_CHARACTER) {
        _ if name.is_ascii() => return error,
        true => "its name is not UTF-8, so rename it",
        false => "it does not exist, or its name has its accents in another Unicode form",
    };
    io::Error::new(ErrorKind::NotFound, cause)
}

/// For a file that need not be there.
pub fn if_exists<T>(read: io::Result<T>) -> io::Result<Option<T>> {
    match read {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}

/// A file of at most `limit` bytes.
pub fn read_up_to(path: impl AsRef<Path>, limit: usize) -> io::Result<Vec<u8>> {
    let file = open(path)?;
    match file.metadata()?.len() {
        length if length > limit as u64 => Err(too_large(limit)),
        length => fill(Vec::with_capacity(length as usize), file, limit),
    }
}

/// A regular file of any size, so that whatever was written can be read, or a stream that ends.
pub fn read(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    read_open(&open(path)?)
}

/// [`read`], for a file that is open.
pub fn read_open(mut file: &File) -> io::Result<Vec<u8>> {
    if !file.metadata()?.is_file() {
        return read_stream(file, MAX_STREAM_BYTES);
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map(|_| bytes)
}

pub fn read_stream(stream: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    fill(Vec::new(), stream, limit)
}

/// The next line of standard input, without its line end.
pub fn line() -> Option<io::Result<String>> {
    line_of(io::stdin().lock(), MAX_LINE_BYTES)
}

fn line_of(stream: impl BufRead, limit: usize) -> Option<io::Result<String>> {
    let mut limited = stream.take(limit as u64 + 1);
    let line = limited.by_ref().lines().next();
    if limited.limit() == 0 { Some(Err(too_large(limit))) } else { line }
}

fn fill(mut bytes: Vec<u8>, mut stream: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let is_full = stream.by_ref().take(limit as u64).read_to_end(&mut bytes)? == limit;
    // One more byte in the buffer would double it.
    if is_full && stream.read(&mut [0])? > 0 { Err(too_large(limit)) } else { Ok(bytes) }
}

pub fn too_large(limit: usize) -> io::Error {
    io::Error::new(ErrorKind::FileTooLarge, format!("it is over the limit of {} MiB", limit >> 20))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_is_read_up_to_its_limit_and_never_cut_short() {
        assert_eq!(read_stream(&b"abcd"[..], 4).unwrap(), b"abcd");
        let endless = read_stream(io::repeat(0), 1 << 20).unwrap_err();
        assert_eq!(endless.to_string(), "it is over the limit of 1 MiB");
    }

    #[test]
    fn so_is_a_line() {
        assert_eq!(line_of(&b"ab\r\ncd"[..], 4).unwrap().unwrap(), "ab");
        assert!(line_of(&b""[..], 4).is_none());
        let endless = line_of(io::BufReader::new(io::repeat(b'a')), 4).unwrap();
        assert_eq!(endless.unwrap_err().kind(), ErrorKind::FileTooLarge);
    }
}
