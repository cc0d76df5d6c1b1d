//! The choice between Terraform's and OpenTofu's behaviour, where the two conflict.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dialect {
    #[default]
    Terraform,
    OpenTofu,
}

impl Dialect {
    pub fn other(self) -> Self {
        match self {
            Self::Terraform => Self::OpenTofu,
            Self::OpenTofu => Self::Terraform,
        }
    }

    /// The host of a provider or module address that names none.
    pub fn default_host(self) -> &'static str {
        match self {
            Self::Terraform => "registry.terraform.io",
            Self::OpenTofu => "registry.opentofu.org",
        }
    }

    /// The version that `required_version` must admit, and that state and JSON output name.
    pub fn version(self) -> &'static str {
        match self {
            Self::Terraform => "1.15.5",
            Self::OpenTofu => "1.11.5",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Terraform => "Terraform",
            Self::OpenTofu => "OpenTofu",
        }
    }
}
