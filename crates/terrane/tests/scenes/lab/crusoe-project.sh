# A project that uses the Crusoe provider. Each command gets a new fake.
cp "$PROJECT"/examples/crusoe-gpu-cluster/*.tf .
cp "$PROJECT"/examples/crusoe-gpu-cluster/fake.tfvars terraform.tfvars
terrane() { fake-crusoe "$TF" "$@"; }
