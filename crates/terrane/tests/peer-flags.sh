#!/usr/bin/env bash
# Records the names of the commands and flags in the help of the `terraform` and `tofu` on PATH.
set -euo pipefail

describe() {
  local tool=$1 command=$2 help names
  # shellcheck disable=SC2086
  help=$("$tool" $command -help 2>&1 || true)
  names=$(sed -nE '/^(Main commands|All other commands|Subcommands):/,/^$/ s/^ +([a-z-]+) {2,}.*/\1/p' <<<"$help")
  # A family such as `state` is no command itself, but `providers` is.
  if [ -n "$command" ] && { [ -z "$names" ] || grep -q '^Options:' <<<"$help"; }; then
    # shellcheck disable=SC2046
    echo "$tool $command:" $(grep -oE '^ {1,4}-[a-z][a-z-]*(, (and )?-[a-z][a-z-]*)*' <<<"$help" | grep -oE -- '-[a-z][a-z-]*' | sort -u)
  fi
  for name in $names; do
    # `stacks` downloads a plugin, even for its help.
    if [ "$name" = stacks ]; then echo "$tool $name:"; else describe "$tool" "${command:+$command }$name"; fi
  done
}

{ describe terraform ''; describe tofu ''; } | LC_ALL=C sort >"$(dirname "$0")/peer-flags.txt"
