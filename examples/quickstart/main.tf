# A network with one subnet for each service, and the replicas of each service inside it.
# terraform_data is built in and only records its input, so this needs no download and no account.

locals {
  prefix = "shop-${var.environment}"
}

resource "terraform_data" "network" {
  input = { name = local.prefix, cidr = var.cidr }
}

module "service" {
  source   = "./modules/service"
  for_each = var.services

  name     = "${local.prefix}-${each.key}"
  subnet   = cidrsubnet(terraform_data.network.output.cidr, 8, each.value.subnet)
  image    = each.value.image
  replicas = each.value.replicas
}

output "addresses" {
  description = "The addresses of each service's replicas."
  value       = { for name, service in module.service : name => service.addresses }
}
