# A project that uses the Kubernetes provider, and has not chosen the native one.
cp "$PROJECT"/examples/kubernetes/main.tf .
