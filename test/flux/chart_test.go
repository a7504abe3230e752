package flux_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/manifests"
	"github.com/fluxguard/fluxguard/test/must"
)

const (
	ourConfiguration = "kubectl get validatingwebhookconfiguration fluxguard"
	ourCertificate   = "secret/" + manifests.Namespace + "/" + manifests.TLSSecret
	certificateData  = `{.data.tls\.crt}`
)

// pushChart publishes the chart in a version.
func (s *scene) pushChart(version string) {
	s.t.Helper()
	s.needs(helmController)
	dir := s.t.TempDir()
	s.run("helm package ../../charts/fluxguard --version="+version, "--destination="+dir)
	archive := must.Value(os.ReadFile(filepath.Join(dir, "fluxguard-"+version+".tgz")))
	s.pushArtifact("chart", version, "application/vnd.cncf.helm.config.v1+json", "application/vnd.cncf.helm.chart.content.v1.tar+gzip", archive)
}

// example returns a file of examples/flux, for the scene's namespace.
func (s *scene) example(name string) string {
	return "---\n" + strings.ReplaceAll(string(must.Value(os.ReadFile("../../examples/flux/"+name))), "namespace: flux-system", "namespace: NS")
}

// fluxguardRelease is the example with a version of pushChart, every rule enforced, and the image under test. It ends inside values.
func (s *scene) fluxguardRelease(version string) string {
	name, digest, _ := strings.Cut(option("image"), "@")
	colon := strings.LastIndex(name, ":")
	example, _, _ := strings.Cut(s.example("fluxguard.yaml"), "    modes:")
	return strings.NewReplacer(
		"url: oci://ghcr.io/fluxguard/charts/fluxguard", "insecure: true\n  url: oci://"+s.files.host+"/NS/chart", "tag: 0.1.0", "tag: "+version,
	).Replace(example) + fmt.Sprintf("    image: {repository: %q, tag: %q, digest: %q}\n", name[:colon], name[colon+1:], digest)
}

// dryRunWorkloads creates a Deployment and a Pod as a dry-run.
func (s *scene) dryRunWorkloads(image string) func(context.Context) error {
	var workload appsv1.Deployment
	must.Succeed(s.t, yaml.Unmarshal([]byte(s.expand(deployment("probe", "1"))), &workload))
	workload.Spec.Template.Spec.Containers[0].Image = s.expand(image)
	return func(ctx context.Context) error {
		if err := s.Client.Create(ctx, workload.DeepCopy(), client.DryRunAll); err != nil {
			return err
		}
		return s.Client.Create(ctx, &corev1.Pod{ObjectMeta: workload.ObjectMeta, Spec: *workload.Spec.Template.Spec.DeepCopy()}, client.DryRunAll)
	}
}

// expectQuiet has Flux look at the release twice, and wants neither side to have changed or reported anything.
func (s *scene) expectQuiet() {
	s.t.Helper()
	s.awaitSaying(ourConfiguration+" --output=jsonpath={.webhooks[?(@.name=='poison.fluxguard.io')].rules}", "deployments")
	state := func() string {
		return s.get("hr/fluxguard", lastRelease) + " " + s.run(ourConfiguration+" --output=jsonpath={.metadata.generation}") + " " + s.get(ourCertificate, certificateData)
	}
	s.reconcile("hr/fluxguard")
	before := state()
	s.reconcile("hr/fluxguard")
	s.reconcile("hr/fluxguard")
	if after := state(); after != before {
		s.t.Fatalf("the release, the configuration and the certificate went from %.20s to %.20s", before, after)
	}
	if events := s.run("kubectl get events --field-selector=involvedObject.name=fluxguard"); strings.Contains(events, "DriftDetected") {
		s.t.Fatalf("Flux has seen drift:\n%s", events)
	}
	s.run("kubectl fluxguard drift hr/fluxguard")
}

// purge leaves the cluster as it was before any install.
func (s *scene) purge() {
	s.t.Helper()
	s.run("kubectl fluxguard uninstall --purge --yes")
	s.await("ns/"+manifests.Namespace, uid, absent)
	left := s.run("kubectl get namespaces,deployments,replicasets,kustomizations,helmreleases --all-namespaces --output=jsonpath={.items[*].metadata['labels','annotations']}")
	if strings.Contains(left, `"fluxguard.io/`) || !strings.Contains(left, s.namespace) {
		s.t.Fatalf("after the purge, the objects have these keys: %s", left)
	}
}

