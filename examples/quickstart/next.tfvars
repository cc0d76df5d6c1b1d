# A new image for the web servers, and one of them fewer.
services = {
  web = { subnet = 1, image = "nginx:1.29", replicas = 1 }
  db  = { subnet = 2, image = "postgres:17" }
}
