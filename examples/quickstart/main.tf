# A network with one subnet for each service, and the replicas of each service inside it.
# terraform_data is built in and only records its input, so this needs no init and no account.

locals {
  prefix = "shop-${var.environment}"

  replicas = merge([
    for name, service in var.services : {
      for index in range(service.replicas) : "${name}-${index}" => merge(service, { host = 10 + index })
    }
  ]...)
}

resource "terraform_data" "network" {
  input = { name = local.prefix, cidr = var.cidr }
}

resource "terraform_data" "replica" {
  for_each = local.replicas

  input = {
    name    = "${local.prefix}-${each.key}"
    address = cidrhost(cidrsubnet(terraform_data.network.output.cidr, 8, each.value.subnet), each.value.host)
  }

  # A new image means new replicas, each started before the old one stops.
  triggers_replace = each.value.image
  lifecycle {
    create_before_destroy = true
  }
}

output "addresses" {
  description = "The address of each replica."
  value       = { for name, replica in terraform_data.replica : name => replica.output.address }
}
