//! The SDK, through its public interface.
