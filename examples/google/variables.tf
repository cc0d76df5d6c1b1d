variable "database_password" {
  type      = string
  ephemeral = true
}

variable "database_tier" {
  type    = string
  default = "db-f1-micro"
}

variable "clients" {
  description = "Who may reach the web servers."
  type        = set(string)
  default     = ["10.0.0.0/8"]
}

variable "ports" {
  description = "The open ports, by protocol."
  type        = map(list(string))
  default     = { tcp = ["443"] }
}

variable "headline" {
  type    = string
  default = "Shop"
}

variable "events" {
  description = "Each gets a topic and a subscription."
  type        = set(string)
  default     = ["orders", "returns"]
}

variable "roles" {
  description = "Those of the service account, in the project."
  type        = set(string)
  default     = ["roles/cloudsql.client", "roles/pubsub.subscriber"]
}
