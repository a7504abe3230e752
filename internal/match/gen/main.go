// Command gen writes the webhook configuration into the directory of manifests that it is given.
package main

import (
	"log"
	"os"
	"path/filepath"

	"sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/internal/match"
)

const header = `# Generated from internal/match by "make generate". DO NOT EDIT.
# docs/design/architecture.md says what each webhook is for.
`

func main() {
	manifest, err := yaml.Marshal(match.Configuration())
	if err == nil {
		err = os.WriteFile(filepath.Join(os.Args[1], "base/webhook.yaml"), append([]byte(header), manifest...), 0o600)
	}
	if err != nil {
		log.Fatal(err)
	}
}
