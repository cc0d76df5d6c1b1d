//! The protobuf messages of plugin protocols 5 and 6. The two differ only in method names and in a schema's attributes.
//! Fields that we have no use for are left out.

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::Message;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    V5 = 5,
    V6 = 6,
}

impl Protocol {
    pub fn from_number(number: u32) -> Option<Self> {
        [Self::V5, Self::V6].into_iter().find(|protocol| *protocol as u32 == number)
    }
}

/// A remote procedure, with its path in each protocol.
#[derive(Clone, Copy)]
pub struct Method {
    pub name: &'static str,
    paths: [&'static str; 2],
    /// Whether it can change something outside the plugin, so that its answer must not be lost.
    pub has_effects: bool,
}

impl Method {
    const fn with_effects(self) -> Self {
        Self { has_effects: true, ..self }
    }

    pub fn path(self, protocol: Protocol) -> &'static str {
        self.paths[usize::from(protocol == Protocol::V6)]
    }
}

macro_rules! method {
    ($name:literal) => {
        method!($name, $name)
    };
    ($name:literal, $in_five:literal) => {
        Method {
            name: $name,
            paths: [
                concat!("/tfplugin5.Provider/", $in_five),
                concat!("/tfplugin6.Provider/", $name),
            ],
            has_effects: false,
        }
    };
}

/// Once it serves, a plugin sends what it prints through this stream, and blocks if nobody reads it.
pub const STDIO_STREAM: &str = "/plugin.GRPCStdio/StreamStdio";

pub const GET_METADATA: Method = method!("GetMetadata");
pub const GET_FUNCTIONS: Method = method!("GetFunctions");
pub const GET_SCHEMA: Method = method!("GetProviderSchema", "GetSchema");
pub const GET_IDENTITIES: Method = method!("GetResourceIdentitySchemas");
pub const VALIDATE_CONFIG: Method = method!("ValidateProviderConfig", "PrepareProviderConfig");
pub const VALIDATE_MANAGED: Method =
    method!("ValidateResourceConfig", "ValidateResourceTypeConfig");
pub const VALIDATE_DATA: Method = method!("ValidateDataResourceConfig", "ValidateDataSourceConfig");
pub const VALIDATE_EPHEMERAL: Method = method!("ValidateEphemeralResourceConfig");
pub const VALIDATE_ACTION: Method = method!("ValidateActionConfig");
pub const VALIDATE_LIST: Method = method!("ValidateListResourceConfig");
pub const CONFIGURE: Method = method!("ConfigureProvider", "Configure");
pub const UPGRADE_STATE: Method = method!("UpgradeResourceState");
pub const UPGRADE_IDENTITY: Method = method!("UpgradeResourceIdentity");
pub const READ: Method = method!("ReadResource");
pub const PLAN: Method = method!("PlanResourceChange");
pub const APPLY: Method = method!("ApplyResourceChange").with_effects();
pub const IMPORT: Method = method!("ImportResourceState");
pub const MOVE: Method = method!("MoveResourceState");
pub const READ_DATA: Method = method!("ReadDataSource");
pub const OPEN: Method = method!("OpenEphemeralResource").with_effects();
pub const RENEW: Method = method!("RenewEphemeralResource").with_effects();
pub const CLOSE: Method = method!("CloseEphemeralResource").with_effects();
pub const GENERATE_CONFIG: Method = method!("GenerateResourceConfig");
pub const PLAN_ACTION: Method = method!("PlanAction");
pub const INVOKE_ACTION: Method = method!("InvokeAction").with_effects();
pub const LIST: Method = method!("ListResource");
pub const CALL_FUNCTION: Method = method!("CallFunction");
pub const STOP: Method = method!("StopProvider", "Stop").with_effects();

