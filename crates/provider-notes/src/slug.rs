use terrane_sdk::prelude::*;

pub fn slug() -> Function {
    Function::new(Type::String, |arguments| {
        let title = arguments[0].text("").unwrap_or_default().to_lowercase();
        let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        match words.collect::<Vec<_>>().join("-") {
            slug if slug.is_empty() => Err(Error::new("it has no letter or digit").at_argument(0)),
            slug => Ok(Value::string(slug)),
        }
    })
    .parameter("title", Type::String, "Any text.")
    .doc("A title as part of a URL.")
}
