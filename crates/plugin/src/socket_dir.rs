//! The private folder in which a plugin makes its socket. It is needed only until we have connected.

use std::path::{Path, PathBuf};
use std::sync::Once;
use std::{env, fs};

use parking_lot::Mutex;
use terrane_os::{file, process, socket};

use crate::handshake::SOCKET_DIR;

/// Those that still exist, to be removed if the program exits without running destructors.
static EXISTING: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub struct SocketDir(PathBuf);

impl SocketDir {
    pub fn create() -> Option<Self> {
        Self::within(short_temp_dir().unwrap_or_else(env::temp_dir))
    }

    /// For our own socket, when we are the plugin.
    pub fn for_host() -> Option<Self> {
        let given =
            env::var_os(SOCKET_DIR).filter(|it| (1..=socket::LONGEST_FOLDER).contains(&it.len()));
        given.map_or_else(Self::create, |parent| Self::within(parent.into()))
    }

    fn within(parent: PathBuf) -> Option<Self> {
        static REGISTER: Once = Once::new();
        REGISTER.call_once(|| process::at_exit(remove_all));
        let path = tempfile::Builder::new()
            .prefix("terrane")
            .permissions(file::private_folder_permissions())
            .tempdir_in(parent)
            .ok()?
            .keep();
        EXISTING.lock().push(path.clone());
        Some(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Does nothing the second time.
    pub fn remove(&self) {
        EXISTING.lock().retain(|path| *path != self.0 || fs::remove_dir_all(path).is_err());
    }
}

/// A stand-in for the temporary folder, when its path is too long for a socket.
pub fn short_temp_dir() -> Option<PathBuf> {
    (env::temp_dir().as_os_str().len() > socket::LONGEST_FOLDER)
        .then(|| socket::SHORT_TEMP_FOLDER.into())
}

fn remove_all() {
    EXISTING.lock().retain(|path| fs::remove_dir_all(path).is_err());
}
