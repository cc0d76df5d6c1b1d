key_provider "pbkdf2" "main" { passphrase = "größer als sechzehn Bytes" }
method "aes_gcm" "main" { keys = key_provider.pbkdf2.main }
state { method = method.aes_gcm.main }
