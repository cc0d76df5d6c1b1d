//! The state model, its file format and journal replay.
