// Command gen writes the webhook configuration into the directory of manifests that it is given.
package main

import (
	"log"
	"os"
	"path/filepath"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/internal/match"
)

const header = `# Generated from internal/match by "make generate". DO NOT EDIT.
# docs/architecture.md says what each webhook is for.
`

func main() {
	for file, configuration := range map[string]*admissionv1.ValidatingWebhookConfiguration{
		"base/webhook.yaml":                    match.Configuration(),
		"components/protect-data/webhook.yaml": match.ProtectData(),
	} {
		manifest, err := yaml.Marshal(configuration)
		if err == nil {
			err = os.WriteFile(filepath.Join(os.Args[1], file), append([]byte(header), manifest...), 0o600)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}
