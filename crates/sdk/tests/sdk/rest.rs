//! The client for JSON APIs.

use terrane_sdk::prelude::*;
use terrane_testkit::http::{Reply, Server};

#[tokio::test]
async fn a_name_stays_one_segment_or_is_refused() {
    let server = Server::start(|_| Reply::status(204));
    let rest = Rest::new(&server.url("/v1/")).unwrap();
    for name in ["", ".", ".."] {
        rest.at(["notes", name]).delete().await.unwrap_err();
    }
    rest.at(["notes", "../a?b#c"]).query("q", "x&y").delete().await.unwrap();
    let targets: Vec<_> = server.received().into_iter().map(|request| request.target).collect();
    assert_eq!(targets, ["/v1/notes/..%2Fa%3Fb%23c?q=x%26y"]);
}

#[tokio::test]
async fn an_answer_that_says_nothing_is_neither_an_object_nor_its_absence() {
    for (reply, expected) in [
        (Reply::ok(""), "answer is empty"),
        (Reply::ok("<html>"), "invalid JSON"),
        (Reply::json(403, &json!({ "error": { "message": "No entry." } })), "No entry."),
    ] {
        let server = Server::start(move |_| reply.clone());
        let outcome = Rest::new(&server.url("")).unwrap().at(["a"]).get().await.found();
        assert!(outcome.unwrap_err().to_string().contains(expected), "{expected}");
    }
}

#[tokio::test]
async fn a_listing_that_never_ends_is_given_up() {
    let server = Server::start(|_| Reply::json(200, &json!({ "items": [1], "next": "same" })));
    let rest = Rest::new(&server.url("")).unwrap();
    let error = rest.at(["a"]).list("items", "next", "after").await.unwrap_err();
    assert!(error.to_string().contains("never reaches a last page"), "{error}");
}
