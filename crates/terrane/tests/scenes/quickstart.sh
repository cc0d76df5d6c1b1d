# A copy of examples/quickstart.
cp "$PROJECT"/examples/quickstart/*.{tf,tfvars} .
