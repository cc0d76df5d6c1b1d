//! The provider in process, against scripted servers. `.ci/kubernetes` has the tests on a real one.

mod api;
mod connecting;
mod functions;
mod manifest;
mod session;
