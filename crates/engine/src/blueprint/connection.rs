//! The arguments of a `connection` block.

use std::sync::{Arc, LazyLock};

use terrane_provider::{Attribute, Block};
use terrane_value::{Str, Type};

const TEXTS: &str = "type user password host timeout script_path private_key certificate \
    agent_identity host_key target_platform cacert bastion_host bastion_host_key bastion_user \
    bastion_password bastion_private_key bastion_certificate proxy_scheme proxy_host \
    proxy_user_name proxy_user_password";
const NUMBERS: &str = "port bastion_port proxy_port";
const SWITCHES: &str = "agent https insecure use_ntlm";

/// All are optional, since a resource's block and a provisioner's are merged.
pub static SCHEMA: LazyLock<Arc<Block>> = LazyLock::new(|| {
    let groups = [(TEXTS, Type::String), (NUMBERS, Type::Number), (SWITCHES, Type::Bool)];
    let attributes = groups.iter().flat_map(|(names, ty)| {
        names.split_whitespace().map(|name| (Str::from(name), Attribute::optional(ty.clone())))
    });
    Arc::new(Block::new(attributes, []))
});
