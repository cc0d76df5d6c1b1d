//! The client against servers on loopback.

use std::time::Duration;

use terrane_net::{
    Client, Error, Options, Proxy, Request, Response, Result, Retry, Roots, Tls, Url, Verify,
    all_pages, join, parse_url,
};
use terrane_testkit::http::{Reply, Server};

const QUICK: Retry = Retry { retries: 3, min_wait: Duration::ZERO, max_wait: Duration::ZERO };

fn client(tls: Tls) -> Client {
    Client::new(Options { tls, retry: QUICK, ..Options::default() }).unwrap()
}

async fn send(request: Request) -> Result<Response> {
    client(Tls::default()).send(request).await
}

fn url(server: &Server, path: &str) -> Url {
    parse_url(&server.url(path)).unwrap()
}

/// Gives these replies in turn, and then `done`.
fn scripted(replies: Vec<Reply>) -> Server {
    let mut replies = replies.into_iter();
    Server::start(move |_| replies.next().unwrap_or(Reply::ok("done")))
}

#[tokio::test]
async fn passing_faults_are_retried_with_a_new_request() {
    let server =
        scripted(vec![Reply::hang_up(), Reply::status(503), Reply::ok("whole").cut_short()]);
    let mut tries = 0;
    let build = || {
        tries += 1;
        std::future::ready(Ok::<_, Error>(
            Request::get(url(&server, "/")).header("try", tries.to_string()),
        ))
    };
    let response = client(Tls::default()).send_with(build).await.unwrap();
    assert_eq!((&response.body[..], response.was_repeated), (&b"done"[..], true));
    assert_eq!(server.received()[3].header("try"), Some("4"));
}

#[tokio::test]
async fn a_post_is_repeated_only_where_it_had_no_effect() {
    let throttled = Reply::status(429).header("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT");
    let server = scripted(vec![throttled, Reply::status(500), Reply::hang_up()]);
    let post = Request::post(url(&server, "/"));
    assert_eq!(send(post.clone()).await.unwrap().status, 500);
    assert!(matches!(send(post).await, Err(Error::Interrupted { .. })));
    assert_eq!(server.received().len(), 3);
}

#[tokio::test]
async fn a_download_that_is_retried_starts_afresh() {
    let server = scripted(vec![Reply::ok("a much longer first answer").cut_short()]);
    let file = tempfile::NamedTempFile::new().unwrap();
    client(Tls::default()).download(Request::get(url(&server, "/")), file.as_file()).await.unwrap();
    assert_eq!(std::fs::read(file.path()).unwrap(), b"done");
}

#[tokio::test]
async fn credentials_stay_with_their_host() {
    let other = scripted(Vec::new());
    let away = other.url("/there");
    let server = Server::start(move |request| match request.path() {
        "/near" => Reply::status(302).header("location", "/far"),
        _ => Reply::status(307).header("location", &away),
    });
    let request = Request::get(url(&server, "/near")).bearer(&"a".into()).header("x-key", "b");
    assert_eq!(send(request).await.unwrap().body, "done");
    assert_eq!(server.received()[1].header("x-key"), Some("b"));
    let arrived = &other.received()[0];
    assert_eq!((arrived.header("authorization"), arrived.header("x-key")), (None, None));

    let write = |path| send(Request::put(url(&server, path)).body("state"));
    assert!(matches!(write("/far").await, Err(Error::Redirect { .. })));
    assert_eq!(write("/near").await.unwrap().status, 302);
}

#[tokio::test]
async fn redirects_end() {
    let server = Server::start(|_| Reply::status(302).header("location", "/again"));
    assert!(matches!(send(Request::get(url(&server, "/"))).await, Err(Error::Redirect { .. })));
    assert_eq!(server.received().len(), 11);
}

#[tokio::test]
async fn an_answer_may_have_32_mib() {
    const LIMIT: usize = 32 << 20;
    let server = Server::start(|it| Reply::ok(vec![0; LIMIT + usize::from(it.path() == "/over")]));
    assert_eq!(send(Request::get(url(&server, "/at"))).await.unwrap().body.len(), LIMIT);
    assert!(matches!(send(Request::get(url(&server, "/over"))).await, Err(Error::TooLarge { .. })));
}

#[tokio::test]
async fn errors_show_no_secret() {
    let server = Server::start(|request| match request.path() {
        "/drop" => Reply::hang_up(),
        "/loop" => Reply::status(302).header("location", "/loop?key=s3cret"),
        "/json" => Reply::ok("\"s3cret\""),
        "/large" => Reply::ok([0; 100]),
        _ => Reply::new(403, "s3cret"),
    });
    for (path, header) in
        [("drop", ""), ("loop", ""), ("json", ""), ("large", ""), ("no", ""), ("json", "s3cret\n")]
    {
        let address = parse_url(&format!("http://me:s3cret@{}/{path}?key=s3cret", server.host()));
        let answer = send(Request::get(address.unwrap()).header("x-key", header).limit(99)).await;
        let error = answer.and_then(Response::success).and_then(|it| it.json::<u8>()).unwrap_err();
        assert!(!format!("{error} {error:?}").contains("s3cret"), "{error}");
    }
}

