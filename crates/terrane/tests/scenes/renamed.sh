# The applied quickstart, with terraform_data.replica renamed to terraform_data.server.
source "$SCENES/applied.sh"
renamed=$(sed 's/"replica"/"server"/; s/terraform_data\.replica/terraform_data.server/' main.tf)
echo "$renamed" >main.tf
