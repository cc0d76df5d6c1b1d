apiVersion: v1
kind: ConfigMap
metadata: {name: part-data, namespace: compare, labels: {theirs: kept}}
data: {theirs: kept, taken: theirs}
---
apiVersion: v1
kind: Node
metadata: {name: part-node}
status:
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: part-web, namespace: compare}
spec:
  replicas: 0
  selector: {matchLabels: {app: part-web}}
  template:
    metadata: {labels: {app: part-web}}
    spec:
      containers: [{name: web, image: "web:1", env: [{name: THEIRS, value: kept}]}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: part-job, namespace: compare}
spec:
  schedule: "0 0 1 1 *"
  suspend: true
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          initContainers: [{name: first, image: "job:1"}]
          containers: [{name: job, image: "job:1"}]