#[tokio::test]
async fn certificates_are_checked_as_asked() {
    let [server, stranger] = [(); 2].map(|()| Server::start_tls(|_| Reply::ok("")));
    let only = |server: &Server| Roots::Only(server.certificate().replace('\n', "\r\n"));
    for (roots, verify, name, is_trusted) in [
        (Roots::System, Verify::Full, None, false),
        (Roots::SystemAnd(server.certificate().into()), Verify::Full, None, true),
        (only(&stranger), Verify::Issuer, None, false),
        (only(&stranger), Verify::Nothing, None, true),
        (only(&server), Verify::Full, Some("elsewhere.test"), false),
        (only(&server), Verify::Issuer, Some("elsewhere.test"), true),
    ] {
        let tls = Tls { roots, verify, server_name: name.map(Into::into), identity: None };
        match client(tls.clone()).send(Request::get(url(&server, "/"))).await {
            Ok(_) => assert!(is_trusted, "{tls:?}"),
            Err(error) => assert!(!is_trusted && matches!(error, Error::Tls { .. }), "{error}"),
        }
    }
}

#[tokio::test]
async fn a_given_proxy_is_used() {
    let [proxy, server] = [(); 2].map(|()| scripted(Vec::new()));
    let options = Options {
        proxy: Proxy::Given { url: url(&proxy, ""), except: None },
        ..Options::default()
    };
    Client::new(options).unwrap().send(Request::get(url(&server, "/a"))).await.unwrap();
    assert_eq!((&proxy.received()[0].target, server.received().len()), (&server.url("/a"), 0));
}

#[test]
fn names_stay_text_in_a_url() {
    let base = parse_url("https://host.test/api/").unwrap();
    let request = Request::get(join(&base, ["a/b?c", "é %"]).unwrap()).query("k[0]", "a&b c");
    assert_eq!(
        request.url.as_str(),
        "https://host.test/api/a%2Fb%3Fc/%C3%A9%20%25?k%5B0%5D=a%26b%20c"
    );
    assert!(join(&base, [".."]).is_err());
}

#[tokio::test]
async fn paging_ends() {
    let pages = |next: fn(u8) -> Option<u8>| {
        all_pages(move |page: Option<u8>| async move {
            Ok::<_, Error>((vec![page], next(page.unwrap_or(0))))
        })
    };
    assert_eq!(
        pages(|page| (page < 2).then_some(page + 1)).await.unwrap(),
        [None, Some(1), Some(2)]
    );
    assert!(matches!(pages(|_| Some(1)).await, Err(Error::EndlessPages)));
    let counted = |last: u32| {
        all_pages(move |page: Option<u32>| async move {
            let page = page.unwrap_or(1);
            Ok::<_, Error>((vec![()], (page < last).then_some(page + 1)))
        })
    };
    assert_eq!(counted(100_000).await.unwrap().len(), 100_000);
    assert!(matches!(counted(100_001).await, Err(Error::EndlessPages)));
}

#[tokio::test]
async fn a_program_gets_its_input_and_explains_its_failure() {
    let run = |script: &str| {
        let mut command = tokio::process::Command::new("sh");
        command.args(["-c", script]);
        terrane_net::run_program(command, Some(b"question"))
    };
    assert_eq!(run("cat").await.unwrap(), b"question");
    let failure = run("echo token; echo 'No such host.' >&2; exit 3").await.unwrap_err();
    assert_eq!(failure, "the program \"sh\" failed (exit status: 3): No such host");
}

#[test]
fn a_password_that_ends_the_host_is_refused() {
    for password in ["a/b", "/b", "a?b", "a#b", "123456/b", "2024#b", "12?b", "1/a?b"] {
        let error = terrane_net::parse_url(&format!("http://u:{password}@h/")).unwrap_err();
        assert!(error.to_string().contains("%2F"), "{password}");
    }
    for url in [
        "http://u:a%2Fb@h/",
        "http://h:1/a@b",
        "http://h:1/?user=a@b",
        "http://[::1]/a@b",
        "ssh://git@h:/r?ref=a@1",
    ] {
        assert!(terrane_net::check_login(url).is_ok(), "{url}");
    }
}

#[tokio::test]
async fn a_silent_server_is_given_up_at_a_limit_that_is_named() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (short, long) = (Duration::from_millis(50), Duration::from_secs(60));
    // With TLS, connecting includes the handshake.
    for (scheme, connect_timeout, read_timeout) in [("http", long, short), ("https", short, long)] {
        let options =
            Options { connect_timeout, read_timeout, retry: Retry::NEVER, ..Options::default() };
        let url = parse_url(&format!("{scheme}://{}", silent.local_addr().unwrap())).unwrap();
        let error = Client::new(options).unwrap().send(Request::get(url)).await.err().unwrap();
        assert!(error.to_string().ends_with("timed out (the limit is 50ms)"), "{error}");
        assert_eq!(matches!(error, Error::Connect { .. }), scheme == "https");
    }
}
