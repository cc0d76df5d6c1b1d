//! The module tree, body decoding and references.
