package flux_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

func gateScenarios() []scenario {
	return slices.Concat(inBothKinds("second-of-three", secondOfThreeIsApproved), inBothKinds("interleaved", onlyApprovedRevisionsAreApplied), []scenario{
		{"in-git", gateInGit},
		{"failing", approvalThatFails},
	})
}

// addGate makes the gate prod, and puts the Kustomization apps behind it.
func (r repository) addGate() (gate string) {
	r.t.Helper()
	kind := strings.ToLower(r.kind)
	r.run("kubectl fluxguard gate add prod --source " + kind + "/repo")
	r.apply(r.ofKind(kustomization("apps", "prod")))
	return kind + "/prod"
}

func secondOfThreeIsApproved(r repository) {
	received := r.receiveNotifications()
	commit := func(tag string) string { return r.commit(tree{"apps": idle("web", tag)}) }
	first := commit("0")
	gate := r.addGate()
	r.await(r.source("prod"), ready, "False")
	r.await("ks/apps", ready, "False")
	r.expect("deploy/web", uid, absent)
	r.fails("kubectl fluxguard approve "+gate, "--revision "+flux.HashOf(first))
	r.says("kubectl fluxguard approve --yes "+gate, "+      - image: "+imageOf("web", "0"), "approved at "+first, "Kustomization/NS/apps is ready")

	var waiting []string
	for _, tag := range []string{"1", "2", "3"} {
		waiting = append(waiting, commit(tag))
		r.awaitSaying("kubectl fluxguard history "+gate, "revision "+waiting[len(waiting)-1]+" is waiting")
	}
	r.reconcile("ks/apps")
	r.expect("deploy/web", image, imageOf("web", "0"))
	r.says("kubectl fluxguard status", r.kind+"/NS/prod has "+waiting[2]+" waiting since")
	r.says("kubectl fluxguard gate list", flux.HashOf(first)[:12], flux.HashOf(waiting[2])[:12], "NS-oncall")

	second := flux.HashOf(waiting[1])
	r.says("kubectl fluxguard approve "+gate+" -m CHG-1182 --revision "+second[:7], "+      - image: "+imageOf("web", "2"), "Kustomization/NS/apps is ready")
	r.expect("deploy/web", image, imageOf("web", "2"))
	r.awaitSaying("kubectl fluxguard history "+gate, "CHG-1182")
	r.awaitSaying("kubectl get gitrepositories,ocirepositories --selector=fluxguard.io/copy", "No resources found")
	r.run("kubectl fluxguard drift ks/apps")
	if received != nil {
		sandbox.Eventually(r.t, func() error {
			if got := slices.DeleteFunc(received(), func(n string) bool { return !strings.HasSuffix(n, "RevisionWaiting") }); len(got) != 4 {
				return fmt.Errorf("received %q, want one for each of four revisions", received())
			}
			return nil
		})
	}

	r.fails("kubectl fluxguard gate remove prod", "would stop deploying: Kustomization/NS/apps")
	r.run("kubectl delete clusterrolebinding NS-fluxguard-approver")
	r.awaitMayApprove(false)
	r.fails("kubectl fluxguard approve --yes "+gate, "fluxguard-approver")
	r.fails("kubectl fluxguard gate remove prod --force", "[GateClosed]")
	r.fails("kubectl patch "+gate+` --type=merge --patch={"spec":{"ref":null}} --as=`+r.user, "[Gate")
	r.expect("deploy/web", image, imageOf("web", "2"))
}

