//! Each kind of address that a module's package can have, and the archives that are refused.

use std::io::Write;
use std::process::Command;
use std::sync::{Arc, Mutex};

use tar::EntryType::{self, Fifo, Link, Regular, Symlink};
use terrane_testkit::http::{Reply, Server};

use crate::home::*;

/// A `main.tf` that says `# xz`. The library is built without its encoder.
const TAR_XZ: &str = "\
    fd377a585a000004e6d6b4460200210116000000742fe5a3e007ff00425d00369849728502d2e8e14cd43a4dc4c5a8\
    b56cd145766f55009481335b50b2a5c1e3b2aabffbdc8b3b1867d1b88724cf4d77d87f873dcc2697aeebcbcda72713\
    b5c90000000039839f416f35a34a00015e8010000000575a2e14b1c467fb020000000004595a";

/// Each entry has a kind, a name, and its text or target.
fn tar_of(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for &(kind, name, text) in entries {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        let content = if kind == Regular { text } else { "" };
        if matches!(kind, Link | Symlink) {
            header.set_link_name_literal(text).unwrap();
        }
        header.set_size(content.len() as u64);
        header.set_cksum();
        tar.append(&header, content.as_bytes()).unwrap();
    }
    tar.into_inner().unwrap()
}

fn packed<W: Write>(mut encoder: W, bytes: &[u8]) -> W {
    encoder.write_all(bytes).map(|()| encoder).unwrap()
}

#[test]
fn archives_and_pages_that_point_to_them() {
    let tar = tar_of(&[
        (Regular, "./kit/text", "# tar"),
        (Link, "kit/copy", "./kit/text"),
        (Symlink, "kit/main.tf", "../kit/copy"),
    ]);
    let gz = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    let bz = bzip2::write::BzEncoder::new(Vec::new(), Default::default());
    let (gz, bz) = (packed(gz, &tar).finish().unwrap(), packed(bz, &tar).finish().unwrap());
    let zip = zip_of(&[("main.tf", "# zip"), ("a/b/main.tf", "# inner")]);
    let checksum = sha256(&zip);
    let home = Home::new();
    home.put_bytes("kit.zip", &zip);
    let server = Server::start(move |request| match &*request.target {
        "/m.zip" | "/signed?sig=a%2Bb+c" => Reply::ok(&*zip),
        "/m.tgz" => Reply::ok(&*gz),
        "/m.txz" => Reply::ok(hex::decode(TAR_XZ).unwrap()),
        "/m.tar.bz2" => Reply::ok(&*bz),
        "/header?terraform-get=1" => Reply::status(204).header("x-terraform-get", "./m.zip//a"),
        "/page?terraform-get=1" => Reply::ok("<META content='/header//b' name=\"terraform-get\">"),
        "/loop?terraform-get=1" => Reply::status(204).header("x-terraform-get", "/loop"),
        "/blank?terraform-get=1" => Reply::ok("<html>"),
        _ => Reply::status(404),
    });
    for (path, text) in [
        ("/m.zip", "# zip"),
        ("/m.zip//.", "# zip"),
        (&format!("/m.zip?checksum=sha256:{checksum}"), "# zip"),
        ("/signed//a/b?archive=zip&sig=a%2Bb+c", "# inner"),
        ("/m.tgz//k*t", "# tar"),
        ("/m.tar.bz2//*", "# tar"),
        ("/header//b", "# inner"),
        ("/m.txz", "# xz"),
        ("/page", "# inner"),
    ] {
        assert_eq!(home.get(&server.url(path)).as_deref(), Ok(text), "{path}");
    }
    assert_eq!(home.get("ROOT/kit.zip//a/b").unwrap(), "# inner");
    for unchecked in ["ROOT/folder", "git::file://ROOT/kit.zip"] {
        assert_refused(home.get(&format!("{unchecked}?checksum={checksum}")), "only an archive");
    }
    for (path, reason) in [
        (&*format!("/m.zip?checksum=md5:{}", "0".repeat(32)), "not the one in the source"),
        ("/m.zip?checksum=file:sums", "must be md5:"),
        (&*format!("/page?checksum=sha256:{checksum}"), "only an archive"),
        (&*format!("/m.zip?archive=false&checksum=sha256:{checksum}"), "only an archive"),
        ("/m.zip?archive=rar", "not a kind of archive"),
        ("/m.zip?archive=tar.xz", "its archive was refused"),
        ("/absent.zip?key=SECRET", "404"),
        ("/loop", "more than 10"),
        ("/blank", "names no source"),
    ] {
        let home = Home::new();
        let message = home.get(&server.url(path)).unwrap_err();
        assert!(message.contains(reason) && !message.contains("SECRET"), "{message}");
        home.assert_no_modules();
    }
}

