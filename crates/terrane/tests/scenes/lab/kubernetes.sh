# A checkout, for a reader whose ~/.kube/config names the lab's cluster.
source "$SCENES/checkout.sh"
mkdir ~/.kube
cp "$KUBECONFIG" ~/.kube/config
unset KUBECONFIG KUBE_CONFIG_PATH
