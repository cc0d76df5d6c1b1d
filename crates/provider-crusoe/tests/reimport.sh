# Forgets everything, then imports what the output `imports` lists: a map of addresses to IDs.
set -eo pipefail
"$TF" output imports | sed -nE 's/^ *"(.*)" = (".*")$/import {\n  to = \1\n  id = \2\n}/p' >imports
mv imports imports.tf
rm terraform.tfstate
"$TF" apply "$@"
rm imports.tf