// Git declares the gate, and the approver may not create a source.
func gateInGit(s *scene) {
	r := s.inGit()
	s.serveChart()
	r.commit(tree{"root": configMap("NS", "stays")})
	printed := s.run("kubectl fluxguard gate add prod --source gitrepository/repo --dry-run=client -o yaml")
	gate, _, _ := strings.Cut(printed, "  it deploys nothing") // The rest has gone to standard error.
	content := func(gate, tag string) tree {
		return tree{"root": gate + kustomization("apps", "prod"), "apps": idle("web", tag) + helmRelease(configMap("NS", "of-a-chart"))}
	}
	first := r.deploy(content(gate, "1"), "root")
	s.await("ks/apps", ready, "False")
	s.expect("deploy/web", uid, absent)
	s.run("kubectl delete clusterrolebinding NS-fluxguard-pinner")
	s.awaitSaying("kubectl auth can-i create gitrepositories -n flux-system --as="+s.user, "no")
	s.run("kubectl fluxguard approve gitrepository/prod --yes")

	// The parent applies the gate again, and the approval stays.
	second := r.deploy(content(gate, "2"), "root")
	s.expect("git/prod", "{.spec.ref.commit}", flux.HashOf(first))
	s.run("kubectl fluxguard drift ks/root")
	s.says("kubectl fluxguard gate list", `HelmRelease/NS/app upgrades to each new chart in the version range "*"`, "Kustomization/NS/root is not behind the gate")

	r.commit(content(strings.Replace(gate, "  ref:\n", "  ref:\n    commit: "+flux.HashOf(second)+"\n", 1), "2"))
	s.awaitPart("ks/root", message, "is a gate, so Flux cannot change spec.ref.commit")
	r.commit(content("", "2"))
	s.awaitPart("ks/root", message, "is a gate, so Flux cannot delete it")
	s.expect("deploy/web", image, imageOf("web", "1"))
}

func approvalThatFails(s *scene) {
	r := s.inRegistry()
	r.commit(tree{"apps": configMap("NS-missing", "settings")})
	gate := r.addGate()
	for range 2 { // A pipeline may try again.
		s.fails("kubectl fluxguard approve --yes "+gate, "Kustomization/NS/apps has failed")
	}
}

// Pushes run beside approvals of the newest revision and of earlier ones. A watch sees each version that reaches the cluster.
func onlyApprovedRevisionsAreApplied(r repository) {
	content := func(n int) tree {
		return tree{"apps": fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS, name: version}, data: {n: '%d'}}", n)}
	}
	revisions := []string{r.commit(content(0))}
	gate := r.addGate()
	list := &unstructured.UnstructuredList{Object: r.stub("cm/all").Object}
	watch := must.Value(must.Value(client.NewWithWatch(r.Config, client.Options{})).Watch(r.t.Context(), list,
		client.InNamespace(r.namespace), client.MatchingFields{"metadata.name": "version"}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}))
	defer watch.Stop()

	random, approved := rand.New(rand.NewPCG(24, uint64(r.kind[0]))), []string{}
	for range 6 {
		line := "approve --yes " + gate
		if random.IntN(3) == 0 {
			line += " --revision=" + flux.HashOf(revisions[random.IntN(len(revisions))])
		}
		approval := r.begin(line)
		for range 1 + random.IntN(3) {
			revisions = append(revisions, []func(tree) string{r.push, r.commit}[random.IntN(2)](content(len(revisions))))
		}
		approval.finish()
		// What counts as approved is what the command has shown.
		shown := slices.IndexFunc(revisions, func(revision string) bool {
			return slices.ContainsFunc([]string{"approved at ", "is at "}, func(words string) bool {
				return approval.hasSaid([]string{words + revision}) == nil || approval.hasSaid([]string{words + revision[strings.Index(revision, "@")+1:]}) == nil
			})
		})
		r.expect("cm/version", "{.data.n}", strconv.Itoa(shown))
		approved = append(approved, strconv.Itoa(shown))
	}

	r.run("kubectl label cm/version last=true")
	var applied []string
	for event := range watch.ResultChan() {
		obj, isObject := event.Object.(*unstructured.Unstructured)
		if !isObject {
			r.t.Fatalf("the watch has failed: %v", event.Object)
		}
		if obj.GetLabels()["last"] != "" {
			break
		}
		n, _, _ := unstructured.NestedString(obj.Object, "data", "n")
		applied = append(applied, n)
	}
	if applied, approved = slices.Compact(applied), slices.Compact(approved); !slices.Equal(applied, approved) {
		r.t.Errorf("of %d revisions, %v were approved, and %v were applied", len(revisions), approved, applied)
	}
}
