# The quickstart, after its first apply.
source "$SCENES/quickstart.sh"
terrane apply
