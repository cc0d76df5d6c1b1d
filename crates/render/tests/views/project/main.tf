terraform {
  required_providers {
    echo = { source = "hashicorp/echo", version = ">= 1.0, < 5" }
  }
}
variable "l" { default = [1] }
variable "given" { type = list(number) }
module "m" {
  source    = "./m"
  providers = { echo.x = echo }
}
module "n" {
  source    = "./m"
  count     = 1
  providers = { echo.x = echo, echo = echo }
}
resource "echo_legacy" "a" {
  count = 11
  lobj {
    a    = var.l[0]
    n    = 1
    name = "x"
  }
  str  = "${module.m.o.a}${module.n[0].o["a"]}${length(module.m.o)}${length(module.n[*].o)}${data.echo_thing.d[0].id}${[for x in var.l : x][0]}${count.index}"
  list = [for x in [1] : "a${x}"]
  num  = 1 + 2
  set  = var.l == [] ? [] : var.l
  name = try(var.l["0"], resource.terraform_data.p.id, "")
  dynamic "lb" {
    for_each = [1]
    content { a = 1 }
  }
  lb { a = 2 }
  sb {}
  lifecycle {
    precondition {
      condition     = count.index >= 0
      error_message = "x"
    }
  }
}
data "echo_thing" "d" {
  count      = length(var.l)
  depends_on = [module.n[0], module.m.o]
}
resource "terraform_data" "p" {
  provisioner "local-exec" {
    command     = self.id
    when        = destroy
    environment = { a = 1 }
    connection { host = "x" }
  }
}
resource "terraform_data" "q" { for_each = toset(["a"]) }
provider "echo" { region = var.l[0] }
provider "echo" { alias = "west" }
resource "echo_legacy" "blocks" {
  provider = echo.west
  sobj {
    a = "x"
  }
  dynamic "lobj" {
    for_each = var.l
    content { a = lobj.value }
  }
}
resource "echo_thing" "labelled" {
  mb "k" { a = path.module }
  single { a = null }
}
