use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};
use terrane_addr::ResourceInstance;
use terrane_plan::{Activity, Event, Milestone, Stage, Totals};
use terrane_render::human::{self, Board, Progress};
use terrane_render::json::Stream;
use terrane_render::{Completed, Style};
use terrane_syntax::Dialect;
use terrane_value::{Marks, Value};

fn object(id: Value) -> Value {
    Value::object([("id".into(), id)])
}

fn addr() -> ResourceInstance {
    "module.m.echo_thing.a[1]".parse().unwrap()
}

fn event<'a>(
    addr: &'a ResourceInstance,
    activity: Activity<'a>,
    stage: Stage<'a>,
    object: Option<&'a Value>,
) -> Event<'a> {
    Event { addr, deposed: None, activity, stage, object }
}

#[test]
fn events_read_as_recorded() {
    let (addr, known) = (addr(), object(Value::string("i-1")));
    let secret = object(Value::string("hidden").with_marks(Marks::SENSITIVE));
    let done = Stage::Finished(Duration::from_secs(65));
    let provision = Activity::Provision { provisioner: "local-exec" };
    let table = [
        (Activity::Refresh, Stage::Started, Some(&known), ": Refreshing state... [id=i-1]"),
        (Activity::Refresh, Stage::Started, Some(&secret), ": Refreshing state..."),
        (Activity::Create, Stage::Started, None, ": Creating..."),
        (Activity::Create, done, Some(&known), ": Creation complete after 1m5s [id=i-1]"),
        (Activity::Update, done, Some(&known), ": Modifications complete after 1m5s [id=i-1]"),
        (Activity::Delete, done, None, ": Destruction complete after 1m5s"),
        (Activity::Read, Stage::Started, None, ": Reading..."),
        (Activity::Open, done, Some(&known), ": Opening complete after 1m5s"),
        (Activity::Import { id: Some("x") }, done, None, ": Import complete [id=x]"),
        (provision, Stage::Started, None, ": Provisioning with 'local-exec'..."),
        (provision, Stage::Output("hi\x1b[2J"), None, " (local-exec): hi\\x1b[2J"),
    ];
    for (activity, stage, object, rest) in table {
        let line = Progress::new(Style::default()).event(&event(&addr, activity, stage, object));
        assert_eq!(line, format!("{addr}{rest}\n"));
    }
}

#[test]
fn long_tasks_are_mentioned_every_ten_seconds() {
    let (addr, known) = (addr(), object(Value::string("i-1")));
    let mut progress = Progress::new(Style::default());
    progress.event(&event(&addr, Activity::Update, Stage::Started, Some(&known)));
    let start = Instant::now();
    let after = |seconds| start + Duration::from_secs(seconds);
    assert_eq!(
        progress.tick(after(70)),
        format!("{addr}: Still modifying... [id=i-1, 01m10s elapsed]\n")
    );
    assert_eq!(progress.tick(after(70)), "");
    progress.event(&event(&addr, Activity::Update, Stage::Failed(Duration::ZERO), None));
    assert_eq!(progress.tick(after(90)), "");
}

fn message(line: &str) -> Json {
    let mut message: Json = serde_json::from_str(line).unwrap();
    let timestamp = message.as_object_mut().unwrap().remove("@timestamp").unwrap();
    assert_eq!(timestamp.as_str().unwrap().len(), "2027-01-02T19:05:24.985577Z".len());
    message
}

#[test]
fn the_stream_is_as_recorded() {
    let (addr, known) = (addr(), object(Value::string("i-1")));
    let mut stream = Stream::new(Dialect::Terraform);
    let line = stream.event(&event(
        &addr,
        Activity::Create,
        Stage::Finished(Duration::ZERO),
        Some(&known),
    ));
    let resource = json!({
        "addr": "module.m.echo_thing.a[1]", "module": "module.m", "resource": "echo_thing.a[1]",
        "implied_provider": "echo", "resource_type": "echo_thing", "resource_name": "a", "resource_key": 1,
    });
    let expected = json!({
        "@level": "info", "@module": "terraform.ui", "type": "apply_complete",
        "@message": "module.m.echo_thing.a[1]: Creation complete after 0s [id=i-1]",
        "hook": {"resource": resource, "action": "create", "id_key": "id", "id_value": "i-1", "elapsed_seconds": 0},
    });
    assert_eq!(message(&line), expected);
    assert_eq!(message(&stream.version())["terraform"], "1.15.5");
}

#[test]
fn summaries_are_as_recorded() {
    let totals =
        Totals { imported: 3, added: 7, changed: 5, destroyed: 9, forgotten: 1, invoked: 0 };
    let line =
        |command, dialect| human::completed(command, totals, Style { dialect, ..Style::default() });
    let counts = "\nApply complete! Resources: 3 imported, 7 added, 5 changed, 9 destroyed";
    assert_eq!(line(Completed::Apply, Dialect::Terraform), format!("{counts}.\n"));
    assert_eq!(line(Completed::Apply, Dialect::OpenTofu), format!("{counts}, 1 forgotten.\n"));
    assert_eq!(
        line(Completed::Destroy, Dialect::Terraform),
        "\nDestroy complete! Resources: 9 destroyed.\n"
    );
    let summary = message(&Stream::new(Dialect::Terraform).completed(Completed::Apply, totals));
    let changes = json!({"add": 7, "change": 5, "import": 3, "remove": 9, "action_invocation": 0, "operation": "apply"});
    assert_eq!(summary["changes"], changes);
}

#[test]
fn the_board_counts_refreshes_and_lists_the_longest_first() {
    let began = Instant::now();
    let at = |seconds| began + Duration::from_secs(seconds);
    let mut board = Board::new(began);
    board.pass(Milestone::Refreshing { objects: 6 });
    for (name, stage, second) in [
        ("z", Stage::Started, 0),
        ("done", Stage::Started, 1),
        ("broken", Stage::Started, 1),
        ("a", Stage::Started, 60),
        ("done", Stage::Finished(Duration::ZERO), 61),
        ("broken", Stage::Failed(Duration::ZERO), 61),
    ] {
        let addr = format!("thing.{name}").parse().unwrap();
        board.observe(&event(&addr, Activity::Refresh, stage, None), at(second));
    }
    let expected = "
Refreshing  ━━━━━━━━────────────────  1 of 6 done, 1 failed  1m5s
    1m5s  refreshing  thing.z
      5s  refreshing  thing.a
";
    assert_eq!(board.text(at(65), 24, Style::default()), expected);
}
