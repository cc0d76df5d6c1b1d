//! `kubernetes_resource` and `kubernetes_resources`.

use terrane_sdk::prelude::*;

use crate::Client;
use crate::api::Filter;
use crate::manifest::{Address, from_json};

fn kind_arguments() -> Table {
    Table::new([
        string("api_version").required().doc("Such as `apps/v1`."),
        string("kind").required().doc("Such as `Deployment`."),
    ])
}

fn namespace() -> Field {
    string("namespace").doc("`default` if the kind needs one.")
}

pub struct One;

impl DataSource for One {
    type Api = Client;

    fn schema(&self) -> Schema {
        let metadata = [string("name").required().doc("The object's name."), namespace()];
        Schema::new(
            kind_arguments().with([
                block("metadata", metadata).required().doc("Which object."),
                dynamic("object")
                    .optional_computed()
                    .doc("The whole object, or null if there is none."),
            ]),
        )
        .version(1)
        .doc("One object of any kind.")
    }

    async fn read(&self, cx: &Call<Client>) -> Result<Json> {
        let (api, address) = (&cx.api.api, Address::from_arguments(&cx.object, "metadata"));
        let kind = address.served(api, "kind").await?;
        if let Some(object) = kind.objects(api, address.namespace).get(address.name).await? {
            cx.set_value(
                "object",
                from_json(&cx.api.catalog.shapes(api, &kind).await?.whole, &object),
            );
        }
        Ok(Json::Null)
    }
}

pub struct Several;

impl DataSource for Several {
    type Api = Client;

    fn schema(&self) -> Schema {
        Schema::new(kind_arguments().with([
            namespace(),
            string("label_selector").doc("Such as `app=web,tier!=test`."),
            string("field_selector").doc("Such as `status.phase=Running`."),
            int("limit").check(check::at_least(0)).doc("The most objects to give; 0 for all."),
            dynamic("objects").optional_computed().doc("A tuple of whole objects."),
        ]))
        .version(1)
        .doc("The objects of any one kind that match some selectors.")
    }

    async fn read(&self, cx: &Call<Client>) -> Result<Json> {
        let (api, address) = (&cx.api.api, Address::from_arguments(&cx.object, ""));
        let kind = address.served(api, "kind").await?;
        let filter = Filter {
            labels: cx.object.text("label_selector").unwrap_or_default(),
            fields: cx.object.text("field_selector").unwrap_or_default(),
            limit: cx.object.int("limit").and_then(|it| it.try_into().ok()).filter(|it| *it > 0),
        };
        let found = kind.objects(api, address.namespace).list(filter).await.map_err(|error| {
            let is_about_labels = filter.fields.is_empty() || error.message.contains("requirement");
            Error::from(error).at(if is_about_labels { "label_selector" } else { "field_selector" })
        })?;
        let shapes = cx.api.catalog.shapes(api, &kind).await?;
        let typed = |mut object: Json| {
            object["apiVersion"] = address.api_version.into();
            object["kind"] = address.kind.into();
            from_json(&shapes.whole, &object)
        };
        cx.set_value("objects", Value::tuple(found.into_iter().map(typed).collect()));
        Ok(Json::Null)
    }
}
