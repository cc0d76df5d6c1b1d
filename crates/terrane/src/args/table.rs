//! Every command. Parsing, help, completion, suggestions and the reference page all come from here.

use super::flags::Flag::{self, *};

macro_rules! commands {
    ($($command:ident $names:tt $operands:tt $summary:literal,
        $flags:tt $(refuses $($refused:literal),*)?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Command { $($command),* }

        pub const COMMANDS: &[CommandSpec] = &[$(CommandSpec {
            command: Command::$command,
            names: &$names,
            operands: &$operands,
            summary: $summary,
            flags: &$flags,
            refused: &[$($($refused),*)?],
        }),*];
    };
}

#[derive(Debug)]
pub struct CommandSpec {
    pub command: Command,
    /// The name, then its aliases.
    pub names: &'static [&'static str],
    /// As help shows them, which also says how many are needed: `[OPTIONAL]`, `REPEATED...`.
    pub operands: &'static [&'static str],
    pub summary: &'static str,
    flags: &'static [&'static [Flag]],
    /// Flags that Terraform or OpenTofu has here and that we do not honour.
    pub refused: &'static [&'static str],
}

impl CommandSpec {
    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    /// Whether one of the names starts with `prefix`.
    pub fn answers_to(&self, prefix: &str) -> bool {
        self.names.iter().any(|name| name.starts_with(prefix))
    }

    pub fn own_flags(&self) -> impl Iterator<Item = Flag> {
        self.flags.iter().copied().flatten().copied()
    }

    pub fn flags(&self) -> impl Iterator<Item = Flag> {
        self.own_flags().chain(EVERYWHERE)
    }

    pub fn refuses(&self, name: &str) -> bool {
        self.refused.contains(&name)
    }
}

pub const GLOBAL_OPTIONS: &[(&str, &str)] = &[
    ("-chdir=DIR", "Work in another folder."),
    ("-help", "List the commands, or a command's options."),
    ("-version", "The same as the version command."),
    ("-install-autocomplete", "Set up completion in bash, zsh and fish."),
    ("-uninstall-autocomplete", "Take that completion out again."),
];

/// Every command takes these, even after its operands.
pub const EVERYWHERE: [Flag; 2] = [CompactWarnings, NoColor];

const VARIABLES: &[Flag] = &[Var, VarFile];
const LOCKING: &[Flag] = &[Lock, LockTimeout];
const STATE_FILES: &[Flag] = &[State, StateOut, Backup];
const RUNNING: &[Flag] = &[Input, Parallelism, Json, Concise, Timings];
const TARGETING: &[Flag] = &[Target, TargetFile, Exclude, ExcludeFile];
const PLANNING: &[Flag] =
    &[Destroy, RefreshOnly, Refresh, MinimalRefresh, Replace, AllowDestroy, Invoke];
const DIAGNOSTICS: &[Flag] = &[ConsolidateWarnings, ConsolidateErrors];
const PLAN_VIEW: &[Flag] = &[Summary, ShowUnchanged, ShowSensitive, Deprecation];

