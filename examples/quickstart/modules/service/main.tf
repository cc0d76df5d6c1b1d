variable "name" { type = string }
variable "subnet" { type = string }
variable "image" { type = string }
variable "replicas" { type = number }

resource "terraform_data" "replica" {
  count = var.replicas

  input = {
    name    = "${var.name}-${count.index}"
    address = cidrhost(var.subnet, 10 + count.index)
  }

  # A new image means new replicas, each started before the old one stops.
  triggers_replace = var.image
  lifecycle {
    create_before_destroy = true
  }
}

output "addresses" {
  value = terraform_data.replica[*].output.address
}
