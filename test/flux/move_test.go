package flux_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/test/sandbox"
)

// The repository of a move has a root Kustomization, which applies the Kustomizations old and new.
// Each of those applies its side's objects, or a HelmRelease or ResourceSet of its own name that does.

func moving() []string { return append(shopObjects(), "deploy/NS-shop/till") }

func (m move) asAccount() string {
	if m.account == byName {
		return "  serviceAccountName: named\n"
	}
	return ""
}

// repository returns the tree in which a side has some objects.
func (m move) repository(holder, objects string) tree {
	content := tree{"root": configMap("NS", "root")}
	for _, side := range m.sides(holder) {
		kind, other, waits := m.from, "new", m.order == newFirst
		if side == "new" {
			kind, other, waits = m.to, "old", m.order == oldFirst
		}
		content["root"] += kustomization(side, "repo") + m.asAccount()
		if waits {
			content["root"] += "  dependsOn: [{name: " + other + "}]\n"
		}
		if kind != byKustomization && m.order != unordered && !waits {
			content["root"] += "  wait: true\n  timeout: 30s\n  retryInterval: 2s\n"
		}
		content[side] = configMap("NS", side)
		if side == holder {
			content[side] += objects
		}
		switch kind {
		case byKustomization:
		case byHelmRelease:
			content[side] = helmReleaseNamed(side, content[side]) + m.asAccount()
		case byResourceSet:
			content[side] = resourceSet(side, content[side]) + m.asAccount()
		}
	}
	if m.bystander {
		content["bystander"] = deployment("bystander", "bad")
	}
	return content
}

// sides returns those that exist while one holds the Namespace.
func (m move) sides(holder string) []string {
	if m.fate == renamed || m.fate == deleted && holder == "new" {
		return []string{holder}
	}
	return []string{"old", "new"}
}

func (m move) managers(holder string) []string {
	managers := []string{"ks/root"}
	for _, side := range m.sides(holder) {
		managers = append(managers, "ks/"+side, string(map[string]managerKind{"old": m.from, "new": m.to}[side])+"/"+side)
	}
	return slices.Compact(managers)
}

// begin deploys the old side, and returns the identity of each object that is to move.
func (m move) begin(s *scene) map[string]string {
	s.needs(kustomizeController)
	if m.from == byResourceSet || m.to == byResourceSet {
		s.needs(fluxOperator)
	}
	if m.from == byHelmRelease || m.to == byHelmRelease || m.bystander {
		s.serveChart()
	}
	revision := s.commit("repo", m.repository("old", shop+till()))
	s.apply(kustomization("root", "repo"))
	sandbox.Eventually(s.t, func() error { return m.settled(s, "old", revision) })
	if s.hasNodes() {
		s.await("deploy/NS-shop/till", "{.status.readyReplicas}", "1")
	}
	if m.bystander {
		s.poison(imageOf("bystander", "bad"), "stalls whoever deploys it")
		s.apply(kustomization("bystander", "repo") + helmReleaseNamed("bystander", deployment("bystander", "bad")))
		s.awaitPart("ks/bystander", message, "poison image")
		s.awaitPart("hr/bystander", message, "poison image")
	}
	identities := map[string]string{}
	for _, target := range moving() {
		identities[target] = s.get(target, identity)
	}
	return identities
}

// settled returns nil once every manager is Ready on a revision, and one side alone lists the Namespace.
func (m move) settled(s *scene, holder, revision string) error {
	for _, manager := range m.managers(holder) {
		path, want := applied, "True "+revision
		if !strings.HasPrefix(manager, "ks/") {
			path, want = ready+` {.status.conditions[?(@.type=="Ready")].observedGeneration}`, "True "+s.get(manager, "{.metadata.generation}")
		}
		if err := s.compare(manager, path, want, equal); err != nil {
			return err
		}
	}
	for side, kind := range map[string]managerKind{"old": m.from, "new": m.to} {
		manager := string(kind) + "/" + side
		if lists := strings.Contains(s.get(manager, inventory), "__Namespace"); lists != (side == holder) {
			return fmt.Errorf("%s lists the Namespace: %t; its conditions: %s", manager, lists, s.get(manager, "{.status.conditions}"))
		}
	}
	return nil
}

