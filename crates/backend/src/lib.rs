//! State storage, locks and the journal on disk.
