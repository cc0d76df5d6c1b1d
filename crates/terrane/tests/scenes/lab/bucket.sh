# An initialised module that makes one bucket with the official AWS provider.
cat >main.tf <<'END'
variable "name" {
  validation {
    condition     = var.name != ""
    error_message = "The name must not be empty."
  }
}
resource "aws_s3_bucket" "this" { bucket = var.name }
END
terrane init
