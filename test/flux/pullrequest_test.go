package flux_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

const pullRequestSteps = 8

// pullRequestScenarios merge seeded sequences of changes. After each, the cluster must be as the diff of the two trees has predicted.
func pullRequestScenarios() []scenario {
	scenarios := []scenario{{"deleted-kustomization", deletedKustomization}, {"move", checkedMove}, {"conflict", checkedConflict}}
	for seed := range must.Value(strconv.ParseUint(option("preview-seeds"), 10, 64)) {
		scenarios = append(scenarios, scenario{fmt.Sprint("seed-", seed), func(s *scene) {
			mergeChanges(s, rand.New(rand.NewPCG(seed, 1))) //nolint:gosec // It must be repeatable.
		}})
	}
	return scenarios
}

func mergeChanges(s *scene, random *rand.Rand) {
	s.needs(kustomizeController, sourceWatcher, fluxOperator)
	s.serveChart()
	// From here the test reaches the chart repository under another address than Flux.
	supplied := s.write(map[string]string{"charts.yaml": s.expand(
		"{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: charts, namespace: NS}, spec: {url: '" + s.files.putURL + "/NS'}}")})
	repository := firstRepository()
	s.merge(repository)
	for step := range pullRequestSteps {
		next := repository.changed(random, fmt.Sprint("v", step+1))
		s.t.Log(next)
		before := s.observeSlots()
		out := s.checkOffline(repository.tree(), next.tree(), "-o json --supply "+supplied+"/charts.yaml")
		want := before.with(predictedSlots(s, out))
		s.merge(next)
		sandbox.Eventually(s.t, func() error {
			if got := s.observeSlots(); !maps.Equal(got, want) {
				return fmt.Errorf("from %v, Flux made %v, and not %v:\n%s", before, got, want, out)
			}
			return nil
		})
		repository = next
	}
}

func (s *scene) checkOffline(from, to tree, flags string) string {
	out, _ := s.try(fmt.Sprintf("kubectl fluxguard diff --from %s --to %s %s", s.write(s.filesOf(from)), s.write(s.filesOf(to)), flags))
	return out
}

// merge commits a repository, and has every manager make a pass, those that others take inputs from first.
func (s *scene) merge(r slotModel) {
	s.deployTree(r.tree())
	for _, manager := range managersInOrder() {
		if r.has(manager) {
			s.reconcile(manager)
			s.awaitReady(manager)
		} else {
			s.await(manager, uid, absent)
		}
	}
}

func (s *scene) observeSlots() versions {
	live := versions{}
	for _, slot := range slots() {
		if version := s.get("cm/"+slot, "{.data.v}"); version != absent {
			live[slot] = version
		}
	}
	return live
}

func predictedSlots(s *scene, out string) versions {
	var report struct{ Items []changeset.Summary }
	if err := json.NewDecoder(strings.NewReader(out)).Decode(&report); err != nil || len(report.Items) != 1 || len(report.Items[0].Errors) > 0 {
		s.t.Fatalf("%v:\n%s", err, out)
	}
	changes := versions{}
	for _, change := range report.Items[0].Changes {
		slot := strings.TrimSuffix(path.Base(change.Path), ".yaml")
		switch written := regexp.MustCompile(`(?m)^\+  v: (\S+)$`).FindStringSubmatch(change.Diff); {
		case !strings.HasPrefix(slot, "slot-") || path.Base(path.Dir(change.Path)) != "ConfigMap":
		case written != nil:
			changes[slot] = written[1]
		case change.Action == changeset.Pruned && !change.Orphaned:
			changes[slot] = ""
		}
	}
	return changes
}

// withChildren is a repository whose Kustomization apps applies itself, and one Kustomization for each other directory.
func withChildren(dirs tree) tree {
	content := tree{"apps": kustomization("apps", "repo")}
	for name, manifests := range dirs {
		content["apps"] += kustomization(name, "repo")
		content[name] = configMap("NS", name) + manifests
	}
	return content
}

// checkBothWays returns the answers without the cluster and against it.
func (s *scene) checkBothWays(from, to tree) []string {
	live, _ := s.try("kubectl fluxguard diff ks/apps --path " + s.write(s.filesOf(to)))
	return []string{s.checkOffline(from, to, ""), live}
}

// expectFinding returns the first group of the finding that both ways have.
func (s *scene) expectFinding(from, to tree, finding string) (group string) {
	s.t.Helper()
	for _, out := range s.checkBothWays(from, to) {
		match := regexp.MustCompile("(?m)^# " + s.expand(finding)).FindStringSubmatch(out)
		if match == nil {
			s.t.Fatalf("no %s in:\n%s", finding, out)
		}
		group = match[len(match)-1]
	}
	return group
}

func (s *scene) deployChildren(content tree, children ...string) {
	s.deployTree(content)
	for _, child := range children {
		s.reconcile("ks/" + child)
		s.awaitReady("ks/" + child)
	}
}

func deletedKustomization(s *scene) {
	from, to := withChildren(tree{"data": shop}), withChildren(nil)
	s.deployChildren(from, "data")
	s.expectFinding(from, to, "data-loss: _cluster/Namespace/NS-shop.yaml: .*will be deleted")
	s.run(s.expectFinding(from, to, "data-loss: .*NS-shop/orders will be deleted.*: (kubectl fluxguard protect .*)$"))
	survived := s.remember("ns/NS-shop", "pvc/NS-shop/orders")
	if live := s.checkBothWays(from, to)[1]; strings.Contains(live, "data-loss") {
		s.t.Errorf("after protect:\n%s", live)
	}
	s.deployTree(to)
	s.await("ks/data", uid, absent)
	s.await("cm/NS-shop/settings", uid, absent)
	survived()
}

func checkedMove(s *scene) {
	from, to := withChildren(tree{"old": shop}), withChildren(tree{"new": shop})
	s.deployChildren(from, "old")
	survived := s.remember("ns/NS-shop", "pvc/NS-shop/orders")
	var remedies []string
	for _, object := range []string{"Namespace/NS-shop", "PersistentVolumeClaim/NS-shop/orders"} {
		remedies = append(remedies, s.expectFinding(from, to, "data-loss: .*: "+object+" may be deleted.*: (kubectl fluxguard transfer .*)$"))
	}
	for _, remedy := range remedies {
		s.run(remedy)
	}
	s.deployChildren(to, "new")
	s.await("ks/old", uid, absent)
	s.await("pvc/NS-shop/orders", appliedBy, "new")
	survived()
}

func checkedConflict(s *scene) {
	from, to := withChildren(tree{"one": shop, "two": ""}), withChildren(tree{"one": shop, "two": namespaceNamed("NS-shop")})
	s.deployChildren(from, "one", "two")
	s.expectFinding(from, to, "conflict: .*Namespace/NS-shop will be applied by both Kustomization/NS/one and Kustomization/NS/two")
	s.deployTree(to)
	s.awaitPart("ks/two", message, "is owned by Kustomization/NS/one")
}
