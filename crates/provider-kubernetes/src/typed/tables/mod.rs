//! The tables that give each type its schema and both directions of its mapping.

pub mod access;
mod affinity;
pub mod cluster;
pub mod config;
pub mod container;
pub mod metadata;
pub mod network;
pub mod pod;
mod rows;
mod rules;
pub mod scaling;
mod sources;
pub mod storage;
mod volume;
pub mod workloads;
