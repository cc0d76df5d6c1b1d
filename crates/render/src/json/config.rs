//! The `configuration` of a plan: the module tree, unexpanded.

use std::collections::BTreeMap;

use serde::Serialize;
use terrane_addr::Mode;
use terrane_config::{self as config, Config, ModuleId, Repetition, ResourceBlock, Schemas};
use terrane_diag::{Diagnostic, Diagnostics};
use terrane_syntax::Dialect;
use terrane_value::{Type, Value};

use super::expression::{self, Expression, Expressions};
use super::providers::{self, Providers};
use super::value::Known;
use super::{compact, is_default};
use crate::stored::schema_of;

pub fn configuration(config: &Config, schemas: &Schemas) -> Result<String, Diagnostic> {
    Ok(compact(&Configuration::new(config, schemas)?))
}

/// What the root module declares, without expressions, schemas or the modules that it calls.
pub fn module_outline(config: &Config) -> Result<String, Diagnostic> {
    let providers = Providers::new(config, &Schemas::default());
    let describer = Describer { config, schemas: None, providers: &providers };
    let root_module = describer.module(ModuleId::ROOT)?;
    Ok(compact(&Configuration { provider_config: providers, root_module }))
}

#[derive(Serialize)]
pub(super) struct Configuration<'a> {
    #[serde(skip_serializing_if = "Providers::is_empty")]
    provider_config: Providers,
    root_module: Module<'a>,
}

impl<'a> Configuration<'a> {
    pub fn new(config: &'a Config, schemas: &Schemas) -> Result<Self, Diagnostic> {
        let providers = Providers::new(config, schemas);
        let root_module = Describer { config, schemas: Some(schemas), providers: &providers }
            .module(ModuleId::ROOT)?;
        Ok(Self { provider_config: providers, root_module })
    }
}

#[derive(Serialize)]
struct Module<'a> {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    outputs: BTreeMap<&'a str, Output<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resources: Vec<Resource<'a>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    module_calls: BTreeMap<&'a str, Call<'a>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    variables: BTreeMap<&'a str, Variable<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    actions: Vec<Action<'a>>,
}

#[derive(Serialize)]
struct Action<'a> {
    address: String,
    #[serde(rename = "type")]
    type_name: &'a str,
    name: &'a str,
    provider_config_key: String,
    #[serde(flatten)]
    body: Body,
}

#[derive(Serialize)]
struct Output<'a> {
    #[serde(skip_serializing_if = "is_default")]
    sensitive: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    expression: Option<Expression>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    depends_on: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    description: &'a str,
    #[serde(flatten)]
    extra: OpenTofuFields<'a>,
}

#[derive(Serialize)]
struct Variable<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    default: Option<Known<&'a Value>>,
    #[serde(skip_serializing_if = "is_default")]
    description: &'a str,
    #[serde(skip_serializing_if = "is_default")]
    sensitive: bool,
    #[serde(flatten)]
    extra: OpenTofuFields<'a>,
}

#[derive(Default, Serialize)]
struct OpenTofuFields<'a> {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    ty: Option<&'a Type>,
    #[serde(skip_serializing_if = "is_default")]
    required: bool,
    #[serde(skip_serializing_if = "is_default")]
    ephemeral: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    deprecated: Option<&'a str>,
}

#[derive(Serialize)]
struct Resource<'a> {
    address: String,
    mode: &'static str,
    #[serde(rename = "type")]
    type_name: &'a str,
    name: &'a str,
    provider_config_key: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    provisioners: Vec<Provisioner<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    schema_version: Option<u64>,
    #[serde(flatten)]
    body: Body,
}

#[derive(Serialize)]
struct Provisioner<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(skip_serializing_if = "Expressions::is_empty")]
    expressions: Expressions,
}

#[derive(Serialize)]
struct Call<'a> {
    source: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    module: Option<Module<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    version_constraint: Option<&'a str>,
    #[serde(flatten)]
    body: Body,
}

/// What resources and module calls have in common.
#[derive(Serialize)]
struct Body {
    #[serde(skip_serializing_if = "Expressions::is_empty")]
    expressions: Expressions,
    #[serde(skip_serializing_if = "Expression::is_empty")]
    count_expression: Expression,
    #[serde(skip_serializing_if = "Expression::is_empty")]
    for_each_expression: Expression,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    depends_on: Vec<String>,
}

impl Body {
    /// Without `expressions`, those of `count` and `for_each` are left out too.
    fn new(
        expressions: Option<Expressions>,
        repetition: &Repetition,
        depends_on: &[config::Dependency],
    ) -> Self {
        let (count_expression, for_each_expression) = match repetition {
            _ if expressions.is_none() => Default::default(),
            Repetition::Count(count) => (Expression::new(count), Expression::default()),
            Repetition::ForEach(items) => (Expression::default(), Expression::new(items)),
            Repetition::Single | Repetition::Enabled(_) => Default::default(),
        };
        Self {
            expressions: expressions.unwrap_or_default(),
            count_expression,
            for_each_expression,
            depends_on: expression::dependencies(depends_on),
        }
    }
}

