method "external" "main" {
  encrypt_command = ["sh", "-c", "echo '{\"magic\":\"OpenTofu-External-Encryption-Method\",\"version\":1}'; sed 's/\"payload\":\"/&AAAA/'"]
  decrypt_command = ["sh", "-c", "echo '{\"magic\":\"OpenTofu-External-Encryption-Method\",\"version\":1}'; sed 's/\"payload\":\"AAAA/\"payload\":\"/'"]
}
state { method = method.external.main }
