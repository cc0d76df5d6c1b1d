terraform {
  required_providers {
    echo  = { source = "hashicorp/echo", configuration_aliases = [echo.x], version = "~> 1.0" }
    other = { source = "hashicorp/null" }
  }
}
variable "o" {
  type    = object({ a = optional(string, "x"), b = list(number) })
  default = { b = ["1"] }
}
resource "echo_thing" "a" { provider = echo.x }
resource "echo_thing" "b" {}
resource "null_resource" "c" { provider = other }
output "o" { value = { a = 1 } }
output "e" {
  value      = 1
  ephemeral  = true
  deprecated = "x"
}
