//! Schemas, the provider interface and the plan contract.
