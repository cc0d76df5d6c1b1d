//! Every flag: its name, its value and its help.

/// What follows a flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    /// Nothing, or `=true` or `=false`. Holds the value that applies when the flag is absent.
    Switch(bool),
    /// Any text, with its name in help.
    Text(&'static str),
    /// One of some words, with its name in help.
    OneOf(&'static str, &'static [&'static str]),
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
    AllowDestroy "allow-destroy" Text("PATTERN"), "Lift guards and prevent_destroy for these objects. Repeatable.";
    AllowMissing "allow-missing" Switch(false), "Succeed even if the state has no such instance.";
    AutoApprove "auto-approve" Switch(false), "Do not ask for approval.";
    Backend "backend" Switch(true), "Leave the backend and its state alone.";
    BackendConfig "backend-config" Text("NAME=VALUE|FILE"), "Set arguments of the backend block. Repeatable.";
    Backup "backup" Text("PATH"), "Where to keep the previous state; \"-\" keeps none.";
    BackupOut "backup-out" Text("PATH"), "Where to keep the previous content of -state-out.";
    Check "check" Switch(false), "Change nothing, and exit with 3 if a file is not formatted.";
    CompactWarnings "compact-warnings" Switch(false), "Show only the summary and place of warnings.";
    Concise "concise" Switch(false), "Leave out progress lines.";
    ConfigDir "config" Text("DIR"), "Read the configuration from this folder.";
    ConsolidateErrors "consolidate-errors" Switch(false), "Show errors with the same summary as one.";
    ConsolidateWarnings "consolidate-warnings" Switch(true), "Show every warning, even those with the same summary.";
    Converge "converge" Switch(false), "Apply what can be planned, plan again, and repeat until done.";
    Deprecation "deprecation" OneOf("WHICH", &["module:all", "module:local", "module:none"]), "Whose deprecated variables and outputs to warn of";
    Destroy "destroy" Switch(false), "Plan to destroy every managed object.";
    DetailedExitcode "detailed-exitcode" Switch(false), "Exit with 2 if there are changes, and 0 if none.";
    Diff "diff" Switch(false), "Show the changes as a unified diff.";
    DrawCycles "draw-cycles" Switch(false), "Draw the edges of cycles in red, and do not fail on them.";
    DryRun "dry-run" Switch(false), "Show what would happen, and change nothing.";
    EnablePluginCache "enable-plugin-cache" Switch(false), "Trust the packages in the plugin cache.";
    Exclude "exclude" Text("ADDRESS"), "Skip this object and what depends on it; * is a wildcard. Repeatable.";
    ExcludeFile "exclude-file" Text("PATH"), "Read addresses for -exclude, one a line.";
    Filter "filter" Text("PATH"), "Run only this test file. Repeatable.";
    Force "force" Switch(false), "Go ahead even though the state still tracks objects.";
    ForceCopy "force-copy" Switch(false), "Move the state to a changed backend without asking.";
    ForcePush "force" Switch(false), "Write even if the lineage differs or the serial is lower.";
    ForceUnlock "force" Switch(false), "Do not ask for confirmation.";
    FromModule "from-module" Text("SOURCE"), "First copy this module into the empty working folder.";
    FsMirror "fs-mirror" Text("DIR"), "Take packages from this folder, not from their registries.";
    GenerateConfigOut "generate-config-out" Text("PATH"), "Write blocks for the objects to import to this new file.";
    GenerateMovedOut "generate-moved-out" Text("PATH"), "Write moved blocks for the objects that only change address to this new file.";
    Get "get" Switch(true), "Only check that modules are installed.";
    GraphType "type" OneOf("TYPE", &["plan", "plan-refresh-only", "plan-destroy", "apply"]), "Draw every step of a run";
    Html "html" Switch(false), "Write a saved plan as one web page.";
    Id "id" Text("ID"), "List only instances with this id attribute.";
    IgnoreRemoteVersion "ignore-remote-version" Switch(false), "Write the state of a remote workspace that is set to another version.";
    Input "input" Switch(true), "Never ask; a missing answer is an error.";
    Invoke "invoke" Text("ACTION"), "Run only this action, and change nothing else.";
    Json "json" Switch(false), "Write JSON, for programs.";
    JunitXml "junit-xml" Text("PATH"), "Also write the results as JUnit XML.";
    List "list" Switch(true), "Do not name the files that differ.";
    Lock "lock" Switch(true), "Do not lock the state. Unsafe if others may run at the same time.";
    LockModules "lock-modules" Switch(false), "Record the remote modules in terrane.lock, which init then obeys.";
    LockTimeout "lock-timeout" Duration, "How long to wait for the state's lock, such as 30s.";
    Lockfile "lockfile" Text("readonly"), "Check the lock files, but never write them.";
    Markdown "markdown" Switch(false), "Write Markdown: a saved plan as a comment for a pull request, or schemas as a reference.";
    MarkdownLimit "markdown-limit" Count, "The most bytes that -markdown writes. The default is 60000.";
    MigrateState "migrate-state" Switch(false), "Move the state to a changed backend.";
    MinimalRefresh "minimal-refresh" Switch(false), "Read only the remote objects that would change.";
    ModuleDepth "module-depth" Text("N"), "Has no effect, as in Terraform and OpenTofu.";
    NetMirror "net-mirror" Text("URL"), "Take packages from this mirror, not from their registries.";
    NoColor "no-color" Switch(false), "Do not use colour.";
    NoTests "no-tests" Switch(false), "Do not check test files.";
    OrCreate "or-create" Switch(false), "Create the workspace if it does not exist.";
    Out "out" Text("PATH"), "Save the plan, for \"apply PATH\".";
    Parallelism "parallelism" Count, "How many operations may run at once. The default is 10.";
    Plan "plan" Switch(false), "Plan first, and evaluate against the planned values.";
    PlanFile "plan" Text("PATH"), "Use this saved plan.";
    Platform "platform" Text("OS_ARCH"), "Work on packages for this platform. Repeatable.";
    PluginDir "plugin-dir" Text("DIR"), "Take providers only from this folder. Repeatable.";
    Query "query" Switch(false), "Also check the .tfquery.hcl files.";
    Raw "raw" Switch(false), "Write a string, number or bool as it is, with no line end.";
    Reconfigure "reconfigure" Switch(false), "Accept changed backend settings without moving the state.";
    Recursive "recursive" Switch(false), "Also format the files in subfolders.";
    Refresh "refresh" Switch(true), "Trust the state, and do not read remote objects.";
    RefreshOnly "refresh-only" Switch(false), "Only update the state to match remote objects.";
    Replace "replace" Text("ADDRESS"), "Replace this instance even if unchanged; * is a wildcard. Repeatable.";
    RunParallelism "run-parallelism" Count, "How many parallel run blocks may run at once. The default is 10.";
    ShowConfig "config" Switch(false), "Show the configuration. Needs -json.";
    ShowModule "module" Text("DIR"), "Show the one module in this folder, without init. Needs -json.";
    ShowSensitive "show-sensitive" Switch(false), "Show sensitive values.";
    ShowState "state" Switch(false), "Show the current state. This is the default.";
    ShowUnchanged "show-unchanged" Switch(false), "Also show the attributes that a change leaves as they are.";
    State "state" Text("PATH"), "Use this state file.";
    StateOut "state-out" Text("PATH"), "Write the new state here, not where it was read.";
    Summary "summary" Switch(false), "Show only the headings and totals of a plan.";
    Target "target" Text("ADDRESS"), "Work only on this object and what it needs; * is a wildcard. Repeatable.";
    TargetFile "target-file" Text("PATH"), "Read addresses for -target, one a line.";
    TestDirectory "test-directory" Text("DIR"), "Where test files are, besides the root. The default is tests.";
    Timings "timings" Switch(false), "End with the critical path and the slowest providers.";
    Update "update" Switch(false), "Do not keep the modules that are installed.";
    Upgrade "upgrade" Switch(false), "Choose the newest allowed versions, not the locked ones.";
    UseLockFile "lock-file" Switch(true), "Take the newest allowed versions, not the locked ones.";
    Var "var" Text("NAME=VALUE"), "Set a variable. Repeatable.";
    VarFile "var-file" Text("PATH"), "Set variables from a file. Repeatable.";
    Verbose "verbose" Switch(false), "Show the plan or state of each run block.";
    VerboseGraph "verbose" Switch(false), "Also label the steps that end providers.";
    Write "write" Switch(true), "Do not rewrite the files.";
}