commands! {
    Init ["init"] [] "Install providers and modules, and prepare the backend",
        [&[Upgrade, LockModules, Lockfile, PluginDir, Get, FromModule, TestDirectory],
         &[Backend, BackendConfig, Reconfigure, MigrateState, ForceCopy, IgnoreRemoteVersion],
         &[Input, Json], LOCKING, VARIABLES, DIAGNOSTICS]
        refuses "enable-pluggable-state-storage-experiment", "create-default-workspace", "target";
    Validate ["validate"] [] "Check the configuration, without state or remote calls",
        [&[Json, Query, NoTests, TestDirectory], VARIABLES, DIAGNOSTICS];
    Plan ["plan"] [] "Show what applying would change",
        [&[Out, DetailedExitcode, GenerateConfigOut, GenerateMovedOut, State], PLANNING, TARGETING, VARIABLES,
         RUNNING, LOCKING, PLAN_VIEW, DIAGNOSTICS]
        refuses "allow-deferral";
    Apply ["apply"] ["[PLAN]"] "Plan and make changes, or carry out a saved plan",
        [&[AutoApprove, Converge], PLANNING, TARGETING, VARIABLES, RUNNING, LOCKING, STATE_FILES, PLAN_VIEW,
         DIAGNOSTICS]
        refuses "allow-deferral";
    Destroy ["destroy"] [] "Destroy every managed object",
        [&[AutoApprove, Refresh, AllowDestroy], TARGETING, VARIABLES, RUNNING, LOCKING, STATE_FILES, PLAN_VIEW,
         DIAGNOSTICS]
        refuses "allow-deferral";
    CachePrune ["cache prune"] [] "Remove cached packages and schemas that have not been used for 30 days",
        [];
    Console ["console"] [] "Evaluate expressions against the configuration and state",
        [&[Plan, State, Input], VARIABLES, DIAGNOSTICS]
        refuses "target";
    Explain ["explain"] ["ADDRESS", "[PLAN]"] "Say why a plan changes an object, a module or output.NAME",
        [&[Json, State, Input, Parallelism, Concise], PLANNING, TARGETING, VARIABLES, LOCKING,
         &[ShowSensitive, Deprecation], DIAGNOSTICS];
    Fmt ["fmt"] ["[PATH...]"] "Rewrite files in the standard style; \"-\" is standard input",
        [&[Check, Diff, List, Write, Recursive]];
    ForceUnlock ["force-unlock"] ["LOCK_ID"] "Release a lock that a dead run left on the state",
        [&[ForceUnlock], VARIABLES];
    Get ["get"] [] "Install the configuration's modules",
        [&[Update, TestDirectory, Json], VARIABLES];
    Graph ["graph"] [] "Draw the dependencies, in Graphviz's DOT language",
        [&[GraphType, PlanFile, DrawCycles, ModuleDepth, VerboseGraph], VARIABLES];
    Import ["import"] ["ADDRESS", "ID"] "Add an existing object to the state",
        [&[ConfigDir, Input, Parallelism, IgnoreRemoteVersion], VARIABLES, LOCKING, STATE_FILES,
         DIAGNOSTICS]
        refuses "target";
    Login ["login"] ["[HOST]"] "Get and keep a token for a host",
        [&[Input]];
    Logout ["logout"] ["[HOST]"] "Forget the token of a host",
        [];
    MetadataFunctions ["metadata functions"] [] "Describe the built-in functions. Needs -json",
        [&[Json]];
    Modules ["modules"] [] "List the modules that the configuration calls",
        [&[Json], VARIABLES];
    Output ["output"] ["[NAME]"] "Show the root module's outputs",
        [&[Json, Raw, ShowSensitive, State], VARIABLES];
    Providers ["providers"] [] "Show which providers each module and the state need",
        [&[TestDirectory], VARIABLES];
    ProvidersLock ["providers lock"] ["[PROVIDER...]"] "Record the providers' checksums in the lock file",
        [&[Platform, FsMirror, NetMirror, EnablePluginCache, TestDirectory], VARIABLES];
    ProvidersMirror ["providers mirror"] ["DIR"] "Copy the providers' packages into a mirror",
        [&[Platform, UseLockFile], VARIABLES];
    ProvidersSchema ["providers schema"] [] "Describe the providers' types and functions. Needs -json or -markdown",
        [&[Json, Markdown], VARIABLES];
    Query ["query"] [] "Find existing objects with the list blocks of .tfquery.hcl files",
        [&[GenerateConfigOut, Json, Input], VARIABLES, DIAGNOSTICS];
    Refresh ["refresh"] [] "Update the state to match remote objects",
        [TARGETING, VARIABLES, RUNNING, LOCKING, STATE_FILES, DIAGNOSTICS];
    Show ["show"] ["[FILE]"] "Show the state, a state file, a saved plan or the configuration",
        [&[Json, Markdown, MarkdownLimit, Html, PlanFile, ShowState, ShowConfig, ShowModule],
         &[Summary, ShowUnchanged, ShowSensitive], VARIABLES];
    StateIdentities ["state identities"] ["[ADDRESS...]"] "List the identities of the instances in the state. Needs -json",
        [&[Json, Id, State]];
    StateList ["state list", "state ls"] ["[ADDRESS...]"] "List the instances in the state",
        [&[Id, State], VARIABLES];
    StateMove ["state mv", "state move"] ["SOURCE", "DESTINATION"] "Give an instance, resource or module another address",
        [&[DryRun, BackupOut, IgnoreRemoteVersion], STATE_FILES, LOCKING, VARIABLES];
    StatePull ["state pull"] [] "Write the state to standard output",
        [VARIABLES];
    StatePush ["state push"] ["PATH"] "Replace the state with a file; \"-\" is standard input",
        [&[ForcePush, IgnoreRemoteVersion], LOCKING, VARIABLES];
    StateReplaceProvider ["state replace-provider"] ["FROM", "TO"] "Hand the objects of one provider to another",
        [&[AutoApprove, IgnoreRemoteVersion], STATE_FILES, LOCKING, VARIABLES];
    StateRemove ["state rm", "state remove"] ["ADDRESS..."] "Forget objects without destroying them",
        [&[DryRun, State, Backup, IgnoreRemoteVersion], LOCKING, VARIABLES];
    StateShow ["state show"] ["ADDRESS"] "Show one instance in the state",
        [&[State, ShowSensitive], VARIABLES];
    Taint ["taint"] ["ADDRESS"] "Mark an instance for replacement",
        [&[AllowMissing, IgnoreRemoteVersion], LOCKING, STATE_FILES, VARIABLES];
    Test ["test"] [] "Run the module's test files",
        [&[Filter, TestDirectory, Verbose, Json, JunitXml, Parallelism, RunParallelism],
         VARIABLES, DIAGNOSTICS]
        refuses "cloud-run", "allow-deferral";
    Untaint ["untaint"] ["ADDRESS"] "Take back an instance's mark for replacement",
        [&[AllowMissing, IgnoreRemoteVersion], LOCKING, STATE_FILES, VARIABLES];
    Version ["version"] [] "Show the version, and the selected providers",
        [&[Json]];
    WorkspaceDelete ["workspace delete", "env delete"] ["WORKSPACE"] "Delete a workspace and its state",
        [&[Force], LOCKING, VARIABLES];
    WorkspaceList ["workspace list", "env list"] [] "List the workspaces",
        [VARIABLES];
    WorkspaceNew ["workspace new", "env new"] ["NAME"] "Create a workspace and select it; -state gives its first state",
        [&[State], LOCKING, VARIABLES];
    WorkspaceSelect ["workspace select", "env select"] ["WORKSPACE"] "Select a workspace",
        [&[OrCreate], VARIABLES];
    WorkspaceShow ["workspace show"] [] "Show the name of the selected workspace",
        [&[Input], VARIABLES];
}

/// Commands that Terraform or OpenTofu has and that we do not, each with the reason.
pub const REFUSED_COMMANDS: &[(&str, &str)] = &[
    ("push", "Terraform retired it in 0.12. To replace a state, use \"state push\"."),
    ("rpcapi", "It is a private interface between Terraform and HCP Terraform."),
    ("stacks", "Stacks run only on HCP Terraform. Manage them with Terraform itself."),
];

/// The reasons for refused flags, where there is more to say than that terrane lacks them.
pub const REFUSED_FLAGS: &[(&str, &str)] = &[
    ("allow-deferral", "Use \"terrane apply -converge\"."),
    (
        "cloud-run",
        "It has HCP Terraform run the tests with Terraform itself. Leave it out to run them here.",
    ),
];
