# setup: kubectl delete --ignore-not-found -f parts/node.yaml && kubectl create -f parts/node.yaml
# setup: parts/await '^spare node.kubernetes.io/unschedulable$' node listed -o 'jsonpath={.spec.taints[*].key}'
# The official ID is a digest of how Go prints the nodes.
# ignore: ^data.kubernetes_nodes.\w+ state.id
# Other cases make namespaces.
# ignore: ^data.kubernetes_all_namespaces.all state.(id|namespaces)$

data "kubernetes_server_version" "this" {}

data "kubernetes_all_namespaces" "all" {}

data "kubernetes_nodes" "listed" {
  metadata { labels = { pool = "listed" } }
}

data "kubernetes_nodes" "none" {
  metadata { labels = { pool = "none" } }
}

data "kubernetes_resource" "service" {
  api_version = "v1"
  kind        = "Service"
  metadata { name = "kubernetes" }
}

# Their lists differ in length.
data "kubernetes_resources" "roles" {
  api_version    = "rbac.authorization.k8s.io/v1"
  kind           = "ClusterRole"
  label_selector = "kubernetes.io/bootstrapping=rbac-defaults"
  field_selector = "metadata.name!=admin"
  limit          = 3
}

data "kubernetes_resources" "none" {
  api_version    = "v1"
  kind           = "ConfigMap"
  label_selector = "no=such"
}
