//! Users' passwords and tokens.

use serde_json::{Value, json};

use super::store::{Key, Object};
use super::{Installation, Outcome, Refusal, text};
use crate::http::{Received, Reply};

/// Rancher's default for the setting `password-min-length`.
const SHORTEST_PASSWORD: usize = 12;

/// The IDs of the token that a request came with, and of its user.
pub(super) struct Caller {
    pub token: String,
    pub user: String,
}

impl Installation {
    pub(super) fn caller(&self, request: &Received) -> Outcome<Caller> {
        let bearer = request.header("authorization").and_then(|it| it.strip_prefix("Bearer "));
        let (id, secret) = bearer.and_then(|it| it.split_once(':')).unwrap_or_default();
        match self.store.get(&Key::global("token", id)) {
            Ok(token) if token.secret == secret => {
                Ok(Caller { token: id.into(), user: text(&token.body["userId"]).into() })
            }
            _ => Err(Refusal::new(401, "Unauthorized", "must authenticate")),
        }
    }

    pub(super) fn log_in(&mut self, request: &Received) -> Outcome {
        let given = request.json();
        let user = (self.user_named(&given["username"]))
            .filter(|(_, user)| given["password"] == user.secret && user.body["enabled"] != false)
            .map(|(key, _)| key.id.clone())
            .ok_or(Refusal::new(401, "Unauthorized", "authentication failed"))?;
        let token = json!({ "description": given["description"], "ttl": given["ttl"] });
        Ok(Reply::json(201, &self.mint(&user, token)))
    }

    /// Makes a token. This reply is the only one that has its key.
    pub(super) fn mint(&mut self, user: &str, mut body: Value) -> Value {
        body["userId"] = user.into();
        let id = format!("token-{}", self.store.suffix(body.to_string()));
        let secret = self.store.suffix(id.clone()).repeat(4);
        body["name"] = id.as_str().into();
        body["enabled"] = true.into();
        body["expired"] = false.into();
        let user = [Key::global("user", user)];
        self.store.provide(Key::global("token", &id), body.clone(), &user).secret = secret.clone();
        body["token"] = format!("{id}:{secret}").into();
        body["type"] = "token".into();
        body["id"] = id.into();
        body
    }

    pub(super) fn admit_user(&self, id: &str, user: &mut Object) -> Outcome<()> {
        if self.user_named(&user.body["username"]).is_some() {
            return Err(Refusal::new(422, "NotUnique", "the username is already in use"));
        }
        let password = user.body.as_object_mut().and_then(|fields| fields.remove("password"));
        user.secret = acceptable(&password.unwrap_or_default())?;
        user.body["principalIds"] = json!([format!("local://{id}")]);
        Ok(())
    }

    pub(super) fn set_password(&mut self, user: &Key, input: &Value) -> Outcome<()> {
        self.store.get_mut(user)?.secret = acceptable(&input["newPassword"])?;
        Ok(())
    }

    fn user_named(&self, name: &Value) -> Option<(&Key, &Object)> {
        self.store.list("", "user").find(|(_, user)| user.body["username"] == *name)
    }
}

fn acceptable(password: &Value) -> Outcome<String> {
    if text(password).chars().count() < SHORTEST_PASSWORD {
        return Err(Refusal::invalid(format!("a password needs {SHORTEST_PASSWORD} characters")));
    }
    Ok(text(password).into())
}
