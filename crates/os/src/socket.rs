//! Where sockets can be.

use std::os::unix::fs::FileTypeExt;
use std::path::Path;

/// The longest path of a socket is 103 bytes on some systems, and a plugin adds up to 32 to the temporary folder.
pub const LONGEST_FOLDER: usize = 70;
pub const SHORT_TEMP_FOLDER: &str = "/tmp";

/// Removes a socket's name. Connections that are open go on working.
pub fn unlink(path: &Path) {
    if path.symlink_metadata().is_ok_and(|it| it.file_type().is_socket()) {
        std::fs::remove_file(path).ok();
    }
}
