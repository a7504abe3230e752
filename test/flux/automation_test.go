package flux_test

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

const (
	selectedTag = "{.status.latestRef.tag}"
	exclusions  = "{.spec.exclusionList}"
)

func automationScenarios() []scenario {
	return []scenario{
		{"banned-tag", bannedTagIsReplaced},
		{"range-in-git", exclusionOfARangeInGit},
		{"artifact", bannedArtifact},
	}
}

// automated is an application whose image Flux's automation keeps at the highest version.
type automated struct {
	repository
	image string
}

// automate deploys the Deployment web at 1.0.0. spec has further fields of the ImageRepository.
func (s *scene) automate(spec string) automated {
	s.needs(imageReflector, imageAutomation)
	a := automated{s.inGit(), s.expand(s.files.host + "/NS/web")}
	a.publish("1.0.0")
	a.deploy(a.content("1.0.0", spec, ""), "apps")
	s.await("policy/web", selectedTag, "1.0.0")
	return a
}

func (a automated) content(tag, spec, more string) tree {
	return tree{"apps": fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: NS}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: main
        image: %[1]s:%[2]s # {"$imagepolicy": "NS:web"}
---
{apiVersion: image.toolkit.fluxcd.io/v1, kind: ImageRepository, metadata: {name: web, namespace: NS}, spec: {%[3]s image: "%[1]s", insecure: true, interval: 1h}}
---
{apiVersion: image.toolkit.fluxcd.io/v1, kind: ImagePolicy, metadata: {name: web, namespace: NS}, spec: {imageRepositoryRef: {name: web}, policy: {semver: {range: 1.x}}}}
---
{apiVersion: image.toolkit.fluxcd.io/v1, kind: ImageUpdateAutomation, metadata: {name: web, namespace: NS},
 spec: {interval: 1h, sourceRef: {kind: GitRepository, name: repo}, git: {commit: {author: {name: Automation, email: flux@example.com}}}}}
`, a.image, tag, spec) + more}
}

func (a automated) publish(tags ...string) {
	a.t.Helper()
	a.put("/v2/NS/web/tags/list", "application/json", must.Value(json.Marshal(map[string][]string{"tags": tags})))
}

// awaitRunning waits until automation has committed a tag, and Flux has deployed that commit.
func (a automated) awaitRunning(tag string) {
	a.t.Helper()
	sandbox.Eventually(a.t, func() error {
		if !strings.Contains(a.runGit("show", "main:apps/all.yaml"), "image: "+a.image+":"+tag+" #") {
			return fmt.Errorf("Git does not have the tag %s", tag)
		}
		return nil
	})
	if author := a.runGit("log", "-1", "--format=%an", "main"); author != "Automation" {
		a.t.Errorf("the last commit is by %s", author)
	}
	a.reconcile("git/repo")
	a.await("deploy/web", image, a.image+":"+tag)
}

func bannedTagIsReplaced(s *scene) {
	a := s.automate("")
	a.publish("1.0.0", "1.0.1", "1.0.2")
	s.reconcile("imagerepo/web")
	a.awaitRunning("1.0.2")

	bad := a.image + ":1.0.2"
	s.fails("kubectl fluxguard poison add --exclude "+a.image, "a ban of a whole repository cannot be excluded")
	s.fails("kubectl fluxguard poison add --exclude --namespace-selector=tier=prod "+bad, "only some Namespaces")
	s.says("kubectl fluxguard poison add -m leaks "+bad, "kubectl fluxguard poison add "+bad+" --exclude")
	s.awaitSaying("kubectl fluxguard status", "kubectl fluxguard poison add "+bad+" --exclude")
	s.says("kubectl fluxguard poison add "+bad+" --exclude", "ImagePolicy/NS/web selects "+a.image+":1.0.1 in place of "+bad)
	a.awaitRunning("1.0.1")
	s.await("automation/web", suspended+held, "")

	// The parent's applies keep the exclusion, and a later version is deployed as usual.
	s.reconcile("ks/apps")
	s.run("kubectl fluxguard drift ks/apps")
	a.publish("1.0.0", "1.0.1", "1.0.2", "1.0.3")
	s.reconcile("imagerepo/web")
	a.awaitRunning("1.0.3")

	s.run("kubectl fluxguard poison remove " + bad)
	s.await("imagerepo/web", exclusions+"{.metadata.annotations.fluxguard\\.io/kept-for}"+held, `["^.*\\.sig$"]`)
}

// Git declares both the exclusions and the ban, whose range has more tags than one scan shows.
func exclusionOfARangeInGit(s *scene) {
	const declared = `exclusionList: ["^debug$"],`
	a := s.automate(declared)
	ban := fmt.Sprintf("---\n{apiVersion: fluxguard.io/v1alpha1, kind: PoisonImage, metadata: {name: NS}, spec: {image: %q, semver: 1.1.x, excludeFromAutomation: true}}\n", a.image)
	tags := []string{"1.0.0", "1.0.1"}
	for patch := range 14 {
		tags = append(tags, fmt.Sprint("1.1.", patch))
	}
	a.deploy(a.content("1.0.0", declared, ban), "apps")
	a.publish(tags...)
	s.reconcile("imagerepo/web")
	s.await("policy/web", selectedTag, "1.0.1")
	a.awaitRunning("1.0.1")
	s.awaitReady("ks/apps")
	s.reconcile("ks/apps")
	s.awaitPart("imagerepo/web", exclusions, `["^debug$","^(?P`)

	a.publish("1.0.0", "1.0.1")
	a.deploy(a.content("1.0.1", declared, ""), "apps")
	s.await("imagerepo/web", exclusions+held, `["^debug$"]`)
}

func bannedArtifact(s *scene) {
	revision := s.commit("repo", tree{"apps": configMap("NS", "settings")})
	artifact := s.expand(s.files.host + "/NS/repo")
	s.run("kubectl fluxguard poison add " + artifact + ":latest")
	s.banned = append(s.banned, artifact+":latest")
	s.awaitSaying("kubectl fluxguard poison list --running", artifact+":"+revision)
	s.awaitSaying("kubectl fluxguard status", "OCIRepository/NS/repo runs "+artifact)
	sandbox.Eventually(s.t, func() error {
		source := fmt.Sprintf(`{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: second, namespace: NS}, spec: {interval: 1h, url: "oci://%s"}}`, artifact)
		if out, _ := s.Run(s.t, s.expand(source), "kubectl", "create", "--dry-run=server", "--filename=-"); !strings.Contains(out, "[ImageBanned]") {
			return fmt.Errorf("a source that names the banned artifact is not refused: %s", out)
		}
		return nil
	})
	s.reconcile("oci/repo") // The source that has it already is still reconciled.
}
