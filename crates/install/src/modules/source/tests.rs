use super::*;

fn parse(text: &str) -> Source {
    Source::parse(text).unwrap().with_host(Dialect::Terraform)
}

#[test]
fn shorthands_are_spelt_out_as_the_peers_record_them() {
    for (written, recorded) in [
        ("acme/vpc/aws//modules/./a/", "registry.terraform.io/acme/vpc/aws//modules/a"),
        ("Example.com:443/acme/vpc/aws", "example.com/acme/vpc/aws"),
        ("github.com/a/b?ref=x/y", "git::https://github.com/a/b.git?ref=x%2Fy"),
        ("github.com/a/b/c//d?ref=v1", "git::https://github.com/a/b.git//c/d?ref=v1"),
        ("bitbucket.org/a/b", "git::https://bitbucket.org/a/b.git"),
        ("git@example.com:a/b.git//c", "git::ssh://git@example.com/a/b.git//c"),
        ("git::me@example.com:a?ref=1&depth=1", "git::ssh://me@example.com/a?depth=1&ref=1"),
        ("git::/srv/repo", "git::file:///srv/repo"),
        ("/srv/a//b://c", "file:///srv/a//b:/c"),
        ("/srv/a://b", "file:///srv/a://b"),
        ("/srv/my module", "file:///srv/my%20module"),
        ("b.s3-eu-west-1.amazonaws.com/k", "s3::https://s3-eu-west-1.amazonaws.com/b/k"),
        ("b.s3.eu-west-1.amazonaws.com/k", "s3::https://s3.eu-west-1.amazonaws.com/b/k"),
        ("www.googleapis.com/storage/v1/b/k", "gcs::https://www.googleapis.com/storage/v1/b/k"),
    ] {
        let source = parse(written);
        assert!(source.is_same(&parse(recorded)), "{written}");
        assert!(source.is_same(&parse(&source.to_string())), "{written}");
    }
    for (one, other) in [
        ("github.com/a/b?ref=v2", "github.com/a/b?ref=v1"),
        ("example.com/acme/vpc/aws", "acme/vpc/aws"),
        ("acme/vpc/aws//a", "acme/vpc/aws"),
        ("acme/vpc/aws//.", "acme/vpc/aws//"),
    ] {
        assert!(!parse(one).is_same(&parse(other)), "{one}");
    }
}

#[test]
fn what_could_do_harm_is_refused() {
    for (source, reason) in [
        ("git::--upload-pack=touch x://y", "a program's option"),
        ("git::ssh://-oProxyCommand=x/y", "a program's option"),
        ("git::ssh://git@%2DoProxyCommand=x/y", "a program's option"),
        ("-oProxyCommand=x@host:y", "a program's option"),
        ("git::https://example.com/a?ref=--orphan", "a program's option"),
        ("hg::https://example.com/a?rev=%2D-config", "a program's option"),
        ("git::ext::sh -c x://y", "would run a command"),
        ("acme/vpc/aws//a/../../b", "out of the package"),
        ("github.com/a/b/../c", "out of the package"),
        ("svn::https://example.com/a", "not a kind of source"),
        ("git:://example.com/a", "or a URL"),
        ("::git::x://y", "not a kind of source"),
        ("git@example.com:", "no repository or archive"),
        ("b.s3.amazonaws.com//a", "no repository or archive"),
        ("modules/vpc", "start it with ./"),
    ] {
        let error = Source::parse(source).unwrap_err().to_string();
        assert!(error.contains(reason), "{source}: {error}");
    }
}

#[test]
fn credentials_are_not_shown() {
    for (source, shown) in [
        ("git::https://TOKEN@example.com/a//b?ref=v1", "git::https://example.com/a//b?ref=v1"),
        ("https://me:p@/w@example.com/a.zip?sig=S", "https://example.com/a.zip"),
        ("git::ssh://git@example.com/a?sshkey=KEY", "git::ssh://git@example.com/a"),
        ("https://example.com/@scope/a.zip", "https://example.com/@scope/a.zip"),
    ] {
        assert_eq!(parse(source).shown(), shown);
    }
}
