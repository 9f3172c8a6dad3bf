# A Kubernetes Indexed Job with a pod for each rank, for Kubernetes 1.29 or later. It needs
# the Containerfile's image, and a ReadWriteMany claim named edgefeed-data that holds
# edges.csv and that user 1000 may write to.
apiVersion: v1
kind: Service
metadata:
  name: edgefeed
spec:
  # Gives each pod a name in DNS, before it is ready.
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    batch.kubernetes.io/job-name: edgefeed
---
apiVersion: batch/v1
kind: Job
metadata:
  name: edgefeed
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  # When one trainer fails they all do, and each counts.
  backoffLimit: 20
  template:
    spec:
      subdomain: edgefeed
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
      initContainers:
        # A sidecar: it is restarted on its own, and stopped when the trainer has finished.
        - name: serve
          restartPolicy: Always
          image: edgefeed:0.1
          command: [edgefeed, serve, /data/edges.csv]
          args:
            - --output=/feed
            - --stay
            - --negatives=5
            - --epochs=10
            - --log-format=json
            - --metrics=0.0.0.0:9464
          env:
            # The same as completions, which Kubernetes does not pass on.
            - &world {name: WORLD_SIZE, value: "2"}
          ports:
            - {name: metrics, containerPort: 9464}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
          volumeMounts:
            - {name: feed, mountPath: /feed}
            - {name: data, mountPath: /data, readOnly: true}
      containers:
        - name: train
          image: edgefeed:0.1
          command: [python, /opt/edgefeed/train.py, /feed, /data/checkpoint.pt]
          env:
            - *world
            - {name: MASTER_ADDR, value: edgefeed-0.edgefeed}
            - {name: MASTER_PORT, value: "29500"}
          volumeMounts:
            - {name: feed, mountPath: /feed}
            - {name: data, mountPath: /data}
      volumes:
        # Room for serve's --budget, 1 GiB by default, and for the labels.
        - name: feed
          emptyDir: {medium: Memory, sizeLimit: 2Gi}
        - name: data
          persistentVolumeClaim: {claimName: edgefeed-data}