func (s *scene) lost(identities map[string]string) []string {
	return slices.DeleteFunc(moving(), func(target string) bool { return s.get(target, identity) == identities[target] })
}

func (m move) playAlone(s *scene) {
	identities := m.begin(s)
	revision := s.commit("repo", m.repository("new", shop+till()))
	sandbox.Eventually(s.t, func() error {
		if len(s.lost(identities)) > 0 {
			return nil
		}
		return m.settled(s, "new", revision)
	})
	lost := s.lost(identities)
	s.t.Logf("outcome: lost %v", lost)
	s.lostAlone.Store(m, lost)
}

// play types no command, unless the cell has a transfer.
func (m move) play(s *scene) {
	identities := m.begin(s)
	if m.transfer {
		s.run("kubectl fluxguard transfer ns/NS-shop --force --to " + string(m.to) + "/NS/new")
	}
	revision := s.commit("repo", m.repository("new", shop+till()))
	if m.dropsBesideBystander() {
		s.await("ks/root", applied, "True "+revision)
		s.awaitPart(string(m.to)+"/new", inventory, "__Namespace")
		s.await(string(m.to)+"/new", ready, "True")
		s.expect("cm/NS/old", "{.metadata.name}", "old")
		s.run("kubectl delete ks/bystander hr/bystander")
	}
	sandbox.Eventually(s.t, func() error {
		for _, target := range shopData() {
			s.expect(target, identity, identities[target])
		}
		return m.settled(s, "new", revision)
	})
	if m.fate != stays {
		s.await("ks/old", uid, absent)
		s.await(string(m.from)+"/old", uid, absent)
	}
	sandbox.Eventually(s.t, func() (err error) {
		for _, target := range moving() {
			err = errors.Join(err, s.compare(target, "{.metadata.deletionTimestamp}"+contest+dropRecord, "", equal))
		}
		return errors.Join(err, m.settled(s, "new", revision))
	})

	lost := s.lost(identities)
	s.t.Logf("outcome: recreated %v", lost)
	if slices.ContainsFunc(lost, func(target string) bool { return m.mustSurvive(s, target) }) {
		s.t.Fatalf("lost %v", lost)
	}
	m.expectHeirToPrune(s)
}

// dropsBesideBystander is true if the commit also drops a ConfigMap in the namespace that the stalled bystander deploys to.
// That ConfigMap may be moving to the bystander, so its prune waits for the end of the stall. The move itself does not wait.
func (m move) dropsBesideBystander() bool {
	return m.bystander && m.fate != stays && m.from == byKustomization
}

// mustSurvive is true of data, of all under a transfer, and of what was measured to survive without fluxguard.
// Without dependsOn that is one throw of a race, and binds no other.
func (m move) mustSurvive(s *scene, target string) bool {
	measured, _ := s.lostAlone.Load(m.plain())
	lostAlone, wasMeasured := measured.([]string)
	survivesAlone := wasMeasured && m.order != unordered && len(lostAlone) == 0
	return m.transfer || survivesAlone || slices.Contains(shopData(), target)
}

// remedyOf waits for a command in a manager's failure, which each retry wipes for a moment.
func (s *scene) remedyOf(manager string) (command string) {
	s.t.Helper()
	sandbox.Eventually(s.t, func() error {
		if command = commandIn(s.get(manager, message)); command == "" {
			return fmt.Errorf("%s shows no command", manager)
		}
		return nil
	})
	return command
}

// commandIn returns the first command in a denial.
func commandIn(denial string) string {
	const word = `[\w/.-]*\w`
	return regexp.MustCompile(`(kubectl fluxguard|flux suspend) \w+ ` + word + `( (-n|--to) ` + word + `| --undo)*`).FindString(denial)
}

func (m move) expectHeirToPrune(s *scene) {
	if m.bystander && !m.dropsBesideBystander() {
		s.run("kubectl delete ks/bystander hr/bystander")
	}
	s.run("kubectl label ks/root" + optOut)
	s.commit("repo", m.repository("new", ""))
	s.await("cm/NS-shop/settings", uid, absent)
	sandbox.Eventually(s.t, func() error {
		if s.get("ns/NS-shop", "{.status.phase}") == "Active" {
			return fmt.Errorf("the new owner does not prune the Namespace: %s", s.get(string(m.to)+"/new", message))
		}
		return nil
	})
}
