# Applied with step 1 and planned with step 2, this has every kind of change that needs no plugin,
# a secret, and text that looks like markup.

variable "step" { default = 1 }
variable "extra" { default = 0 }

variable "password" {
  default   = "hunter2-first"
  sensitive = true
}

locals {
  markup = "</script></details><img src=x onerror=alert(1)> <!-- @team [link](x) \u001b[31m"
}

resource "terraform_data" "retired" {
  for_each = toset(var.step == 1 ? [local.markup] : [])
}

resource "terraform_data" "database" {
  input            = { password = var.password }
  triggers_replace = "version ${var.step}"
}

resource "terraform_data" "settings" {
  input = "- kept\n```\n${local.markup}\n\r```\nstep: ${var.step}\n"

  depends_on = [terraform_data.database]
}

resource "terraform_data" "app" {
  input = { url = "db://${terraform_data.database.output.password}", port = 80 }
}

resource "terraform_data" "added" {
  count = var.step - 1 + var.extra
  input = "worker ${count.index} of ${terraform_data.app.id}"
}

output "step" { value = var.step }

output "password" {
  value     = var.password
  sensitive = true
}
