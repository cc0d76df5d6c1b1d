//! Validate, plan and apply, with all I/O behind traits.
