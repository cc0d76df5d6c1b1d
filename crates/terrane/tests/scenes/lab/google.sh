# A checkout whose Google example goes to the emulators.
source "$SCENES/checkout.sh"
cat >examples/google/lab_override.tf <<'END'
provider "google" {
  universe_domain = "lab.test"
  poll_interval   = "1s"
}
END
