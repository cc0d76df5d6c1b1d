//! The client for plugin protocols 5 and 6, and the schema cache.
