apiVersion: v1
kind: Node
metadata:
  name: listed
  labels: {pool: listed, kubernetes.io/os: linux}
spec:
  podCIDR: 10.1.0.0/24
  providerID: example://listed
  unschedulable: true
  taints: [{key: spare, value: "yes", effect: NoSchedule}]
status:
  addresses: [{type: Hostname, address: listed}]
  capacity: {cpu: "2", memory: 1Gi}
  conditions: [{type: Ready, status: "True", reason: Given, lastHeartbeatTime: "2030-01-31T23:59:00Z"}]
  nodeInfo: {architecture: amd64, osImage: Example, machineID: m, systemUUID: s, bootID: b, kubeletVersion: v1.34.0}