struct Describer<'a, 's> {
    config: &'a Config,
    /// Without them, expressions are left out.
    schemas: Option<&'s Schemas>,
    providers: &'s Providers,
}

impl<'a> Describer<'a, '_> {
    fn is_opentofu(&self) -> bool {
        // Only OpenTofu describes a module alone.
        self.config.dialect() == Dialect::OpenTofu || self.schemas.is_none()
    }

    fn detail<T>(&self, describe: impl FnOnce() -> T) -> Option<T> {
        self.schemas.map(|_| describe())
    }

    fn module(&self, id: ModuleId) -> Result<Module<'a>, Diagnostic> {
        let node = &self.config[id];
        let module = &*node.module;
        let listed = module
            .resources
            .values()
            .filter(|block| block.addr.mode != Mode::Ephemeral || self.is_opentofu());
        let mut resources: Vec<Resource> =
            listed.map(|block| self.resource(id, block)).collect::<Result<_, _>>()?;
        resources.sort_by(|a, b| {
            (a.mode != "managed", &a.address).cmp(&(b.mode != "managed", &b.address))
        });
        let calls =
            module.calls.iter().map(|(name, call)| (name, call, node.children.get(name).copied()));
        Ok(Module {
            outputs: module
                .outputs
                .iter()
                .map(|(name, it)| (name.as_str(), self.output(it)))
                .collect(),
            resources,
            actions: module.actions.values().map(|block| self.action(id, block)).collect(),
            module_calls: calls
                .map(|(name, call, child)| Ok((name.as_str(), self.call(call, child)?)))
                .collect::<Result<_, Diagnostic>>()?,
            variables: module
                .variables
                .iter()
                .map(|(name, it)| (name.as_str(), self.variable(it)))
                .collect(),
        })
    }

    fn resource(&self, id: ModuleId, block: &'a ResourceBlock) -> Result<Resource<'a>, Diagnostic> {
        let node = &self.config[id];
        let provider = node.module.provider_for(&block.provider.name);
        let schema = self.schemas.map(|it| schema_of(it, &provider, &block.addr)).transpose()?;
        let provisioners = block.provisioners.iter().map(|provisioner| Provisioner {
            kind: &provisioner.kind,
            expressions: self
                .detail(|| {
                    expression::of_attributes(
                        &provisioner.arguments.attributes(&mut Diagnostics::default()),
                    )
                })
                .unwrap_or_default(),
        });
        let expressions =
            schema.as_ref().map(|it| expression::of_arguments(&block.arguments, &it.block));
        Ok(Resource {
            address: block.addr.to_string(),
            mode: block.addr.mode.name(),
            type_name: &block.addr.type_name,
            name: &block.addr.name,
            provider_config_key: self.providers.key_for(&node.path, &block.provider),
            provisioners: provisioners.collect(),
            schema_version: schema.map(|it| it.version),
            body: Body::new(expressions, &block.repetition, &block.depends_on),
        })
    }

    /// Terraform leaves out an action's arguments, and does not follow its provider to the caller.
    fn action(&self, id: ModuleId, block: &'a ResourceBlock) -> Action<'a> {
        let body = Body::new(self.detail(Expressions::new), &block.repetition, &[]);
        Action {
            address: block.addr.to_string(),
            type_name: &block.addr.type_name,
            name: &block.addr.name,
            provider_config_key: providers::key(&self.config[id].path, &block.provider),
            body,
        }
    }

    fn call(
        &self,
        call: &'a config::ModuleCall,
        child: Option<ModuleId>,
    ) -> Result<Call<'a>, Diagnostic> {
        Ok(Call {
            source: &call.source,
            module: child.map(|child| self.module(child)).transpose()?,
            version_constraint: call.version_text.as_deref(),
            body: Body::new(
                self.detail(|| expression::of_attributes(&call.arguments)),
                &call.repetition,
                &call.depends_on,
            ),
        })
    }

    fn output(&self, output: &'a config::Output) -> Output<'a> {
        let (ephemeral, deprecated) = (output.ephemeral, output.deprecated.as_deref());
        Output {
            sensitive: output.sensitive,
            expression: self.detail(|| Expression::new(&output.expr)),
            depends_on: expression::dependencies(&output.depends_on),
            description: output.description.as_deref().unwrap_or_default(),
            extra: self.extra(OpenTofuFields {
                ephemeral,
                deprecated,
                ..OpenTofuFields::default()
            }),
        }
    }

    fn variable(&self, variable: &'a config::Variable) -> Variable<'a> {
        Variable {
            default: variable.default.as_ref().map(Known),
            description: variable.description.as_deref().unwrap_or_default(),
            sensitive: variable.sensitive,
            extra: self.extra(OpenTofuFields {
                ty: Some(&variable.constraint.ty).filter(|ty| **ty != Type::Dynamic),
                required: variable.default.is_none(),
                ephemeral: variable.ephemeral,
                deprecated: variable.deprecated.as_deref(),
            }),
        }
    }

    fn extra(&self, fields: OpenTofuFields<'a>) -> OpenTofuFields<'a> {
        if self.is_opentofu() { fields } else { OpenTofuFields::default() }
    }
}
