//! What the modules of `terrane` that are compiled into this target name in the rest of it.

use terrane_diag::Diagnostic;

pub fn io_error(verb: &str, _: impl AsRef<std::path::Path>, error: std::io::Error) -> Diagnostic {
    Diagnostic::error(verb, error.to_string())
}

pub mod context {
    use terrane_diag::{Diagnostic, Diagnostics, Reported, Sources};

    use crate::project_file::ProjectFile;

    pub struct Context<'a> {
        pub args: &'a crate::args::Args,
        pub sources: &'a Sources,
    }

    impl Context<'_> {
        pub fn project_file(&self, _: &mut Diagnostics) -> Result<&ProjectFile, Reported> {
            Err(Reported)
        }
    }

    pub trait OrReport<T> {
        fn or_report(self, diags: &mut Diagnostics) -> Result<T, Reported>;
    }

    impl<T> OrReport<T> for Result<T, Diagnostic> {
        fn or_report(self, diags: &mut Diagnostics) -> Result<T, Reported> {
            self.map_err(|error| diags.fail(error))
        }
    }
}

pub mod environment {
    pub fn text(_: &str) -> Option<String> {
        None
    }

    pub fn path(_: &str) -> Option<std::path::PathBuf> {
        None
    }
}

pub mod providers {
    pub mod native {
        pub struct Native;

        impl Native {
            pub fn named(name: &str) -> Result<Self, String> {
                (name == "kubernetes").then_some(Self).ok_or_else(|| name.into())
            }
        }
    }
}

pub mod setup {
    pub struct Setup {
        pub config: terrane_config::Config,
        pub schemas: terrane_config::Schemas,
    }
}

pub mod ui {
    pub mod terminal {
        pub fn print_line(_: impl AsRef<str>) {}
    }
}
