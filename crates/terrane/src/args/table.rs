//! Every command and flag. Parsing, help and suggestions all come from here.

/// What follows a flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    /// Nothing, or `=true` or `=false`. Holds the value that applies when the flag is absent.
    Switch(bool),
    /// Any text, with its name in help.
    Text(&'static str),
    Count,
    Duration,
}

pub struct FlagSpec {
    pub name: &'static str,
    pub takes: Takes,
    pub help: &'static str,
}

macro_rules! flags {
    ($($flag:ident $name:literal $takes:expr, $help:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Flag { $($flag),* }

        impl Flag {
            pub fn spec(self) -> FlagSpec {
                use Takes::*;
                match self { $(Self::$flag => FlagSpec { name: $name, takes: $takes, help: $help }),* }
            }
        }
    };
}

flags! {
    AllowMissing "allow-missing" Switch(false), "Succeed even if the state has no such instance.";
    AutoApprove "auto-approve" Switch(false), "Apply without asking for approval.";
    Backend "backend" Switch(true), "Leave the backend and its state alone.";
    BackendConfig "backend-config" Text("NAME=VALUE|FILE"), "Set arguments of the backend block. Repeatable.";
    Backup "backup" Text("PATH"), "Where to keep the previous state; \"-\" keeps none.";
    BackupOut "backup-out" Text("PATH"), "Where to keep the previous content of -state-out.";
    Check "check" Switch(false), "Change nothing, and exit with 3 if a file is not formatted.";
    CompactWarnings "compact-warnings" Switch(false), "Show only the summary and place of warnings.";
    Concise "concise" Switch(false), "Leave out progress lines.";
    Destroy "destroy" Switch(false), "Plan to destroy every managed object.";
    DetailedExitcode "detailed-exitcode" Switch(false), "Exit with 2 if there are changes, and 0 if none.";
    Diff "diff" Switch(false), "Show the changes as a unified diff.";
    DryRun "dry-run" Switch(false), "Show what would happen, and change nothing.";
    Exclude "exclude" Text("ADDRESS"), "Skip this object and what depends on it. Repeatable.";
    ExcludeFile "exclude-file" Text("PATH"), "Read addresses for -exclude, one a line.";
    Force "force" Switch(false), "Go ahead even though the state still tracks objects.";
    GenerateConfigOut "generate-config-out" Text("PATH"), "Write blocks for the objects to import to this new file.";
    Get "get" Switch(true), "Only check that modules are installed.";
    Id "id" Text("ID"), "List only instances with this id attribute.";
    Input "input" Switch(true), "Never ask; a missing answer is an error.";
    Invoke "invoke" Text("ACTION"), "Run only this action, and change nothing else.";
    Json "json" Switch(false), "Write JSON, for programs.";
    List "list" Switch(true), "Do not name the files that differ.";
    Lock "lock" Switch(true), "Do not lock the state. Unsafe if others may run at the same time.";
    LockTimeout "lock-timeout" Duration, "How long to wait for the state's lock, such as 30s.";
    Lockfile "lockfile" Text("readonly"), "Check the dependency lock file, but never write it.";
    NoColor "no-color" Switch(false), "Do not use colour.";
    NoTests "no-tests" Switch(false), "Do not check test files. They are never checked.";
    OrCreate "or-create" Switch(false), "Create the workspace if it does not exist.";
    Out "out" Text("PATH"), "Save the plan, for \"apply PATH\".";
    Parallelism "parallelism" Count, "How many operations may run at once. The default is 10.";
    Plan "plan" Switch(false), "Plan first, and evaluate against the planned values.";
    PlanFile "plan" Text("PATH"), "Show this saved plan.";
    PluginDir "plugin-dir" Text("PATH"), "Take providers only from this folder. Repeatable.";
    Query "query" Switch(false), "Also check the .tfquery.hcl files.";
    Raw "raw" Switch(false), "Write a string, number or bool as it is, with no line end.";
    Reconfigure "reconfigure" Switch(false), "Accept changed backend settings without moving the state.";
    Recursive "recursive" Switch(false), "Also format the files in subfolders.";
    Refresh "refresh" Switch(true), "Trust the state, and do not read remote objects.";
    RefreshOnly "refresh-only" Switch(false), "Only update the state to match remote objects.";
    Replace "replace" Text("ADDRESS"), "Replace this instance even if it has not changed. Repeatable.";
    ShowSensitive "show-sensitive" Switch(false), "Show sensitive values.";
    ShowState "state" Switch(false), "Show the current state. This is the default.";
    State "state" Text("PATH"), "Use this state file.";
    StateOut "state-out" Text("PATH"), "Write the new state here, not where it was read.";
    Target "target" Text("ADDRESS"), "Work only on this object and what it needs. Repeatable.";
    TargetFile "target-file" Text("PATH"), "Read addresses for -target, one a line.";
    Update "update" Switch(false), "Do not keep the modules that are installed.";
    Upgrade "upgrade" Switch(false), "Choose the newest allowed versions, not the locked ones.";
    Var "var" Text("NAME=VALUE"), "Set a variable. Repeatable.";
    VarFile "var-file" Text("PATH"), "Set variables from a file. Repeatable.";
    Write "write" Switch(true), "Do not rewrite the files.";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Init,
    Validate,
    Plan,
    Apply,
    Destroy,
    Console,
    Fmt,
    Get,
    Import,
    Output,
    Query,
    Refresh,
    Show,
    StateList,
    StateMove,
    StatePull,
    StateRemove,
    StateShow,
    Taint,
    Untaint,
    Version,
    WorkspaceDelete,
    WorkspaceList,
    WorkspaceNew,
    WorkspaceSelect,
    WorkspaceShow,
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
    refused: &'static [&'static [&'static str]],
}

impl CommandSpec {
    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    pub fn flags(&self) -> impl Iterator<Item = Flag> {
        self.flags.iter().copied().flatten().copied().chain([Flag::NoColor])
    }

    pub fn refuses(&self, name: &str) -> bool {
        self.refused.iter().any(|names| names.contains(&name))
    }
}

use Flag::*;

const VARIABLES: &[Flag] = &[Var, VarFile];
const LOCKING: &[Flag] = &[Lock, LockTimeout];
const STATE_FILES: &[Flag] = &[State, StateOut, Backup];
const RUNNING: &[Flag] = &[Input, Parallelism, Json, CompactWarnings, Concise];
const TARGETING: &[Flag] = &[Target, TargetFile, Exclude, ExcludeFile];
const PLANNING: &[Flag] = &[Destroy, RefreshOnly, Refresh, Replace, Invoke];

const GROUPING: &[&str] = &["consolidate-warnings", "consolidate-errors"];
const PLAN_EXTRAS: &[&str] = &["show-sensitive", "deprecation", "allow-deferral"];
const REMOTE: &[&str] = &["ignore-remote-version"];

pub const COMMANDS: &[CommandSpec] = &[
    CommandSpec {
        command: Command::Init,
        names: &["init"],
        operands: &[],
        summary: "Install providers and prepare the working folder",
        flags: &[
            &[Upgrade, Lockfile, PluginDir, Get, Backend, BackendConfig, Reconfigure],
            &[Input, Json, CompactWarnings],
            LOCKING,
            VARIABLES,
        ],
        refused: &[
            &["force-copy", "from-module", "migrate-state", "test-directory"],
            GROUPING,
            REMOTE,
        ],
    },
    CommandSpec {
        command: Command::Validate,
        names: &["validate"],
        operands: &[],
        summary: "Check the configuration, without state or remote calls",
        flags: &[&[Json, Query, NoTests, CompactWarnings], VARIABLES],
        refused: &[&["test-directory"], GROUPING],
    },
    CommandSpec {
        command: Command::Plan,
        names: &["plan"],
        operands: &[],
        summary: "Show what applying would change",
        flags: &[
            &[Out, DetailedExitcode, GenerateConfigOut, State],
            PLANNING,
            TARGETING,
            VARIABLES,
            RUNNING,
            LOCKING,
        ],
        refused: &[PLAN_EXTRAS, GROUPING],
    },
    CommandSpec {
        command: Command::Apply,
        names: &["apply"],
        operands: &["[PLAN]"],
        summary: "Plan and make changes, or carry out a saved plan",
        flags: &[&[AutoApprove], PLANNING, TARGETING, VARIABLES, RUNNING, LOCKING, STATE_FILES],
        refused: &[PLAN_EXTRAS, GROUPING],
    },
    CommandSpec {
        command: Command::Destroy,
        names: &["destroy"],
        operands: &[],
        summary: "Destroy every managed object",
        flags: &[&[AutoApprove, Refresh], TARGETING, VARIABLES, RUNNING, LOCKING, STATE_FILES],
        refused: &[PLAN_EXTRAS, GROUPING],
    },
    CommandSpec {
        command: Command::Console,
        names: &["console"],
        operands: &[],
        summary: "Evaluate expressions against the configuration and state",
        flags: &[&[Plan, State, CompactWarnings], VARIABLES],
        refused: &[GROUPING],
    },
    CommandSpec {
        command: Command::Fmt,
        names: &["fmt"],
        operands: &["[PATH...]"],
        summary: "Rewrite files in the standard style; \"-\" is standard input",
        flags: &[&[Check, Diff, List, Write, Recursive]],
        refused: &[],
    },
    CommandSpec {
        command: Command::Get,
        names: &["get"],
        operands: &[],
        summary: "Record the configuration's modules",
        flags: &[&[Update], VARIABLES],
        refused: &[&["test-directory", "json"]],
    },
    CommandSpec {
        command: Command::Import,
        names: &["import"],
        operands: &["ADDRESS", "ID"],
        summary: "Add an existing object to the state",
        flags: &[&[Input, Parallelism, CompactWarnings], VARIABLES, LOCKING, STATE_FILES],
        refused: &[&["config"], GROUPING, REMOTE],
    },
    CommandSpec {
        command: Command::Output,
        names: &["output"],
        operands: &["[NAME]"],
        summary: "Show the root module's outputs",
        flags: &[&[Json, Raw, ShowSensitive, State], VARIABLES],
        refused: &[],
    },
    CommandSpec {
        command: Command::Query,
        names: &["query"],
        operands: &[],
        summary: "Find existing objects with the list blocks of .tfquery.hcl files",
        flags: &[&[GenerateConfigOut, Json, Input, CompactWarnings], VARIABLES],
        refused: &[],
    },
    CommandSpec {
        command: Command::Refresh,
        names: &["refresh"],
        operands: &[],
        summary: "Update the state to match remote objects",
        flags: &[TARGETING, VARIABLES, RUNNING, LOCKING, STATE_FILES],
        refused: &[GROUPING],
    },
    CommandSpec {
        command: Command::Show,
        names: &["show"],
        operands: &["[FILE]"],
        summary: "Show the state, a state file or a saved plan",
        flags: &[&[Json, PlanFile, ShowState], VARIABLES],
        refused: &[&["config", "module", "show-sensitive"]],
    },
    CommandSpec {
        command: Command::StateList,
        names: &["state list", "state ls"],
        operands: &["[ADDRESS...]"],
        summary: "List the instances in the state",
        flags: &[&[Id, State], VARIABLES],
        refused: &[],
    },
    CommandSpec {
        command: Command::StateMove,
        names: &["state mv", "state move"],
        operands: &["SOURCE", "DESTINATION"],
        summary: "Give an instance, resource or module another address",
        flags: &[&[DryRun], LOCKING, STATE_FILES, &[BackupOut], VARIABLES],
        refused: &[REMOTE],
    },
    CommandSpec {
        command: Command::StatePull,
        names: &["state pull"],
        operands: &[],
        summary: "Write the state to standard output",
        flags: &[VARIABLES],
        refused: &[],
    },
    CommandSpec {
        command: Command::StateRemove,
        names: &["state rm", "state remove"],
        operands: &["ADDRESS..."],
        summary: "Forget objects without destroying them",
        flags: &[&[DryRun, State, Backup], LOCKING, VARIABLES],
        refused: &[REMOTE],
    },
    CommandSpec {
        command: Command::StateShow,
        names: &["state show"],
        operands: &["ADDRESS"],
        summary: "Show one instance in the state",
        flags: &[&[State], VARIABLES],
        refused: &[&["show-sensitive"]],
    },
    CommandSpec {
        command: Command::Taint,
        names: &["taint"],
        operands: &["ADDRESS"],
        summary: "Mark an instance for replacement",
        flags: &[&[AllowMissing], LOCKING, STATE_FILES, VARIABLES],
        refused: &[REMOTE],
    },
    CommandSpec {
        command: Command::Untaint,
        names: &["untaint"],
        operands: &["ADDRESS"],
        summary: "Take back an instance's mark for replacement",
        flags: &[&[AllowMissing], LOCKING, STATE_FILES, VARIABLES],
        refused: &[REMOTE],
    },
    CommandSpec {
        command: Command::Version,
        names: &["version"],
        operands: &[],
        summary: "Show the version, and the selected providers",
        flags: &[&[Json]],
        refused: &[],
    },
    CommandSpec {
        command: Command::WorkspaceDelete,
        names: &["workspace delete"],
        operands: &["NAME"],
        summary: "Delete a workspace and its state",
        flags: &[&[Force], LOCKING, VARIABLES],
        refused: &[],
    },
    CommandSpec {
        command: Command::WorkspaceList,
        names: &["workspace list"],
        operands: &[],
        summary: "List the workspaces",
        flags: &[VARIABLES],
        refused: &[],
    },
    CommandSpec {
        command: Command::WorkspaceNew,
        names: &["workspace new"],
        operands: &["NAME"],
        summary: "Create a workspace and select it; -state gives its first state",
        flags: &[&[State], LOCKING, VARIABLES],
        refused: &[],
    },
    CommandSpec {
        command: Command::WorkspaceSelect,
        names: &["workspace select"],
        operands: &["NAME"],
        summary: "Select a workspace",
        flags: &[&[OrCreate], VARIABLES],
        refused: &[],
    },
    CommandSpec {
        command: Command::WorkspaceShow,
        names: &["workspace show"],
        operands: &[],
        summary: "Show the name of the selected workspace",
        flags: &[],
        refused: &[],
    },
];

/// Commands and global flags that Terraform or OpenTofu has and that we do not.
pub const REFUSED_COMMANDS: &[&str] = &[
    "env",
    "force-unlock",
    "graph",
    "login",
    "logout",
    "metadata",
    "modules",
    "providers",
    "push",
    "rpcapi",
    "stacks",
    "state identities",
    "state push",
    "state replace-provider",
    "test",
    "-install-autocomplete",
    "-uninstall-autocomplete",
];
