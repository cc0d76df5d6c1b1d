//! Where a field is in its API's object, and how it gets there.

use std::sync::Arc;

use terrane_value::Value;

use super::{Convention, Field, Naming};
use crate::{Json, Result};

type Convert = dyn Fn(Json) -> Result<Json> + Send + Sync;
type OnSend = dyn Fn(&Value, &mut Json) -> Result<()> + Send + Sync;
type OnReceive = dyn Fn(&Json, &Value) -> Result<Json> + Send + Sync;

/// How a field is tied to the API's object.
#[derive(Clone, Default)]
pub(crate) struct Link {
    /// Empty for a field that is inlined.
    path: Option<Vec<String>>,
    pub is_sent: bool,
    pub is_returned: bool,
    pub omit_zero: Option<bool>,
    pub is_always_sent: bool,
    pub kept_if_absent: bool,
    pub zero_if_absent: bool,
    pub absent_if_blank: bool,
    pub to_api: Option<Arc<Convert>>,
    pub from_api: Option<Arc<Convert>>,
    pub on_send: Option<Arc<OnSend>>,
    pub on_receive: Option<Arc<OnReceive>>,
}

impl Link {
    pub fn path(&self) -> &[String] {
        self.path.as_deref().unwrap_or_default()
    }
}

impl Field {
    /// The API's name for the field, with dots to reach into objects.
    pub fn api(mut self, path: &str) -> Self {
        self.link.path = Some(path.split('.').map(str::to_owned).collect());
        self
    }

    /// The API has the fields of this one object directly in the object around it.
    pub fn inline(mut self) -> Self {
        self.link.path = Some(Vec::new());
        self.absent_if_blank()
    }

    /// No part of the API's object.
    pub fn local(self) -> Self {
        self.not_sent().not_returned()
    }

    pub fn not_sent(mut self) -> Self {
        self.link.is_sent = false;
        self
    }

    /// The API takes the value but never tells it, so the stored one stays.
    pub fn not_returned(mut self) -> Self {
        self.link.is_returned = false;
        self
    }

    /// The stored value stays when an answer lacks it, as a secret does that is shown only once.
    pub fn kept_if_absent(mut self) -> Self {
        self.link.kept_if_absent = true;
        self
    }

    /// What would be read as null is `""`, `0`, `false` or empty, for an API that leaves those out.
    pub fn zero_if_absent(mut self) -> Self {
        self.link.zero_if_absent = true;
        self
    }

    /// A nested object with nothing in it is read as absent, unless it was there before.
    pub fn absent_if_blank(mut self) -> Self {
        self.link.absent_if_blank = true;
        self
    }

    /// Leaves `""`, `0`, `false` and empty collections out of requests.
    pub fn omit_zero(mut self) -> Self {
        self.link.omit_zero = Some(true);
        self
    }

    pub fn send_zero(mut self) -> Self {
        self.link.omit_zero = Some(false);
        self
    }

    /// Sends the zero value even where the field is null or unknown.
    pub fn always_sent(mut self) -> Self {
        self.link.is_always_sent = true;
        self.send_zero()
    }

    /// Changes the field's JSON on its way to the API, and back. Neither sees null.
    pub fn convert(
        mut self,
        to_api: impl Fn(Json) -> Result<Json> + Send + Sync + 'static,
        from_api: impl Fn(Json) -> Result<Json> + Send + Sync + 'static,
    ) -> Self {
        self.link.to_api = Some(Arc::new(to_api));
        self.link.from_api = Some(Arc::new(from_api));
        self
    }

    /// Writes the field by hand, from the object that holds it into the API's object.
    pub fn on_send(
        mut self,
        hook: impl Fn(&Value, &mut Json) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.link.on_send = Some(Arc::new(hook));
        self
    }

    /// Finds the field's JSON by hand, from the API's object and the object that held the field
    /// before, which may be null.
    pub fn on_receive(
        mut self,
        hook: impl Fn(&Json, &Value) -> Result<Json> + Send + Sync + 'static,
    ) -> Self {
        self.link.on_receive = Some(Arc::new(hook));
        self
    }

    pub(super) fn adopt(&mut self, convention: Convention) {
        self.link.omit_zero.get_or_insert(convention.omit_zero);
        self.link.path.get_or_insert_with(|| vec![convention.naming.spell(&self.name)]);
    }
}

impl Naming {
    fn spell(self, name: &str) -> String {
        if self == Self::Snake {
            return name.to_owned();
        }
        let mut words = name.split('_');
        let mut spelt = words.next().unwrap_or_default().to_owned();
        for mut letters in words.map(str::chars) {
            spelt.extend(letters.next().map(|first| first.to_ascii_uppercase()));
            spelt.push_str(letters.as_str());
        }
        spelt
    }
}
