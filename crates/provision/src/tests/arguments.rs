use terrane_value::{Type, json};

use super::*;
use crate::by_name;
use crate::connection::{Connection, Platform};

/// `"?"` stands for an unknown string.
fn value(schema: &terrane_provider::Block, json: &str) -> Value {
    let given = json::decode_implied(&format!("{{{json}}}")).unwrap();
    let unknown =
        |it: &Value| if *it == text("?") { Value::unknown(Type::String) } else { it.clone() };
    schema.coerce(&given.map_children(|_, it| unknown(it))).unwrap()
}

#[track_caller]
fn assert_faults(problems: Vec<terrane_provider::Problem>, expected: &[&str]) {
    assert_eq!(problems.len(), expected.len(), "{problems:?}");
    for (problem, part) in problems.iter().zip(expected) {
        assert!(problem.detail.contains(part), "{part}: {problem:?}");
    }
}

#[test]
fn faults_of_provisioners() {
    for (name, json, expected) in [
        ("file", r#""destination": "d", "content": """#, &[][..]),
        ("file", r#""destination": "?", "content": "c", "source": "?""#, &[]),
        ("file", r#""destination": "d", "content": "", "source": "s""#, &["only one of"]),
        ("file", r#""destination": """#, &["Set one of", "`destination` must not"]),
        ("file", r#""destination": "d", "source": """#, &["`source` must not"]),
        ("remote-exec", "", &["Set one of"]),
        ("remote-exec", r#""script": "?""#, &[]),
        ("remote-exec", r#""inline": [], "scripts": []"#, &["`scripts` is one too many"]),
        ("remote-exec", r#""inline": ["a", null]"#, &["null or empty element"]),
    ] {
        let provisioner = by_name(name).unwrap();
        assert_faults(provisioner.validate(&value(&provisioner.schema(), json)), expected);
    }
}

#[test]
fn faults_of_connections() {
    assert_faults(REMOTE_EXEC.validate_connection(None), &["Add a `connection` block"]);
    for (json, expected) in [
        (r#""type": "?", "timeout": "?", "proxy_host": "h", "proxy_port": "?""#, &[][..]),
        (r#""type": "", "timeout": "1h30m", "https": false, "bastion_user": "unused""#, &[]),
        (r#""type": "winrm", "https": true"#, &["OpenSSH server of Windows"]),
        (r#""type": "shh""#, &["must be \"ssh\""]),
        (r#""port": 65536"#, &["`port` must be"]),
        (r#""target_platform": "window""#, &["Did you mean \"windows\"?"]),
        (r#""bastion_host": "h\n", "bastion_port": 1.5"#, &["line break", "`bastion_port`"]),
        (r#""proxy_host": "h""#, &["`proxy_port`"]),
    ] {
        let connection = value(&CONNECTION_SCHEMA, &format!(r#""host": "?", {json}"#));
        assert_faults(REMOTE_EXEC.validate_connection(Some(&connection)), expected);
    }
    let empty = value(&CONNECTION_SCHEMA, r#""host": """#);
    assert_faults(REMOTE_EXEC.validate_connection(Some(&empty)), &["`host` must not"]);
}

#[test]
fn what_the_peers_pass_over_only_warns() {
    let json = r#""host": "h", "use_ntlm": true, "certificate": "c", "timeout": 300,
        "proxy_host": "p", "proxy_port": 1, "proxy_scheme": "https""#;
    let block = value(&CONNECTION_SCHEMA, json);
    assert_eq!(Connection::read(Some(&block)).unwrap().timeout.as_secs(), 300);
    let problems = REMOTE_EXEC.validate_connection(Some(&block));
    assert!(problems.iter().all(|it| it.severity == terrane_diag::Severity::Warning));
    assert_faults(problems, &["for WinRM", "private key", "needs a unit", "does not encrypt"]);
}

#[test]
fn a_bastion_inherits_what_it_does_not_set() {
    let json = r#""host": "::1", "port": 2222, "private_key": "k", "certificate": "c",
        "host_key": "ca", "bastion_host": "[::2]", "bastion_private_key": "other""#;
    let block = value(&CONNECTION_SCHEMA, json);
    let connection = Connection::read(Some(&block)).unwrap();
    let bastion = connection.bastion.unwrap();
    assert_eq!(connection.target.address.authority(), "[::1]:2222");
    assert_eq!(bastion.address.authority(), "[::2]:2222");
    assert_eq!((bastion.user.raw, bastion.host_key.unwrap().raw), ("root", "ca"));
    assert!(bastion.certificate.is_none(), "the certificate belongs to another key");
}

#[test]
fn remote_paths() {
    use Platform::{Unix, Windows};
    for (platform, path, quoted, parts) in [
        (Unix, "/a", "'/a'", ("/", "a")),
        (Unix, "-it's $x", r"'./-it'\''s $x'", (".", "-it's $x")),
        (Unix, r"~/a\b/", r"~/'a\b/'", (r"~/a\b", "")),
        (Windows, r"C:\a.cmd", r"C:\a.cmd", (r"C:\", "a.cmd")),
        (Windows, r"C:\My Files\a", r#""C:/My Files/a""#, (r"C:\My Files", "a")),
    ] {
        assert_eq!((platform.quote(path).as_str(), platform.split(path)), (quoted, parts));
    }
}
