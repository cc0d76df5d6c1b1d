//! Provider mirrors, module sources and the lock file.
