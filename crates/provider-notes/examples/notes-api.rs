//! Serves the notes API on loopback, to try the provider against.

#[path = "../tests/notes/api.rs"]
mod api;

fn main() {
    let server = api::start();
    println!("export NOTES_URL={} NOTES_TOKEN={}", server.url(""), api::TOKEN);
    loop {
        std::thread::park();
    }
}