#[test]
fn an_archive_that_reaches_outside_or_swells_installs_nothing() {
    let mut huge = tar::Header::new_gnu();
    huge.set_path("huge").unwrap();
    huge.set_size(3 << 30);
    huge.set_cksum();
    let mut understated = zip_of(&[("main.tf", "# longer than it says")]);
    let directory = understated.windows(4).position(|it| it == b"PK\x01\x02").unwrap();
    understated[directory + 24] = 1;
    let after_one = |entries: &[_]| tar_of(&[&[(Regular, "main.tf", "")], entries].concat());
    for (format, archive, reason) in [
        ("zip", zip_of(&[("main.tf", ""), ("../../escaped", "")]), "leaves the package's folder"),
        ("zip", understated, "its archive was refused"),
        ("tar", after_one(&[(Regular, "a/../../escaped", "")]), "leaves the package's folder"),
        ("tar", after_one(&[(Regular, "/escaped", "")]), "leaves the package's folder"),
        ("tar", after_one(&[(Symlink, "a/up", "../..")]), "link that leaves"),
        ("tar", after_one(&[(Symlink, "root", "/")]), "link that leaves"),
        (
            "tar",
            after_one(&[(Symlink, "here", "."), (Symlink, "up", "here/..")]),
            "link that leaves",
        ),
        (
            "tar",
            after_one(&[(Symlink, "a", "."), (Symlink, "a/up", "..")]),
            "cannot be made a link",
        ),
        ("tar", after_one(&[(Link, "copy", "../modules.json")]), "leaves the package's folder"),
        ("tar", after_one(&[(Fifo, "pipe", "")]), "not a file, a folder or a link"),
        ("tar", huge.as_bytes().to_vec(), "more than 2 GiB"),
    ] {
        let home = Home::new();
        home.put_bytes("archive", &archive);
        assert_refused(home.get(&format!("ROOT/archive?archive={format}")), reason);
        home.assert_no_modules();
    }
}

#[test]
fn an_archive_is_downloaded_again_only_if_its_server_has_another() {
    let text = Arc::new(Mutex::new("# one"));
    let current = text.clone();
    let server = Server::start(move |request| {
        let text = *current.lock().unwrap();
        match request.header("if-none-match") {
            Some(etag) if etag == sha256(text) => Reply::status(304),
            _ => Reply::ok(zip_of(&[("main.tf", text)])).header("etag", sha256(text)),
        }
    });
    let (home, source) = (Home::new(), server.url("/m.zip"));
    home.get(&source).unwrap();
    assert_eq!(home.sibling().get(&source).unwrap(), "# one");
    assert_eq!(server.received()[1].header("if-none-match"), Some(&*sha256("# one")));
    *text.lock().unwrap() = "# two";
    assert_eq!(home.sibling().get(&source).unwrap(), "# two");
}

