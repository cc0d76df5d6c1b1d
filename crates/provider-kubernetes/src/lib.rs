//! The Kubernetes provider. Its schemas and states are those of `hashicorp/kubernetes`.

pub mod api;
