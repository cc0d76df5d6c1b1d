# Every case has this file beside its own.
terraform {
  required_providers {
    crusoe = { source = "crusoecloud/crusoe" }
  }
}

variable "step" {
  type    = number
  default = 1
}

locals {
  location = "us-east1-a"
  ssh_key  = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f test\n"

  # The fake's first IDs.
  main_project  = "00000000-0000-4000-8000-000000000002"
  other_project = "00000000-0000-4000-8000-000000000003"
  fabric        = "00000000-0000-4000-8000-000000000005"
}
