package guard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/test/object"
)

const (
	commitA = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
	commitB = "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"
)

// gateManifest returns a gate with some fields of spec.ref, and some further labels.
func gateManifest(ref, labels string) string {
	return fmt.Sprintf(`{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, spec: {url: "https://git.example.com/fleet", interval: 1h, ref: {%s}},
  metadata: {namespace: flux-system, name: prod, labels: {fluxguard.io/gated: "true", %s}, annotations: {fluxguard.io/follows: fleet}}}`, ref, labels)
}

// gate returns one that is approved at commitA.
func gate(labels string) object.Object {
	return object.Apply("kustomize-controller", gateManifest("name: refs/gate/approved.lock", labels)).Patch("fluxguard", approval(commitA, "approver"))
}

func approval(commit, by string) string {
	return fmt.Sprintf("{metadata: {annotations: {fluxguard.io/approved-by: %s}}, spec: {ref: {commit: %s}}}", by, commit)
}

func ociSource(ref string) string {
	return `{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {namespace: shop, name: chart}, spec: {url: "oci://example.com/chart", ref: {` + ref + `}}}`
}

func TestOnlyAnApproverMovesAGate(t *testing.T) {
	approver, bob, controller := plugin("approver"), plugin("bob"), kustomizeController()
	impersonated := client{"approver", "kustomize-controller"}
	inGit := gate(byKustomization("a"))
	for name, tc := range map[string]struct {
		request *guard.Request
		want    guard.Code
	}{
		"an approval":                    {approver.patches(inGit, approval(commitB, "approver")), ""},
		"the removal by an approver":     {approver.deletes(gate("")), ""},
		"a closed gate":                  {bob.creates(gateManifest("name: refs/gate/approved.lock", "")), ""},
		"another interval":               {bob.patches(inGit, "spec: {interval: 2h, suspend: true}"), ""},
		"another address for a commit":   {bob.patches(inGit, "spec: {url: 'https://mirror.example.com/fleet'}"), ""},
		"an approval without the verb":   {bob.patches(inGit, approval(commitB, "bob")), guard.CodeGateClosed},
		"the removal of the label":       {bob.patches(inGit, labels("fluxguard.io/gated: null")), guard.CodeGateClosed},
		"other content at one commit":    {bob.patches(inGit, "spec: {ignore: apps/}"), guard.CodeGateClosed},
		"another followed source":        {bob.patches(inGit, annotations("fluxguard.io/follows: other")), guard.CodeGateClosed},
		"a gate that starts approved":    {bob.creates(gateManifest("commit: "+commitA, "")), guard.CodeGateClosed},
		"a commit from Git":              {controller.patches(inGit, approval(commitB, "approver")), guard.CodeGateClosed},
		"Flux as an account that may":    {impersonated.patches(inGit, approval(commitB, "approver")), guard.CodeGateClosed},
		"a prune":                        {controller.deletes(inGit), guard.CodeGateClosed},
		"a gate that follows its branch": {approver.creates(gateManifest("branch: main", "")), guard.CodeGateInvalid},
		"an approval in another name":    {approver.patches(inGit, approval(commitB, "bob")), guard.CodeGateInvalid},
		"an approval that Flux erases":   {kubectl("approver").patches(inGit, approval(commitB, "approver")), guard.CodeGateInvalid},
	} {
		verdict, err := newCluster(kustomization("a")).guard().Judge(t.Context(), guard.CheckGate, tc.request)
		if err != nil || verdict.Code != tc.want {
			t.Errorf("%s: got %+v, %v; want the code %q", name, verdict, err, tc.want)
		}
	}
}

func TestASourceMayNotNameABannedArtifact(t *testing.T) {
	bob, sum := kubectl("bob"), "sha256:"+strings.Repeat("a", 64)
	existing := object.Create("kubectl", ociSource("tag: '2'"))
	for name, tc := range map[string]struct {
		ban       string
		request   *guard.Request
		isRefused bool
	}{
		"the banned tag":              {"example.com/chart:2", bob.creates(ociSource("tag: '2'")), true},
		"another tag":                 {"example.com/chart:2", bob.creates(ociSource("tag: '3'")), false},
		"latest, by default":          {"example.com/chart:latest", bob.creates(ociSource("")), true},
		"the banned digest":           {"example.com/chart@" + sum, bob.creates(ociSource("digest: '" + sum + "'")), true},
		"a range":                     {"example.com/chart:2", bob.creates(ociSource("semver: '*'")), false},
		"a range of a banned chart":   {"example.com/chart", bob.creates(ociSource("semver: '*'")), true},
		"a source that has it":        {"example.com/chart:2", bob.patches(existing, "spec: {interval: 1h}"), false},
		"a source that comes to have": {"example.com/chart:3", bob.patches(existing, "spec: {ref: {tag: '3'}}"), true},
	} {
		verdict, err := newCluster(banned("image: '"+tc.ban+"'")...).guard().Judge(t.Context(), guard.CheckPoisonSource, tc.request)
		if err != nil || verdict.Denied() != tc.isRefused {
			t.Errorf("%s: got %+v, %v", name, verdict, err)
		}
	}
}
