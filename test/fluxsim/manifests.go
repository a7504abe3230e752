package fluxsim

import "fmt"

// Deployment returns the YAML of a Deployment with one container, named app.
func Deployment(namespace, name, image string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: %s
  name: %s
spec:
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec:
      containers: [{name: app, image: %q}]
`, namespace, name, image)
}
