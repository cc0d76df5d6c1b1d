key_provider "external" "program" {
  command = ["sh", "-c", <<-SCRIPT
    echo '{"magic":"OpenTofu-External-Key-Provider","version":1}'
    key='"MDEyMzQ1Njc4OWFiY2RlZg=="'
    if grep -q '"tenant":7'; then old=$key; else old=null; fi
    echo '{"keys":{"encryption_key":'$key',"decryption_key":'$old'},"meta":{"external_data":{"tenant":7}}}'
  SCRIPT
  ]
}
key_provider "pbkdf2" "main" {
  chain                    = key_provider.external.program
  iterations               = 200000
  hash_function            = "sha256"
  key_length               = 24
  encrypted_metadata_alias = "shared"
}
method "aes_gcm" "main" {
  keys = key_provider.pbkdf2.main
  aad  = [1, 2, 255]
}
state { method = method.aes_gcm.main }
