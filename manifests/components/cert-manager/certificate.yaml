# A long-lived CA signs the serving certificate. Were that self-signed, each renewal would change the
# CA bundle at once and the Pods' files up to a minute later, and requests would fail in between.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: fluxguard-self-signed
  namespace: fluxguard-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: fluxguard-ca
  namespace: fluxguard-system
spec:
  isCA: true
  commonName: fluxguard-ca
  secretName: fluxguard-ca
  duration: 87600h # ten years
  privateKey:
    algorithm: ECDSA
    # With the same key, a renewed CA still vouches for the certificate in use.
    rotationPolicy: Never
  issuerRef:
    name: fluxguard-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: fluxguard-ca
  namespace: fluxguard-system
spec:
  ca:
    secretName: fluxguard-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: fluxguard
  namespace: fluxguard-system
spec:
  dnsNames:
    - fluxguard.fluxguard-system.svc
  secretName: fluxguard-tls
  duration: 2160h # 90 days
  renewBefore: 720h
  usages: [digital signature, server auth]
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Always
  issuerRef:
    name: fluxguard-ca
