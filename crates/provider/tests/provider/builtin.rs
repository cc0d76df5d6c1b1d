//! The expected values are Terraform 1.15's.

use terrane_provider::builtin::{Builtin, schema};
use terrane_provider::contract::{check_compatible, proposed_new};
use terrane_provider::{
    ApplyRequest, ImportTarget, MoveRequest, PlanRequest, Provider, Remote, ResourceKind, Stored,
};
use terrane_value::Value;

use crate::texts;

const NAME: &str = "terraform_data";

fn object(text: &str) -> Value {
    crate::object(&schema().resource(ResourceKind::Managed, NAME).unwrap().block, text)
}

#[tokio::test]
async fn plans_and_applies() {
    let block = schema().resource(ResourceKind::Managed, NAME).unwrap().block.clone();
    let made = r#"{"id":"i","input":"x","output":"x"}"#;
    for (prior, config, unknown, replaced) in [
        ("null", "{}", vec!["id"], false),
        ("null", r#"{"input":"!x"}"#, vec!["id", "output"], false),
        (made, r#"{"input":"!x"}"#, vec![], false),
        (made, r#"{"input":[1]}"#, vec!["output"], false),
        (made, "{}", vec!["output"], false),
        (made, r#"{"input":"x","triggers_replace":1}"#, vec!["id", "output"], true),
        (made, r#"{"triggers_replace":{}}"#, vec!["id"], true),
    ] {
        let (prior, config) = (&Remote::new(object(prior)), &object(config));
        let proposed = &proposed_new(&block, &prior.value, config);
        let plan = Builtin::default()
            .plan(PlanRequest { type_name: NAME, prior, proposed, config, meta: None })
            .await
            .value
            .unwrap();
        let planned = &plan.object;
        let unknowns =
            planned.value.as_fields().unwrap().iter().filter(|(_, value)| !value.is_known());
        assert_eq!(texts(unknowns.map(|(name, _)| name)), unknown, "{config:?}");
        assert_eq!(texts(&plan.requires_replace), texts(replaced.then_some(".triggers_replace")));

        let request =
            ApplyRequest { type_name: NAME, prior: &prior.value, planned, config, meta: None };
        let applied = Builtin::default().apply(request).await.value.unwrap().object.value;
        assert!(applied.is_wholly_known());
        assert_eq!(applied.get("output"), config.unmarked_deep().get("input"));
        assert_eq!(check_compatible(&block, &planned.value, &applied), []);
    }
}

#[tokio::test]
async fn computed_attributes_cannot_be_set() {
    let reply = Builtin::default()
        .validate_resource(ResourceKind::Managed, NAME, &object(r#"{"id":"x","output":1}"#))
        .await;
    let summaries = texts(reply.problems.iter().map(|problem| &problem.summary));
    assert_eq!(summaries, [r#""id" attribute is read-only"#, r#""output" attribute is read-only"#]);
}

#[tokio::test]
async fn imports_an_id() {
    let imported = Builtin::default().import(NAME, ImportTarget::Id("abc")).await.value.unwrap();
    assert_eq!(imported[0].object, Remote::new(object(r#"{"id":"abc"}"#)));
}

#[tokio::test]
async fn only_a_null_resource_moves_in() {
    for (source_type, json, expected) in [
        (
            "null_resource",
            r#"{"id":"1","triggers":{"a":"b"}}"#,
            Some(r#"{"id":"1","triggers_replace":{"a":"b"}}"#),
        ),
        (
            "null_resource",
            r#"{"id":"1","triggers":{}}"#,
            Some(r#"{"id":"1","triggers_replace":{}}"#),
        ),
        ("null_resource", r#"{"id":"1","triggers":null}"#, Some(r#"{"id":"1"}"#)),
        ("null_resource", "[", None),
        ("random_id", r#"{"id":"1"}"#, None),
    ] {
        let request = MoveRequest {
            source_provider: "registry.terraform.io/hashicorp/null",
            source_type,
            source_version: 0,
            source: Stored::Json(json),
            source_private: &[],
            source_identity: None,
            target_type: NAME,
        };
        assert_eq!(
            Builtin::default().move_state(request).await.value.map(|moved| moved.value),
            expected.map(object),
            "{json}"
        );
    }
}
