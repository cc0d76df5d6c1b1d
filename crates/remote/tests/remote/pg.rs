//! The first connection to PostgreSQL, against a server that only turns clients away.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::mpsc;

const BUSY: &str = "53300";
const WRONG_PASSWORD: &str = "28P01";

/// Answers the first connections with these error codes, and hangs up on the others. Gives the
/// fault, and how many connections there were.
async fn turned_away(codes: &'static [&str]) -> (String, usize) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (arrived, arrivals)) = (listener.local_addr().unwrap(), mpsc::channel());
    std::thread::spawn(move || {
        for (number, mut client) in listener.incoming().flatten().enumerate() {
            arrived.send(()).unwrap();
            let mut length = [0; 4];
            client.read_exact(&mut length).unwrap();
            client.read_exact(&mut vec![0; u32::from_be_bytes(length) as usize - 4]).unwrap();
            if let Some(code) = codes.get(number) {
                let fields = format!("SFATAL\0C{code}\0Merror {code}\0\0");
                let length = (fields.len() as u32 + 4).to_be_bytes();
                client.write_all(&[b"E", &length[..], fields.as_bytes()].concat()).unwrap();
            }
        }
    });
    let arguments = format!(r#"{{"conn_str": "postgres://me@{address}/db?sslmode=disable"}}"#);
    let fault = crate::connect("pg", &arguments).await.err().unwrap();
    (fault.to_string(), arrivals.try_iter().count())
}

#[tokio::test]
async fn only_a_server_that_says_it_is_busy_is_tried_again() {
    for (codes, part, attempts) in [
        (&[][..], "The database is postgres://127.0.0.1:", 1),
        (&[WRONG_PASSWORD], WRONG_PASSWORD, 1),
        (&[BUSY, WRONG_PASSWORD], WRONG_PASSWORD, 2),
    ] {
        let (fault, connections) = turned_away(codes).await;
        assert!(fault.contains(part), "{fault}");
        assert_eq!(connections, attempts, "{fault}");
    }
}
