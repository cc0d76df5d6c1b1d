# The quickstart as Terraform left it, in the workspace prod of a state in S3.
source "$SCENES/quickstart.sh"
cat >backend.tf <<'END'
terraform {
  backend "s3" {
    bucket         = "tfstate"
    key            = "shop.tfstate"
    use_lockfile   = true
    use_path_style = true
  }
}
END
terraform init
terraform workspace new prod
terraform apply -auto-approve
