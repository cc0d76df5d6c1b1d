//! The hook through which states, journals and saved plans are encrypted.

/// Why bytes could not be sealed or opened, in whole sentences that quote no key and no content.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SealError(pub String);

pub struct Opened {
    pub plain: Vec<u8>,
    /// Whether a fallback method opened it, so that it should be written again even if unchanged.
    pub is_stale: bool,
}

/// One target of an `encryption` block, with its keys. It may be called on any thread.
pub trait Seal: Send + Sync {
    /// Gives a JSON document, or `plain` itself if the method is to leave it unencrypted.
    ///
    /// A state's seal is given JSON objects: states, and the key of each journal, which has no
    /// `serial` or `lineage`.
    fn seal(&self, plain: &[u8]) -> Result<Vec<u8>, SealError>;

    /// Refuses unencrypted bytes unless a method allows them.
    fn open(&self, stored: &[u8]) -> Result<Opened, SealError>;
}
