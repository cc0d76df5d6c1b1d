//! A stand-in for the Crusoe Cloud API. It shares no code with the provider.
//!
//! It is strict: it checks each signature, and refuses to delete what is in use. It is always
//! awkward: lists come shuffled and two to a page, sizes come in the other unit, and ports and
//! addresses are respelled. [`Fake::order`] makes it fail.
//!
//! With `FAKE_CRUSOE_RECORD` set to a file, each exchange is appended to it for `check-swagger`.

mod account;
mod cloud;
mod compute;
mod kubernetes;
mod network;
mod orders;
mod registry;
mod service;
mod signature;
mod storage;

use std::sync::Arc;

use parking_lot::Mutex;
use terrane_testkit::Result;
use terrane_testkit::http::Server;

use crate::service::Service;

pub struct Fake {
    server: Server,
    service: Arc<Mutex<Service>>,
}

impl Fake {
    /// Starts with one organization, the projects `main` and `other`, InfiniBand networks and
    /// custom images.
    pub fn start() -> Self {
        let service = Arc::new(Mutex::new(Service::new()));
        let shared = service.clone();
        let server = Server::start(move |request| shared.lock().serve(request));
        Self { server, service }
    }

    pub fn url(&self) -> String {
        self.server.url("/v1")
    }

    /// The variables that point the provider here. They outrank any profile.
    pub fn environment(&self) -> Vec<(String, String)> {
        let variables = [
            ("CRUSOE_API_ENDPOINT", self.url()),
            ("CRUSOE_ACCESS_KEY_ID", signature::ACCESS_KEY.into()),
            ("CRUSOE_SECRET_KEY", signature::SECRET.into()),
            ("CRUSOE_DEFAULT_PROJECT", "main".into()),
        ];
        variables.map(|(name, value)| (name.to_owned(), value)).into()
    }

    /// Carries out one order. In answers, `<NAME>` stands for the ID of the object of that name.
    ///
    /// | Order | Meaning |
    /// | --- | --- |
    /// | `fail HOW TIMES PATTERN` | Spoil that many (or `always`) requests whose `METHOD PATH BODY` matches. `HOW` is a status, `hang-up`, `empty`, `blank` (`{}`), `no-result` (for a poll) or `operation` |
    /// | `heal` | Stop failing |
    /// | `calls` | The requests other than GET since the last `calls` |
    /// | `objects` | How many objects there are besides those of the start, and which |
    /// | `show NAME` | The object as the API gives it |
    /// | `set NAME JSON`, `remove NAME` | Change an object behind the provider's back |
    /// | `add COLLECTION OWNER JSON` | Add an object as it is, under a project or `-` |
    /// | `capacity COUNT` | The most nodes that a pool can get |
    pub fn order(&self, order: &str) -> Result<String> {
        self.service.lock().obey(order)
    }
}
