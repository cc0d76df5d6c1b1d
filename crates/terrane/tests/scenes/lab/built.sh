# A checkout whose programs .ci/docs has built. `cargo` only finds and starts them.
source "$SCENES/checkout.sh"
export BUILT=$(dirname "$TF")
mkdir -p target crates/provider-notes
ln -s "$BUILT" target/debug

cargo() {
  local action=$1 program
  shift
  while [[ $# -gt 0 && $1 != -- ]]; do
    case $1 in
      --quiet) shift ;;
      --bin) program=$BUILT/$2; shift 2 ;;
      --example) program=$BUILT/examples/$2; shift 2 ;;
      *) echo "this scene's cargo has no option $1"; return 1 ;;
    esac
  done
  case $action in
    build) test -x "$program" ;;
    run) "$program" "${@:2}" ;;
    *) return 1 ;;
  esac
}
export -f cargo
