//! From the settings to seals: evaluates the key providers and methods that the targets use.

use std::collections::BTreeMap;
use std::sync::Arc;

use terrane_backend::Seal;
use terrane_cloud_auth::{Error, Result};
use terrane_config::{Encryption, Protection};
use terrane_diag::{Diagnostic, Diagnostics, Reported, did_you_mean};
use terrane_expr::{Bindings, Scope};
use terrane_remote::argument::schema;
use terrane_remote::{Argument, Arguments, Surroundings};
use terrane_syntax::{Expr, StepKey, Traversal, parse_traversal};
use terrane_value::{Str, Value};

use crate::Seals;
use crate::envelope::{Method, Methods};
use crate::keys::{self, Keys, Source, bytes_of};
use crate::method::{self, Cipher};

const KEY_PROVIDER: &str = "key_provider";
const UNENCRYPTED: &str = "unencrypted";
const MAX_CHAIN: usize = 100;

/// A type and a name.
type Address = (Str, Str);
type Checked<T> = std::result::Result<T, Reported>;

impl Seals {
    /// `scope` has the root module's variables and locals.
    pub fn configure(
        settings: &Encryption,
        scope: &dyn Scope,
        surroundings: &Surroundings,
        diags: &mut Diagnostics,
    ) -> Checked<Self> {
        if settings.methods.keys().any(|(kind, _)| kind == UNENCRYPTED) {
            let detail = "An \"unencrypted\" method lets data be read or written in the clear. \
                          Remove it once the migration is done.";
            let warning = Diagnostic::warning("Unencrypted method configured", detail);
            diags.push(warning.at(settings.span()));
        }
        let scope = Bindings { parent: scope, name: KEY_PROVIDER, value: stand_ins(settings) };
        let (sources, chain) = Default::default();
        let mut builder = Builder { settings, scope, surroundings, sources, chain };
        let seals = settings.targets.iter().map(|(protected, protection)| {
            let seal: Arc<dyn Seal> = Arc::new(builder.target(protection, diags)?);
            Ok((protected.clone(), seal))
        });
        seals.collect::<Checked<_>>().map(Self)
    }
}

/// Keys do not exist yet, and differ for each file that is read. So `key_provider.TYPE.NAME` is an
/// object that holds its own address, which expressions can pass on but not look into.
fn stand_ins(settings: &Encryption) -> Value {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    for (kind, name) in settings.key_providers.keys() {
        let address = Value::tuple(vec![Value::string(kind.clone()), Value::string(name.clone())]);
        let stand_in = Value::object([(KEY_PROVIDER.into(), address)]);
        kinds.entry(kind.clone()).or_default().push((name.clone(), stand_in));
    }
    Value::object(kinds.into_iter().map(|(kind, names)| (kind, Value::object(names))))
}

/// The key provider that a value stands for. In JSON files a reference is a string.
fn provider_in(value: &Value) -> Option<Address> {
    if let Some(text) = value.as_str() {
        return address_in(&parse_traversal(text).ok()?, KEY_PROVIDER);
    }
    let [kind, name] = value.get(KEY_PROVIDER)?.as_seq()? else { return None };
    Some((kind.as_str()?.clone(), name.as_str()?.clone()))
}

fn address_in(traversal: &Traversal, root: &str) -> Option<Address> {
    let [kind, name] = &*traversal.steps else { return None };
    let (StepKey::Attribute(kind), StepKey::Attribute(name)) = (&kind.key, &name.key) else {
        return None;
    };
    (traversal.root == root).then(|| (kind.clone(), name.clone()))
}

/// With no place in a file, because the line could hold a passphrase.
fn invalid(address: &str, error: Error, diags: &mut Diagnostics) -> Reported {
    diags.fail(Diagnostic::error("Invalid encryption settings", format!("In {address}, {error}.")))
}

struct Builder<'a> {
    settings: &'a Encryption,
    scope: Bindings<'a>,
    surroundings: &'a Surroundings,
    /// Shared by all methods, so that each key is made once.
    sources: BTreeMap<Address, Arc<Source>>,
    /// The key providers that are being built.
    chain: Vec<Address>,
}

