//! Paging, throttling and errors.

use terrane_kube::{Access as Credentials, Cluster};
use terrane_net::Retry;
use terrane_provider_kubernetes::api::{Api, FieldPath, Filter, Owned};
use terrane_sdk::{Json, json};
use terrane_testkit::http::{Reply, Server};

pub fn status(code: u16, reason: &str, message: &str) -> Reply {
    Reply::json(code, &json!({ "kind": "Status", "reason": reason, "message": message }))
}

fn api(server: &Server) -> Api {
    let access = Credentials { server: Some(server.url("")), ..Credentials::default() };
    Api::new(Ok(Cluster::new(access, Retry::times(1)).unwrap()))
}

fn scripted(replies: Vec<Reply>) -> Server {
    let mut replies = replies.into_iter();
    Server::start(move |_| replies.next().unwrap())
}

fn page(items: Json, next: &str) -> Reply {
    Reply::json(200, &json!({ "items": items, "metadata": { "continue": next } }))
}

#[tokio::test]
async fn a_listing_starts_again_when_it_expires_and_stops_at_its_limit() {
    let server = scripted(vec![
        page(json!([0]), "old"),
        status(410, "Expired", "too old"),
        status(429, "TooManyRequests", "later").header("retry-after", "0"),
        page(json!([1, 2]), "a&b"),
        page(json!([3]), "more"),
    ]);
    let filter = Filter { labels: "a=b", limit: Some(3), ..Filter::default() };
    let found = api(&server).objects("apps/v1", "things", Some("n")).list(filter).await;
    assert_eq!(found.unwrap(), [1, 2, 3]);
    let last = "/apis/apps/v1/namespaces/n/things?labelSelector=a%3Db&limit=1&continue=a%26b";
    assert_eq!(server.received()[4].target, last);
}

#[tokio::test]
async fn only_the_servers_own_404_says_that_an_object_is_gone() {
    for (reply, outcome) in [
        (status(404, "NotFound", "no"), Ok(None)),
        (Reply::new(404, "page not found").header("audit-id", "1"), Ok(None)),
        (Reply::new(404, "<html>a proxy</html>"), Err("404 Not Found")),
        (status(403, "Forbidden", "ada \x1b[2Jmay not"), Err(r"ada \x1b[2Jmay not")),
        (status(401, "Unauthorized", "Unauthorized"), Err("Check the credentials")),
    ] {
        let server = scripted(vec![reply]);
        let found = api(&server).objects("v1", "nodes", None).get("a/b").await;
        assert_eq!(server.received()[0].target, "/api/v1/nodes/a%2Fb");
        match (found, outcome) {
            (Err(error), Err(words)) => assert!(error.message.contains(words), "{error:?}"),
            (found, outcome) => assert_eq!(found.ok(), Some(outcome.unwrap())),
        }
    }
}

#[tokio::test]
async fn many_refreshes_share_a_listing_until_something_is_written() {
    for (plural, may_list, requests) in
        [("pods", true, 18), ("pods", false, 101), ("secrets", true, 100)]
    {
        let item = |name: &str| json!({ "metadata": { "name": name } });
        let server =
            Server::start(move |request| match request.path().rsplit('/').next().unwrap() {
                "pods" if may_list => {
                    let items: Vec<_> = (0..99).map(|number| item(&number.to_string())).collect();
                    Reply::json(200, &json!({ "kind": "PodList", "metadata": {}, "items": items }))
                }
                "pods" => status(403, "Forbidden", "no"),
                "99" => status(404, "NotFound", "no"),
                name => Reply::json(200, &item(name)),
            });
        let api = api(&server);
        let objects = api.objects("v1", plural, Some("n"));
        for name in (0..100).map(|number| number.to_string()) {
            let found = objects.refresh(&name).await.unwrap();
            assert_eq!(
                found.map(|it| it["metadata"]["name"] == name),
                (name != "99").then_some(true)
            );
        }
        assert_eq!(server.received().len(), requests);
        objects.patch("0", &json!({})).await.unwrap();
        objects.refresh("0").await.unwrap();
        assert_eq!(server.received().len(), requests + 2);
    }
}

#[test]
fn field_paths() {
    for (text, steps) in [
        ("a.b[0].c", Some("a b 0 c")),
        (r#"metadata.labels["x.y/z"]"#, Some("metadata labels x.y/z")),
        (".data[x.y]", Some("data x.y")),
        ("a..b", None),
        ("a[0", None),
        ("a[0]b", None),
        ("", None),
    ] {
        assert_eq!(FieldPath::parse(text).map(|path| path.0.join(" ")).as_deref(), steps, "{text}");
    }
}

#[test]
fn a_manager_owns_what_its_set_of_fields_names() {
    let set = json!({
        "f:keyed": { r#"k:{"name":"b"}"#: { ".": {}, "f:name": {}, "f:ours": {} } },
        "f:set": { r#"v:"y""#: {} },
        "f:whole": {},
    });
    let object = json!({
        "metadata": { "managedFields": [
            { "manager": "m", "operation": "Update", "fieldsV1": { "f:other": {} } },
            { "manager": "m", "operation": "Apply", "fieldsV1": set },
        ] },
        "keyed": [{ "name": "a" }, { "name": "b", "ours": 1, "theirs": 2 }],
        "set": ["x", "y"], "whole": [{ "a": 1 }], "other": 1,
    });
    let ours =
        json!({ "keyed": [{ "name": "b", "ours": 1 }], "set": ["y"], "whole": [{ "a": 1 }] });
    assert_eq!(Owned::by("m", &object).extract(&object), ours);
    assert_eq!(Owned::by("nobody", &object).extract(&object), Json::Null);

    let mut body = json!({ "keyed": [{ "name": "a" }, { "name": "b" }], "set": ["z"] });
    Owned::by("m", &object).retain(&mut body, &object);
    let keyed = json!([{ "name": "a" }, { "name": "b", "ours": 1 }]);
    assert_eq!(body, json!({ "keyed": keyed, "set": ["z"], "whole": [{ "a": 1 }] }));
}