#[test]
fn a_password_from_netrc_stays_with_its_host() {
    let other = Server::start(|request| match request.path() {
        "/moved" => Reply::status(302).header("location", "/again"),
        _ => Reply::ok(zip_of(&[("main.tf", "")])),
    });
    let moved = other.url("/moved");
    let server = Server::start(move |_| Reply::status(302).header("location", &moved));
    let home = Home::new();
    let entry = format!("machine {}\r\n  login me password \"pw\"", server.host());
    home.put(".netrc", &format!("# mine\r\n{entry}\r\ndefault login any password any"));
    home.get(&server.url("/m.zip")).unwrap();
    home.get(&other.url("/m.zip")).unwrap();
    assert_eq!(server.received()[0].header("authorization"), Some("Basic bWU6cHc="));
    assert!(other.received().iter().all(|request| request.header("authorization").is_none()));
}

#[test]
fn an_s3_source_is_an_archive_or_a_prefix() {
    let server = Server::start(|request| match request.path() {
        "/bucket/a%20b.zip" if request.query("versionId").as_deref() == Some("7") => {
            Reply::ok(zip_of(&[("main.tf", "# zip")]))
        }
        "/bucket" => {
            let prefix = request.query("prefix").unwrap();
            let (name, more) = match (&*prefix, request.query("continuation-token")) {
                ("bad/", _) => ("../escaped", ""),
                (_, None) => ("", "<NextContinuationToken>next</NextContinuationToken>"),
                (_, Some(_)) => ("main.tf", ""),
            };
            let object = format!("<Contents><Key>{prefix}{name}</Key><Size>5</Size></Contents>");
            Reply::ok(format!("<ListBucketResult>{more}{object}</ListBucketResult>"))
        }
        "/bucket/dir/main.tf" => Reply::ok("# dir"),
        _ => Reply::status(404),
    });
    let keys = "aws_access_key_id=ID&aws_access_key_secret=SECRET&region=north-1&version=7";
    let get = |path: &str| Home::new().get(&format!("s3::{}?{keys}", server.url(path)));
    assert_eq!(get("/bucket/a%20b.zip").unwrap(), "# zip");
    assert_eq!(get("/bucket/dir").unwrap(), "# dir");
    assert_refused(get("/bucket/bad"), "leaves the package's folder");
    assert!(!get("/bucket/absent.zip").unwrap_err().contains("SECRET"));
    for request in server.received() {
        assert!(request.header("authorization").unwrap().contains("/north-1/s3/aws4_request"));
        assert!(!request.target.contains("SECRET"));
    }
}

#[test]
fn a_git_reference_is_resolved_anew_and_its_commit_fetched_once() {
    if Command::new("git").arg("--version").output().is_err() {
        return eprintln!("skipped: git is not installed");
    }
    let origin = Home::new();
    let git = |args: &str| {
        let mut command = Command::new("git");
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.args(["-C", origin.root(), "-c", "user.name=n", "-c", "user.email=n@example.com"]);
        let output = command.args(args.split(' ')).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    let commit = |text| {
        origin.put("main.tf", text);
        git("add main.tf");
        git("commit -m change");
        git("rev-parse HEAD")
    };
    git("init -b trunk");
    let first = commit("# one");
    git("tag -a v1 -m v1");
    commit("# two");
    git("branch v1");

    let home = Home::new();
    let get = |query: &str| home.sibling().get(&format!("git::file://{}{query}", origin.root()));
    for (reference, text) in
        [("v1", "# one"), (&first, "# one"), (&first[..8], "# one"), ("trunk&depth=1", "# two")]
    {
        assert_eq!(get(&format!("?ref={reference}")).as_deref(), Ok(text), "{reference}");
    }
    assert_refused(get("?ref=absent"), "no branch, tag or commit");
    assert_eq!(get("").unwrap(), "# two");
    commit("# three");
    assert_eq!(get("").unwrap(), "# three");

    std::fs::remove_dir_all(origin.path(".git")).unwrap();
    assert_eq!(get(&format!("?ref={first}")).unwrap(), "# one");
    assert_refused(get(""), "does not appear to be a git repository");
}