impl Builder<'_> {
    fn target(&mut self, protection: &Protection, diags: &mut Diagnostics) -> Checked<Methods> {
        let first = protection.method.as_ref().ok_or_else(|| {
            let detail = "This block needs a \"method\", here or in TF_ENCRYPTION.";
            diags.error(protection.span, "Missing encryption method", detail)
        })?;
        let mut methods = Vec::new();
        for expr in [first].into_iter().chain(&protection.fallbacks) {
            let address = self.method_address(expr, diags)?;
            if protection.is_enforced && address.0 == UNENCRYPTED {
                let detail = "With \"enforced\" set, nothing may be read or written in the clear. \
                              Remove the unencrypted method, or \"enforced\".";
                let span = self.settings.span();
                return Err(diags.error(span, "Unencrypted method is forbidden", detail));
            }
            let (name, mut faults) =
                (format!("method.{}.{}", address.0, address.1), Diagnostics::default());
            let method = match self.method(&address, &name, &mut faults) {
                Ok(method) => method,
                Err(reported) if methods.is_empty() => {
                    diags.extend(faults);
                    return Err(reported);
                }
                Err(Reported) => {
                    let first = faults.into_iter().find(Diagnostic::is_error);
                    Method::Unusable(first.map(|fault| fault.detail).unwrap_or_default())
                }
            };
            methods.push((name, method));
        }
        Ok(Methods(methods))
    }

    fn method_address(&self, expr: &Expr, diags: &mut Diagnostics) -> Checked<Address> {
        let address = expr.as_traversal().and_then(|it| address_in(&it, "method"));
        let address = address.ok_or_else(|| {
            let detail = "Write the method as method.TYPE.NAME, without quotes.";
            diags.error(expr.span(), "Invalid encryption method identifier", detail)
        })?;
        if !self.settings.methods.contains_key(&address) {
            let detail = format!("There is no block method {:?} {:?}.", address.0, address.1);
            let summary = "Reference to undeclared encryption method";
            return Err(diags.error(expr.span(), summary, detail));
        }
        Ok(address)
    }

    fn method(
        &mut self,
        address: &Address,
        name: &str,
        diags: &mut Diagnostics,
    ) -> Checked<Method> {
        let body = &self.settings.methods[address];
        let (table, build): (_, fn(&Arguments, _) -> _) = match address.0.as_str() {
            "aes_gcm" => (method::AES_GCM, Cipher::aes_gcm),
            "external" => (method::EXTERNAL, Cipher::external),
            UNENCRYPTED => {
                return self.arguments(body, &[], name, diags).map(|_| Method::Unencrypted);
            }
            other => {
                let hint = did_you_mean(other, ["aes_gcm", "external", UNENCRYPTED]);
                let detail = format!("There is no type of method {other:?}.{hint}");
                return Err(diags.fail(Diagnostic::error("Unknown encryption method type", detail)));
            }
        };
        let arguments = self.arguments(body, table, name, diags)?;
        let keys = self.keys(arguments.value("keys"), name, diags)?;
        build(&arguments, keys).map(Method::Cipher).map_err(|error| invalid(name, error, diags))
    }

    fn keys(
        &mut self,
        value: &Value,
        user: &str,
        diags: &mut Diagnostics,
    ) -> Checked<Option<Keys>> {
        if value.is_null() {
            return Ok(None);
        }
        match provider_in(value) {
            Some(address) => Ok(Some(Keys::Provided(self.source(address, user, diags)?))),
            None => written_keys(value).map(Some).map_err(|error| invalid(user, error, diags)),
        }
    }

    fn source(
        &mut self,
        address: Address,
        user: &str,
        diags: &mut Diagnostics,
    ) -> Checked<Arc<Source>> {
        if let Some(source) = self.sources.get(&address) {
            return Ok(source.clone());
        }
        let name = format!("{KEY_PROVIDER}.{}.{}", address.0, address.1);
        let mut refuse = |reason: String| invalid(user, Error::refused(reason), diags);
        let declared = self.settings.key_providers.get(&address);
        let declared = declared.ok_or_else(|| refuse(format!("{name} is not declared")))?;
        if self.chain.contains(&address) || self.chain.len() == MAX_CHAIN {
            return Err(refuse(format!("the chain is a circle, or longer than {MAX_CHAIN}")));
        }
        let kind = keys::KINDS.iter().find(|kind| kind.name == address.0).ok_or_else(|| {
            let all = Vec::from_iter(keys::KINDS.iter().map(|kind| kind.name)).join(", ");
            refuse(format!("{name} has an unknown type. The types are {all}"))
        })?;
        let arguments = self.arguments(&declared.arguments, kind.arguments, &name, diags)?;
        self.chain.push(address.clone());
        let upstream = kind.is_chained.then(|| self.keys(arguments.value("chain"), &name, diags));
        self.chain.pop();
        let provider = (kind.build)(&arguments, upstream.transpose()?.flatten());
        let provider = provider.map_err(|error| invalid(&name, error, diags))?;
        let label = declared.alias.as_ref().map_or(name.clone(), ToString::to_string);
        let source = Arc::new(Source::new(name, label, provider));
        self.sources.insert(address, source.clone());
        Ok(source)
    }

    fn arguments(
        &self,
        body: &terrane_config::Arguments,
        table: &[Argument],
        name: &str,
        diags: &mut Diagnostics,
    ) -> Checked<Arguments> {
        let schema = Arc::new(schema(table, self.surroundings.dialect));
        let value = body.bind(&schema, diags).evaluate(&self.scope, diags).unmarked_deep();
        diags.check()?;
        if !value.is_wholly_known() {
            return Err(invalid(name, Error::refused("a value is not known until apply"), diags));
        }
        let mut faults = Diagnostics::default();
        Arguments::resolve(table, &value, self.surroundings, &mut faults).map_err(|_| {
            let reasons =
                Vec::from_iter(faults.iter().map(|fault| fault.detail.as_str())).join(" ");
            invalid(name, Error::refused(reasons.trim_end_matches('.')), diags)
        })
    }
}

fn written_keys(value: &Value) -> Result<Keys> {
    let key = |name| value.get(name).map(|key| bytes_of(key, name)).transpose();
    let encryption = key("encryption_key")?.ok_or_else(|| {
        Error::refused("keys come from a key provider, written as key_provider.TYPE.NAME")
    })?;
    Ok(Keys::Written { encryption, decryption: key("decryption_key")?.unwrap_or_default() })
}
