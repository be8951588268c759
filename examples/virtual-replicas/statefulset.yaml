# The pool's pods. Each prints its own share whenever that changes; a real worker would start and stop consumers.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: dispatcher
spec:
  # No `replicas`: Bellows sets it, and applying this file again must not undo that.
  serviceName: dispatcher
  # A burst's pods start together, and not each after the one before it is ready.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: dispatcher}
  template:
    metadata:
      labels: {app: dispatcher}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: dispatcher
          image: busybox:1.37
          command:
            - sh
            - -c
            - |
              trap exit TERM
              while true; do
                share=$(cat "/shares/$POD_NAME" 2>/dev/null || echo "No share yet.")
                [ "$share" = "$last" ] || echo "$share"
                last=$share
                sleep 1
              done
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          resources:
            requests: {cpu: 10m, memory: 16Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            # The whole folder: the kubelet never refreshes a subPath.
            - {name: shares, mountPath: /shares, readOnly: true}
      volumes:
        - name: shares
          configMap:
            name: dispatchers-shares
            # A pod may start before Bellows has written it.
            optional: true
