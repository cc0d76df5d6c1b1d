# Comes before every scene. terrane is on the PATH, and each question is answered with yes.
set -eo pipefail
exec 2>&1 < <(yes yes 2>/dev/null)
PATH=$(dirname "$TF"):$PATH
