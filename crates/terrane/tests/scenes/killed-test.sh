# A module whose test was killed after it had made an object.
cat >main.tf <<'END'
variable "name" {}
resource "terraform_data" "bucket" { input = var.name }
resource "terraform_data" "end" {
  depends_on = [terraform_data.bucket]
  provisioner "local-exec" { command = "kill -KILL $PPID" }
}
END
echo 'run "apply" {}' >main.tftest.hcl
terrane test -var name=logs || true
