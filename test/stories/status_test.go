package stories_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// TestIncidentTools has a cluster of its own, since it stops the webhook.
func TestIncidentTools(t *testing.T) {
	t.Parallel()
	plugin := sandbox.Program(t, "kubectl-fluxguard")
	box := sandbox.New(t, sandbox.Options{})
	expect := func(t *testing.T, code int, line string, sayings ...string) {
		t.Helper()
		args := strings.Fields(line)
		cmd := box.Command(t.Context(), args[0], args[1:]...)
		out, _ := cmd.CombinedOutput()
		rest := string(out)
		for _, saying := range sayings {
			var found bool
			if _, rest, found = strings.Cut(rest, saying); !found {
				t.Errorf("%s does not go on with %q:\n%s", line, saying, out)
			}
		}
		if cmd.ProcessState.ExitCode() != code {
			t.Errorf("%s: exit code %d, want %d:\n%s", line, cmd.ProcessState.ExitCode(), code, out)
		}
	}
	for _, line := range []string{
		"kubectl create namespace shop", "kubectl create rolebinding tenant -n shop --clusterrole=edit --user=tenant",
		"kubectl create deployment web -n shop --image=acme/web:1 --replicas=2", "kubectl create deployment api -n shop --image=acme/api:1",
		"kubectl create secret generic key -n shop", "kubectl fluxguard protect secret/key -n shop",
		"kubectl fluxguard lock deploy/api -n shop", "kubectl fluxguard lock deploy/web -n shop --for 2h -m INC-1",
		"kubectl wait deploy/web -n shop --for=jsonpath={.status.replicas}=2",
	} {
		expect(t, 0, line)
	}
	expect(t, 0, "kubectl fluxguard status -n shop", "the webhook answers", "2 locks, 1 protected object", "deployment/web", "INC-1", "deployment/api")
	expect(t, 0, "kubectl fluxguard poison add acme/web:1")
	expect(t, 1, "kubectl fluxguard status -A", "Deployment/shop/web runs acme/web:1 (2 Pods)", "2 locks")
	expect(t, 0, "kubectl fluxguard status", "0 locks")
	expect(t, 2, "kubectl fluxguard status -n shop --as tenant", "Not seen:", "could not list the bans", "2 locks")

	t.Run("each kind is listed once", func(t *testing.T) {
		var mu sync.Mutex
		requests := map[string]int{}
		proxy, err := box.StartProxy(box.Kubeconfig, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			mu.Lock()
			requests[r.URL.Path]++
			mu.Unlock()
			next.ServeHTTP(w, r)
		})
		must.Succeed(t, err)
		defer proxy.Close()
		expect(t, 1, "kubectl fluxguard status -A --kubeconfig "+proxy.Kubeconfig)
		for path, count := range requests {
			if isList := strings.HasSuffix(path, "s") && path != "/apis"; isList && count > 1 || requests["/apis/apps/v1/deployments"] != 1 {
				t.Errorf("%d requests for %s", count, path)
			}
		}
	})

	t.Run("contexts", func(t *testing.T) {
		silent := must.Value(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
		defer silent.Close()
		config := must.Value(clientcmd.LoadFromFile(box.Kubeconfig))
		config.Contexts["up"] = config.Contexts[config.CurrentContext]
		config.Clusters["silent"], config.Contexts["silent"] = &api.Cluster{Server: fmt.Sprint("http://", silent.Addr())}, &api.Context{Cluster: "silent"}
		file := filepath.Join(t.TempDir(), "kubeconfig")
		must.Succeed(t, clientcmd.WriteToFile(*config, file))
		flags := " --request-timeout 5s --kubeconfig " + file + " --contexts silent,up,absent"
		expect(t, 2, "kubectl fluxguard status -A"+flags, "# silent\nNot reached: cannot reach", "# up", "Banned:", "# absent\nNot reached:")
		expect(t, 1, "kubectl fluxguard poison list"+flags, "error: silent:", "CONTEXT", "\nup ", "acme/web:1")
	})

	t.Run("k9s", func(t *testing.T) {
		var file struct {
			Plugins map[string]struct {
				Command string
				Args    []string
			}
		}
		must.Succeed(t, yaml.Unmarshal(must.Value(os.ReadFile("../../plugins/k9s.yaml")), &file))
		selected := strings.NewReplacer("$RESOURCE_NAME", "secrets", "$RESOURCE_GROUP", "", "$NAMESPACE", "shop", "$NAME", "key",
			"$CONTEXT", must.Value(clientcmd.LoadFromFile(box.Kubeconfig)).CurrentContext, "$INPUT_REASON", `it's "$(false)"`, "$INPUT_DURATION", "forever")
		for _, step := range [][2]string{
			{"lock", "secret/key locked"}, {"owners", "unowned"}, {"unlock", "secret/key unlocked"}, {"drift", "Secret/shop/key"},
			{"rollback", "error: Secret/shop/key: "}, {"pin", "only a Kustomization can be pinned"}, {"approve", "neither a gate nor a pinned Kustomization"},
		} {
			entry := file.Plugins["fluxguard-"+step[0]]
			for i, arg := range entry.Args {
				entry.Args[i] = selected.Replace(arg)
			}
			cmd := exec.CommandContext(t.Context(), entry.Command, entry.Args...)
			cmd.Env = box.Env()
			if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), step[1]) {
				t.Errorf("%s: no %q in:\n%s", step[0], step[1], out)
			}
		}
	})

	t.Run("as a plugin of flux", func(t *testing.T) {
		link := filepath.Join(t.TempDir(), "flux-fluxguard")
		must.Succeed(t, os.Symlink(plugin, link))
		out, err := exec.CommandContext(t.Context(), link, "lock", "--help").CombinedOutput()
		if err != nil || !strings.Contains(string(out), "flux fluxguard lock TARGET") || strings.Contains(string(out), "kubectl fluxguard") {
			t.Errorf("%v:\n%s", err, out)
		}
	})

	must.Succeed(t, box.Replicas[0].Stop())
	expect(t, 1, "kubectl fluxguard status -n shop", "the webhook does not answer", "Banned:", "2 locks")
	expect(t, 0, "kubectl delete validatingwebhookconfiguration fluxguard")
	expect(t, 1, "kubectl fluxguard status -n shop", "nothing is enforced", "Banned:", "2 locks")
}