/// Declares messages a field to a line, as `tag => name: Type as protobuf kind`.
macro_rules! messages {
    ($($(#[$doc:meta])* $name:ident { $($tag:literal => $field:ident: $ty:ty as [$($kind:tt)+],)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, PartialEq, Message)]
        pub struct $name { $(#[prost($($kind)+, tag = $tag)] pub $field: $ty,)* }
    )*};
}

// Parts of many messages.
messages! {
    /// A value in one of two encodings.
    Encoded {
        1 => msgpack: Bytes as [bytes = "bytes"],
        2 => json: Bytes as [bytes = "bytes"],
    }
    Identity {
        1 => data: Option<Encoded> as [message, optional],
    }
    RawState {
        1 => json: Vec<u8> as [bytes = "vec"],
        2 => flat: BTreeMap<String, String> as [btree_map = "string, string"],
    }
    Diagnostic {
        1 => severity: i32 as [int32],
        2 => summary: Bytes as [bytes = "bytes"],
        3 => detail: Bytes as [bytes = "bytes"],
        4 => path: Option<AttributePath> as [message, optional],
    }
    AttributePath {
        1 => steps: Vec<PathStep> as [message, repeated],
    }
    /// Has one of its fields.
    PathStep {
        1 => attribute: Option<String> as [string, optional],
        2 => key: Option<String> as [string, optional],
        3 => index: Option<i64> as [int64, optional],
    }
    ClientCapabilities {
        1 => deferral: bool as [bool],
        2 => write_only: bool as [bool],
    }
    Deferred {
        1 => reason: i32 as [int32],
    }
    Timestamp {
        1 => seconds: i64 as [int64],
        2 => nanos: i32 as [int32],
    }
}

pub const SERVING: i32 = 1;
pub const SEVERITY_ERROR: i32 = 1;
pub const SEVERITY_WARNING: i32 = 2;
pub const MARKDOWN: i32 = 1;

// Calls.
messages! {
    Health {
        1 => status: i32 as [int32],
    }
    ValidateConfigRequest {
        1 => config: Option<Encoded> as [message, optional],
    }
    ValidateConfigResponse {
        2 => diagnostics: Vec<Diagnostic> as [message, repeated],
    }
    ConfigureRequest {
        1 => tool_version: String as [string],
        2 => config: Option<Encoded> as [message, optional],
        3 => capabilities: Option<ClientCapabilities> as [message, optional],
    }
    /// Any call whose subject is one value of a named type.
    ConfigRequest {
        1 => type_name: String as [string],
        2 => config: Option<Encoded> as [message, optional],
        3 => capabilities: Option<ClientCapabilities> as [message, optional],
    }
    DiagnosticsResponse {
        1 => diagnostics: Vec<Diagnostic> as [message, repeated],
    }
    UpgradeRequest {
        1 => type_name: String as [string],
        2 => version: u64 as [uint64],
        3 => stored: Option<RawState> as [message, optional],
    }
    UpgradeStateResponse {
        1 => state: Option<Encoded> as [message, optional],
        2 => diagnostics: Vec<Diagnostic> as [message, repeated],
    }
    UpgradeIdentityResponse {
        1 => identity: Option<Identity> as [message, optional],
        2 => diagnostics: Vec<Diagnostic> as [message, repeated],
    }
    ReadRequest {
        1 => type_name: String as [string],
        2 => state: Option<Encoded> as [message, optional],
        3 => private: Vec<u8> as [bytes = "vec"],
        4 => meta: Option<Encoded> as [message, optional],
        5 => capabilities: Option<ClientCapabilities> as [message, optional],
        6 => identity: Option<Identity> as [message, optional],
    }
    ReadResponse {
        1 => state: Option<Encoded> as [message, optional],
        2 => diagnostics: Vec<Diagnostic> as [message, repeated],
        3 => private: Vec<u8> as [bytes = "vec"],
        4 => deferred: Option<Deferred> as [message, optional],
        5 => identity: Option<Identity> as [message, optional],
    }
    PlanRequest {
        1 => type_name: String as [string],
        2 => prior: Option<Encoded> as [message, optional],
        3 => proposed: Option<Encoded> as [message, optional],
        4 => config: Option<Encoded> as [message, optional],
        5 => private: Vec<u8> as [bytes = "vec"],
        6 => meta: Option<Encoded> as [message, optional],
        7 => capabilities: Option<ClientCapabilities> as [message, optional],
        8 => identity: Option<Identity> as [message, optional],
    }
    PlanResponse {
        1 => state: Option<Encoded> as [message, optional],
        2 => requires_replace: Vec<AttributePath> as [message, repeated],
        3 => private: Vec<u8> as [bytes = "vec"],
        4 => diagnostics: Vec<Diagnostic> as [message, repeated],
        5 => legacy: bool as [bool],
        6 => deferred: Option<Deferred> as [message, optional],
        7 => identity: Option<Identity> as [message, optional],
    }
    ApplyRequest {
        1 => type_name: String as [string],
        2 => prior: Option<Encoded> as [message, optional],
        3 => planned: Option<Encoded> as [message, optional],
        4 => config: Option<Encoded> as [message, optional],
        5 => private: Vec<u8> as [bytes = "vec"],
        6 => meta: Option<Encoded> as [message, optional],
        7 => identity: Option<Identity> as [message, optional],
    }
    ApplyResponse {
        1 => state: Option<Encoded> as [message, optional],
        2 => private: Vec<u8> as [bytes = "vec"],
        3 => diagnostics: Vec<Diagnostic> as [message, repeated],
        4 => legacy: bool as [bool],
        5 => identity: Option<Identity> as [message, optional],
    }
    ImportRequest {
        1 => type_name: String as [string],
        2 => id: String as [string],
        3 => capabilities: Option<ClientCapabilities> as [message, optional],
        4 => identity: Option<Identity> as [message, optional],
    }
    ImportResponse {
        1 => objects: Vec<ImportedObject> as [message, repeated],
        2 => diagnostics: Vec<Diagnostic> as [message, repeated],
        3 => deferred: Option<Deferred> as [message, optional],
    }
    ImportedObject {
        1 => type_name: String as [string],
        2 => state: Option<Encoded> as [message, optional],
        3 => private: Vec<u8> as [bytes = "vec"],
        4 => identity: Option<Identity> as [message, optional],
    }
    MoveRequest {
        1 => source_provider: String as [string],
        2 => source_type: String as [string],
        3 => source_version: u64 as [uint64],
        4 => source: Option<RawState> as [message, optional],
        5 => target_type: String as [string],
        6 => source_private: Vec<u8> as [bytes = "vec"],
        7 => source_identity: Option<RawState> as [message, optional],
        8 => source_identity_version: u64 as [uint64],
    }
    MoveResponse {
        1 => state: Option<Encoded> as [message, optional],
        2 => diagnostics: Vec<Diagnostic> as [message, repeated],
        3 => private: Vec<u8> as [bytes = "vec"],
        4 => identity: Option<Identity> as [message, optional],
    }
    ReadDataRequest {
        1 => type_name: String as [string],
        2 => config: Option<Encoded> as [message, optional],
        3 => meta: Option<Encoded> as [message, optional],
        4 => capabilities: Option<ClientCapabilities> as [message, optional],
    }
    ReadDataResponse {
        1 => state: Option<Encoded> as [message, optional],
        2 => diagnostics: Vec<Diagnostic> as [message, repeated],
        3 => deferred: Option<Deferred> as [message, optional],
    }
    OpenResponse {
        1 => diagnostics: Vec<Diagnostic> as [message, repeated],
        2 => renew_at: Option<Timestamp> as [message, optional],
        3 => result: Option<Encoded> as [message, optional],
        4 => private: Vec<u8> as [bytes = "vec"],
        5 => deferred: Option<Deferred> as [message, optional],
    }
    /// Renews or closes an ephemeral resource.
    LeaseRequest {
        1 => type_name: String as [string],
        2 => private: Vec<u8> as [bytes = "vec"],
    }
    RenewResponse {
        1 => diagnostics: Vec<Diagnostic> as [message, repeated],
        2 => renew_at: Option<Timestamp> as [message, optional],
        3 => private: Vec<u8> as [bytes = "vec"],
    }
    GenerateConfigResponse {
        1 => config: Option<Encoded> as [message, optional],
        2 => diagnostics: Vec<Diagnostic> as [message, repeated],
    }
    PlanActionResponse {
        1 => diagnostics: Vec<Diagnostic> as [message, repeated],
        2 => deferred: Option<Deferred> as [message, optional],
    }
    /// Has one of its fields.
    ActionEvent {
        1 => progress: Option<ActionProgress> as [message, optional],
        2 => completed: Option<DiagnosticsResponse> as [message, optional],
    }
    ActionProgress {
        1 => message: Bytes as [bytes = "bytes"],
    }
    ListRequest {
        1 => type_name: String as [string],
        2 => config: Option<Encoded> as [message, optional],
        3 => include_objects: bool as [bool],
        4 => limit: u64 as [uint64],
    }
    ListEvent {
        1 => identity: Option<Identity> as [message, optional],
        2 => display_name: Bytes as [bytes = "bytes"],
        3 => object: Option<Encoded> as [message, optional],
        4 => diagnostics: Vec<Diagnostic> as [message, repeated],
    }
    FunctionRequest {
        1 => name: String as [string],
        2 => arguments: Vec<Encoded> as [message, repeated],
    }
    FunctionResponse {
        1 => result: Option<Encoded> as [message, optional],
        2 => error: Option<FunctionFailure> as [message, optional],
    }
    FunctionFailure {
        1 => text: String as [string],
        2 => argument: Option<i64> as [int64, optional],
    }
}

// Schemas. A field of `Bytes` that holds a message is a slice of the reply, decoded only when it is wanted.
messages! {
    SchemaResponse {
        1 => config: Bytes as [bytes = "bytes"],
        2 => managed: Vec<Named> as [message, repeated],
        3 => data: Vec<Named> as [message, repeated],
        4 => diagnostics: Vec<Diagnostic> as [message, repeated],
        5 => meta: Bytes as [bytes = "bytes"],
        6 => capabilities: Option<ServerCapabilities> as [message, optional],
        7 => functions: Vec<Named> as [message, repeated],
        8 => ephemeral: Vec<Named> as [message, repeated],
        9 => lists: Vec<Named> as [message, repeated],
        11 => actions: Vec<Named> as [message, repeated],
    }
    /// Its entries have only names.
    MetadataResponse {
        1 => capabilities: Option<ServerCapabilities> as [message, optional],
        3 => data: Vec<Named> as [message, repeated],
        4 => managed: Vec<Named> as [message, repeated],
        5 => functions: Vec<Named> as [message, repeated],
        6 => ephemeral: Vec<Named> as [message, repeated],
    }
    FunctionsResponse {
        1 => functions: Vec<Named> as [message, repeated],
    }
    IdentitiesResponse {
        1 => identities: Vec<Named> as [message, repeated],
        2 => diagnostics: Vec<Diagnostic> as [message, repeated],
    }
    /// An entry of a map.
    Named {
        1 => name: String as [string],
        2 => message: Bytes as [bytes = "bytes"],
    }
    ServerCapabilities {
        1 => plan_destroy: bool as [bool],
        2 => schema_optional: bool as [bool],
        3 => move_state: bool as [bool],
        4 => generate_config: bool as [bool],
    }
    ActionSchema {
        1 => schema: Bytes as [bytes = "bytes"],
    }
    Schema {
        1 => version: u64 as [uint64],
        2 => block: Bytes as [bytes = "bytes"],
    }
    /// The version means nothing, but keeps an empty block from being left out of its message.
    Block {
        1 => version: Option<i64> as [int64, optional],
        2 => attributes: Vec<Bytes> as [bytes = "bytes", repeated],
        3 => blocks: Vec<NestedBlock> as [message, repeated],
        4 => description: String as [string],
        5 => description_kind: i32 as [int32],
        6 => deprecated: bool as [bool],
        7 => deprecation_message: String as [string],
    }
    NestedBlock {
        1 => name: String as [string],
        2 => block: Bytes as [bytes = "bytes"],
        3 => nesting: i32 as [int32],
        4 => min_items: u32 as [uint32],
        5 => max_items: u32 as [uint32],
    }
    /// The fields of an attribute that both protocols number alike.
    Attribute {
        1 => name: String as [string],
        2 => ty: Bytes as [bytes = "bytes"],
        3 => description: String as [string],
        4 => required: bool as [bool],
        5 => optional: bool as [bool],
        6 => computed: bool as [bool],
        7 => sensitive: bool as [bool],
        8 => description_kind: i32 as [int32],
        9 => deprecated: bool as [bool],
    }
    AttributeRest5 {
        10 => write_only: bool as [bool],
        11 => deprecation_message: String as [string],
    }
    AttributeRest6 {
        10 => nested: Option<NestedType> as [message, optional],
        11 => write_only: bool as [bool],
        12 => deprecation_message: String as [string],
    }
    NestedType {
        1 => attributes: Vec<Bytes> as [bytes = "bytes", repeated],
        3 => nesting: i32 as [int32],
    }
    IdentitySchema {
        1 => version: u64 as [uint64],
        2 => attributes: Vec<IdentityAttribute> as [message, repeated],
    }
    IdentityAttribute {
        1 => name: String as [string],
        2 => ty: Bytes as [bytes = "bytes"],
        3 => required: bool as [bool],
        4 => optional: bool as [bool],
        5 => description: String as [string],
    }
    Function {
        1 => parameters: Vec<Parameter> as [message, repeated],
        2 => variadic: Option<Parameter> as [message, optional],
        3 => returns: Option<Returns> as [message, optional],
        4 => summary: String as [string],
        5 => description: String as [string],
        7 => deprecation_message: String as [string],
    }
    Parameter {
        1 => name: String as [string],
        2 => ty: Bytes as [bytes = "bytes"],
        3 => allow_null: bool as [bool],
        4 => allow_unknown: bool as [bool],
        5 => description: String as [string],
    }
    Returns {
        1 => ty: Bytes as [bytes = "bytes"],
    }
}