// chartFromGit builds an empty cluster from one repository, at first with an image that cannot be pulled. It then upgrades the release and removes it.
func chartFromGit(s *scene) {
	s.pushChart("1.0.0")
	s.pushChart("1.1.0")
	banned := "registry.invalid/NS:1"
	lockedInGit := func(name string) string {
		return strings.Replace(deployment(name, "1"), "namespace: NS}", "namespace: NS, labels: {fluxguard.io/locked: all}}", 1)
	}
	content := func(release string) tree {
		rules := strings.NewReplacer("kind: GitRepository", "kind: OCIRepository", "name: flux-system", "name: repo", "30s", "2s").Replace(s.example("rules.yaml"))
		return tree{
			"apps": release + rules + deployment("api", "1") + deployment("pay", "1") + lockedInGit("web"),
			"fluxguard-rules": "{apiVersion: fluxguard.io/v1alpha1, kind: PoisonImage, metadata: {name: NS}, spec: {image: '" + banned + "'}}\n---\n" +
				"{apiVersion: fluxguard.io/v1alpha1, kind: Freeze, metadata: {name: NS}, spec: {namespaceSelector: {matchLabels: {tier: NS}}, weekly: ['Sat,Sun'], timeZone: UTC}}",
		}
	}
	stop := s.traffic(s.dryRunWorkloads(imageOf("probe", "1")))
	s.deployTree(content(strings.Replace(s.fluxguardRelease("1.0.0"), `digest: "sha256:`, `digest: "sha256:`+strings.Repeat("0", 64)+`"} # `, 1) + "  timeout: 10s\n"))
	s.awaitSaying(ourConfiguration, "WEBHOOKS")
	s.awaitSaying("kubectl get pods -n "+manifests.Namespace, "ImagePull")
	s.run("kubectl set env deploy/api A=1")
	s.commit("late", tree{"late": lockedInGit("late")})
	s.apply(kustomization("late", "late") + "  retryInterval: 2s\n")
	s.awaitPart("ks/late", message, "failed calling webhook")

	s.deployTree(content(s.fluxguardRelease("1.0.0")))
	s.awaitReady("hr/fluxguard")
	s.awaitReady("ks/fluxguard-rules")
	s.awaitReady("ks/late")
	s.awaitSaying("kubectl run probe --dry-run=server --image="+banned, "poison image")
	s.run("kubectl fluxguard lock deploy/pay")
	s.expectQuiet()
	s.says("kubectl fluxguard check", "2 of 2")
	s.awaitSaying("kubectl fluxguard status", "the webhook answers, and every rule is enforced")
	s.fails("kubectl fluxguard install", "installed by HelmRelease/NS/fluxguard")
	s.fails("kubectl fluxguard uninstall --yes", "flux suspend helmrelease")

	certificate := s.get(ourCertificate, certificateData)
	stopRefused := s.traffic(s.refusals(map[string]client.Patch{"deploy/web": s.setImage("web:9"), "deploy/api": s.setImage(banned)}))
	s.deployTree(content(s.fluxguardRelease("1.1.0") + "    podAnnotations: {restarted: 'true'}\n"))
	s.awaitPart("hr/fluxguard", ready+" {.status.history[0].status} {.status.history[0].chartVersion}", "True deployed 1.1.0")
	s.expect(ourCertificate, certificateData, certificate)
	s.expectQuiet()
	stopRefused()

	s.deployTree(content(""))
	s.await("hr/fluxguard", uid, absent)
	s.fails(ourConfiguration, "NotFound")
	stop()
	s.run("kubectl get poisonimage/NS freeze/NS")
	s.expect("deploy/pay", held, "truedisabled")
	s.says("kubectl fluxguard uninstall --yes", "for the lock on Deployment/NS/pay lifted", "The CRD stays")
	s.expect("deploy/pay", held, "")
	s.run("flux suspend kustomization apps late fluxguard-rules") // Flux would put the locks back.
	s.purge()
}
