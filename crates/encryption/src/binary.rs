//! Bytes in JSON, and random ones.

use std::borrow::Cow;

use base64::display::Base64Display;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Written in base 64. Null is read as none. It has no `Debug`, because it is often a key.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Binary(pub Vec<u8>);

impl Binary {
    pub fn random(length: usize) -> Self {
        let mut bytes = vec![0; length];
        aws_lc_rs::rand::fill(&mut bytes).expect("the system has a source of randomness");
        Self(bytes)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Serialize for Binary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&Base64Display::new(&self.0, &BASE64_STANDARD))
    }
}

impl<'de> Deserialize<'de> for Binary {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Option::<Cow<str>>::deserialize(deserializer)?.unwrap_or_default();
        // `base64` wraps its lines, and scripts pass them on.
        let text = if text.contains('\n') { text.replace(['\r', '\n'], "").into() } else { text };
        BASE64_STANDARD.decode(&*text).map(Self).map_err(|_| D::Error::custom("not base 64"))
    }
}
