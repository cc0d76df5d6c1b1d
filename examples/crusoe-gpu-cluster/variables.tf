variable "ssh_key" {
  description = "The public key that may log in."
  type        = string
}

variable "office_cidr" {
  description = "Where SSH connections may come from."
  type        = string
}

variable "name" {
  type    = string
  default = "training"
}

variable "location" {
  type    = string
  default = "us-east1-a"
}

variable "gpu_type" {
  type    = string
  default = "h100-80gb-sxm-ib.8x"
}

variable "vm_count" {
  type    = number
  default = 2
}

variable "kubernetes_version" {
  type    = string
  default = "1.31.7-cmk.4"
}
