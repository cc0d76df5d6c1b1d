variable "initial_password" {
  description = "The password that the server was installed with."
  type        = string
  sensitive   = true
  default     = "admin"
}

variable "admin_password" {
  description = "The new password of admin: twelve characters or more."
  type        = string
  sensitive   = true
}

variable "rotate_token" {
  description = "Replace the token of admin in this apply."
  type        = bool
  default     = false
}

variable "member_password" {
  description = "The first password of each member."
  type        = string
  sensitive   = true
}

variable "members" {
  description = "The full name of each member, by user name."
  type        = map(string)
  default     = { developer = "Developer", tester = "Tester" }
}

variable "deployer_verbs" {
  description = "What members may do with deployments."
  type        = list(string)
  default     = ["get", "list"]
}

variable "kubernetes_version" {
  type    = string
  default = "v1.32.9+rke2r1"
}

variable "cpu_quota" {
  description = "For the whole project."
  type        = string
  default     = "4000m"
}

variable "api_key" {
  description = "A secret of the app."
  type        = string
  sensitive   = true
}

variable "app" {
  type    = object({ branch = string, version = string, replicas = number })
  default = { branch = "main", version = "1.0.0", replicas = 2 }
}
