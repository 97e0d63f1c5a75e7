# Fleet workers on Kubernetes. The image needs brant with the fleet plugin, git, sh, and the tools that your recipes use.
apiVersion: apps/v1
kind: Deployment
metadata: {name: brant-fleet}
spec:
  replicas: 10
  selector: {matchLabels: {app: brant-fleet}}
  template:
    metadata: {labels: {app: brant-fleet}}
    spec:
      terminationGracePeriodSeconds: 630
      automountServiceAccountToken: false
      shareProcessNamespace: true        # so that what tools leave behind is reaped
      securityContext: {runAsNonRoot: true, runAsUser: 1000}
      containers:
        - name: worker
          image: registry.example.com/brant-fleet:1
          command: [brant, fleet, worker, --jobs, "4", --grace, "600"]
          env:
            - {name: HOME, value: /work}
            - {name: TMPDIR, value: /work}
            - {name: BRANT_DISABLE_KEYRING, value: "1"}
          envFrom: [{secretRef: {name: brant-fleet}}]      # BRANT_FLEET_TEMPORAL, the provider, the model and the keys
          resources: {requests: {cpu: "2", memory: 2Gi}}
          volumeMounts:
            - {name: work, mountPath: /work}
            - {name: policy, mountPath: /etc/brant, readOnly: true}
      volumes:
        - {name: work, emptyDir: {}}
        - {name: policy, configMap: {name: brant-policy}}
