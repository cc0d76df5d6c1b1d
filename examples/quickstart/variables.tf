variable "environment" {
  description = "Part of every name. Try -var environment=prod to see updates in place."
  type        = string
  default     = "dev"

  validation {
    condition     = contains(["dev", "staging", "prod"], var.environment)
    error_message = "The environment must be dev, staging or prod."
  }
}

variable "cidr" {
  description = "The network's address range."
  type        = string
  default     = "10.20.0.0/16"
}

variable "services" {
  description = "The services to run. Change an image to see a replacement."
  type = map(object({
    subnet   = number
    image    = string
    replicas = optional(number, 1)
  }))
  default = {
    web = { subnet = 1, image = "nginx:1.27", replicas = 2 }
    db  = { subnet = 2, image = "postgres:17" }
  }
}
