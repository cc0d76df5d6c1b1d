//! Addresses and version constraints.
