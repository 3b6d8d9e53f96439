# One seedd on each node, and a pod that uses it. Put in your own images.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: seedd
spec:
  selector:
    matchLabels: {app: seedd}
  template:
    metadata:
      labels: {app: seedd}
    spec:
      automountServiceAccountToken: false
      initContainers:
        # Clients trust the owner of /run/seedd.
        - name: own-folders
          image: seedd:0.1.0
          command: [chown, "61000:61000", /run/seedd, /var/lib/seedd]
          volumeMounts:
            - {name: socket, mountPath: /run/seedd}
            - {name: state, mountPath: /var/lib/seedd}
      containers:
        - name: seedd
          image: seedd:0.1.0
          args: [--node, $(NODE), --admin-socket, /run/seedd-admin/socket]
          env:
            - name: NODE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          securityContext:
            runAsUser: 61000
            runAsGroup: 61000
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          readinessProbe:
            exec: {command: [seedctl, status]}
            timeoutSeconds: 15
          volumeMounts:
            - {name: socket, mountPath: /run/seedd}
            - {name: state, mountPath: /var/lib/seedd}
            # Only this pod has it: kubectl exec POD -- seedctl users
            - {name: admin, mountPath: /run/seedd-admin}
      volumes:
        - {name: socket, hostPath: {path: /run/seedd, type: DirectoryOrCreate}}
        - {name: state, hostPath: {path: /var/lib/seedd, type: DirectoryOrCreate}}
        - {name: admin, emptyDir: {}}
---
apiVersion: v1
kind: Pod
metadata:
  name: train
spec:
  restartPolicy: Never
  containers:
    - name: train
      image: train:latest
      command: [torchrun, --standalone, --nproc-per-node=4, train.py]
      # Jobs belong to a UID: pods that share one see each other's seeds.
      securityContext: {runAsUser: 1000}
      volumeMounts:
        # The folder, not the socket, which is made anew when the daemon restarts.
        - {name: seedd, mountPath: /run/seedd, readOnly: true}
  volumes:
    - {name: seedd, hostPath: {path: /run/seedd, type: Directory}}
