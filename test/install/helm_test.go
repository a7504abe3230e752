package install_test

import (
	"strings"
	"testing"
	"time"

	"github.com/fluxguard/fluxguard/manifests"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// expectWorkloadsPass waits until the API server has read the webhook configuration, whose Pods never start.
func expectWorkloadsPass(t *testing.T, s *sandbox.Sandbox, namespace string) {
	t.Helper()
	awaitKubectl(t, s, "failed calling webhook", "label", "namespace", "default", "fluxguard.io/locked=all", "--dry-run=server")
	must.Succeed(t, reconcile(t, s, namespace, namespace))
	must.Succeed(t, reconcile(t, s, namespace, namespace))
	for _, command := range []string{
		"set image deploy/web app=example.com/web:2", "scale deploy/web --replicas=2", "rollout restart deploy/web", "delete deploy/web",
		"create job once --image=example.com/job:1", "create cronjob often --image=example.com/job:1 --schedule=@daily",
	} {
		s.Kubectl(t, append(strings.Fields(command), "--namespace", namespace)...)
	}
}

// No Pod ever runs in this cluster, as when the image cannot be pulled.
func TestFirstInstall(t *testing.T) {
	t.Parallel()
	s := sandbox.New(t, sandbox.Options{NoInstall: true, NoControllerManager: true})
	helm := func(t *testing.T, args ...string) outcome {
		t.Helper()
		output, err := s.Run(t, "", "helm", append(args, "--namespace="+manifests.Namespace)...)
		return outcomeOf(t, output, err)
	}
	upgrade := func(t *testing.T, args ...string) outcome {
		t.Helper()
		return helm(t, append([]string{"upgrade", "--install", "--create-namespace", "fluxguard", chart}, args...)...)
	}

	t.Run("with kustomize, it blocks no workload", func(t *testing.T) {
		s.Kubectl(t, "apply", "--server-side", "-k", "../../manifests/base")
		expectWorkloadsPass(t, s, "one")
		s.Kubectl(t, "delete", "-k", "../../manifests/base", "--selector=!pod-security.kubernetes.io/enforce")
	})
	t.Run("with the chart, it blocks no workload", func(t *testing.T) {
		upgrade(t).expect(t, 0)
		expectWorkloadsPass(t, s, "two")
	})
	t.Run("the chart keeps its certificate until the last year", func(t *testing.T) {
		first := trustedCertificate(t, s)
		applyFile(t, s, sandbox.Program(t, "cert-manager-crds.yaml"))
		s.Kubectl(t, "annotate", "secret", manifests.TLSSecret, "-n", manifests.Namespace, "cert-manager.io/certificate-name=fluxguard")
		upgrade(t).expect(t, 0)
		if !trustedCertificate(t, s).Equal(first) {
			t.Error("an upgrade has replaced the certificate")
		}
		s.Kubectl(t, "annotate", "secret", manifests.TLSSecret, "-n", manifests.Namespace, "--overwrite", expiresIn(300*24*time.Hour))
		upgrade(t, "--force-conflicts").expect(t, 0)
		if trustedCertificate(t, s).Equal(first) {
			t.Error("an upgrade has kept a certificate in its last year")
		}
		expectTrusted(t, s, first)
	})
	t.Run("notifications need no policy where Flux has none", func(t *testing.T) {
		s.Kubectl(t, "create", "namespace", "flux-system")
		upgrade(t, "--set=components.notify=true").expect(t, 0)
		kubectl(t, s, "get", "roles,networkpolicies", "-n", "flux-system").expect(t, 0, "fluxguard-oncall").lacks(t, "fluxguard-notify")
		must.Succeed(t, s.Apply(t.Context(), fluxPolicy))
		upgrade(t, "--set=components.notify=true").expect(t, 0)
		s.Kubectl(t, "get", "networkpolicy", "fluxguard-notify", "-n", "flux-system")
	})
	t.Run("install does not fight the chart", func(t *testing.T) {
		kubectl(t, s, "fluxguard", "install").expect(t, 1, oneLine("installed by Helm: change it with `helm upgrade -n fluxguard-system fluxguard`"))
	})
	t.Run("the bans outlast the release", func(t *testing.T) {
		must.Succeed(t, s.Apply(t.Context(), `{apiVersion: fluxguard.io/v1alpha1, kind: PoisonImage, metadata: {name: bad}, spec: {image: "example.com/bad:1"}}`))
		helm(t, "uninstall", "fluxguard").expect(t, 0)
		kubectl(t, s, "get", "validatingwebhookconfiguration", "fluxguard").expect(t, 1, "NotFound")
		s.Kubectl(t, "get", "poisonimage", "bad")
	})
	t.Run("the chart replaces no certificate of the user's", func(t *testing.T) {
		must.Succeed(t, s.IssueCertificate(t.Context(), time.Hour))
		upgrade(t, "--take-ownership").expect(t, 1, "has a certificate of your own")
	})
}

// Helm 4 applies on the server side, and Helm 3 owns next to none of the fields of what it adopts.
func TestHandOver(t *testing.T) {
	t.Parallel()
	s := sandbox.New(t, sandbox.Options{NoInstall: true, NoControllerManager: true})
	s.Kubectl(t, "create", "namespace", "flux-system")
	for helm, flags := range map[string][]string{"helm": {"--force-conflicts"}, "helm3": nil} {
		exported := offline(t, "kubectl-fluxguard", "install", "--export", "--image", image, "--component=drift-watcher", "--image-pull-secret=mirror",
			"--ca-bundle", writeFile(t, "ca.crt", string(s.Config.CAData))).expect(t, 0)
		s.Kubectl(t, "apply", "--server-side", "--force-conflicts", "--field-manager=fluxguard-install", "-f", writeFile(t, "exported.yaml", exported.output))
		kubectl(t, s, "fluxguard", "install", "--hand-over").expect(t, 1, oneLine("has adopted the webhook's Deployment"))

		output, err := s.Run(t, "", helm, append([]string{"install", "fluxguard", chart, "--namespace=flux-system", "--take-ownership"}, flags...)...)
		outcomeOf(t, output, err).expect(t, 0)
		kubectl(t, s, "fluxguard", "check").expect(t, 1, `^manager +warning`)
		kubectl(t, s, "fluxguard", "install", "--hand-over", "--dry-run").expect(t, 0, `^Deployment/fluxguard-system/fluxguard-drift-watcher deleted \(dry run\)$`)
		kubectl(t, s, "fluxguard", "install", "--hand-over").expect(t, 0, `^Deployment/fluxguard-system/fluxguard-drift-watcher deleted$`)
		kubectl(t, s, "fluxguard", "check").expect(t, 1, `^webhooks +ok`).lacks(t, "^manager|watcher")
		kubectl(t, s, "get", "clusterrole/fluxguard", "-o", "yaml").expect(t, 0, "subjectaccessreviews")
		if pod := kubectl(t, s, "get", "deploy/fluxguard", "-n", manifests.Namespace, "-o", "yaml").expect(t, 0, "readinessProbe"); helm == "helm" {
			pod.lacks(t, "mirror")
		}
		output, err = s.Run(t, "", helm, "uninstall", "fluxguard", "--namespace=flux-system")
		outcomeOf(t, output, err).expect(t, 0)
	}
}
