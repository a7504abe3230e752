apiVersion: v1
kind: PersistentVolumeClaim
metadata: {namespace: orders, name: database}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
