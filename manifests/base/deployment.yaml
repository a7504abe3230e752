apiVersion: apps/v1
kind: Deployment
metadata:
  name: fluxguard
  namespace: fluxguard-system
  labels:
    app.kubernetes.io/name: fluxguard
    app.kubernetes.io/component: webhook
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: fluxguard
      app.kubernetes.io/component: webhook
  template:
    metadata:
      labels:
        app.kubernetes.io/name: fluxguard
        app.kubernetes.io/component: webhook
    spec:
      serviceAccountName: fluxguard
      priorityClassName: fluxguard
      nodeSelector:
        kubernetes.io/os: linux
      # A preference only: two replicas on one node are better than one left Pending.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: fluxguard
              app.kubernetes.io/component: webhook
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: webhook
          image: ghcr.io/fluxguard/fluxguard
          args:
            # Keeps serving after SIGTERM, until the Service has dropped this Pod.
            - --shutdown-delay=5s
          env:
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef:
                  resource: limits.memory
                  divisor: "1"
          ports:
            - name: webhook
              containerPort: 9443
            - name: metrics
              containerPort: 8080
            - name: health
              containerPort: 8081
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            periodSeconds: 10
            timeoutSeconds: 3
            failureThreshold: 6
          # No CPU limit: throttling would delay the writes that wait for a verdict.
          resources:
            requests:
              cpu: 50m
              memory: 96Mi
            limits:
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tls
              mountPath: /etc/fluxguard/tls
              readOnly: true
      volumes:
        - name: tls
          secret:
            secretName: fluxguard-tls
