package offline_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/fluxguard/fluxguard/internal/diff/offline"
	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/test/must"
)

// choices decide the shape of a repository. Each is a small number.
type choices [40]int

// repository has a few Kustomizations that nest, hand each other variables, values and CRDs, and may claim the same objects.
func (c choices) repository() string {
	var used int
	pick := func(options ...string) string {
		used++
		return options[c[used-1]%len(options)]
	}
	dirs := map[string]string{}
	place := func(manifests string) { dirs[pick("a", "b", "c", "nested", "nowhere")] += manifests }

	place(namespace(""))
	place(claim("", "storageClassName: "+pick("slow", "fast")))
	place(object("v1", "Service", "name: web, namespace: shop", ""))
	place(deployment("", "${tag:=1}"))
	place(object("v1", "ConfigMap", "name: vars, namespace: flux-system", "data: {tag: '"+pick("1", "2", "3")+"'}"))
	place(configMap("values", "values.yaml: 'v: "+pick("a", "b")+"'"))
	place(definition("{name: v1, served: " + pick("true", "false") + "}"))
	place(object("fluxguard.io/v1alpha1", "PoisonImage", "name: bad", "spec: {image: 'ghcr.io/acme/web:2'}"))
	place(helmRelease("db", localChart("db")+", valuesFrom: [{kind: ConfigMap, name: values}], releaseName: "+pick("db", "web")))
	place(helmRelease("web", localChart("web")))
	place(gitRepository("second", ownURL))
	dirs[pick("a", "b", "nowhere")] += kustomizationOf("nested", "GitRepository, name: second", "path: nested, prune: true")

	tree := cluster("prod")
	for _, name := range []string{"a", "b", "c"} {
		tree += pick(pruning(name, "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars, optional: true}]}, dependsOn: ["+pick("", "", "{name: a}", "{name: nested}")+"]"), pruning(name, ""), pruning(name, ""), "")
	}
	for _, name := range []string{"a", "b", "c", "nested"} {
		tree += "-- " + name + "/all.yaml --\n" + configMap(name, "") + dirs[name]
	}
	tree += "-- " + pick("a", "b", "c") + "/again.yaml --\n" + pick(object("v1", "ServiceAccount", "name: web, namespace: shop", ""), "")
	tree += "-- nested/account.yaml --\n" + object("v1", "ServiceAccount", "name: web, namespace: shop", "")
	return tree + chart("db", configMap("db", "v: '{{ .Values.v }}"+pick("1", "2")+"'")+pick(namespace(""), "")) +
		chart("web", `{{ if .Capabilities.APIVersions.Has "example.com/v1" }}`+"\n"+configMap("probe", "v: '"+pick("1", "2")+"'")+"{{ end }}\n")
}

func TestRenderingLessFindsTheSame(t *testing.T) {
	if testing.Short() {
		t.Skip("it renders 600 trees")
	}
	options := newOptions(t, "")
	answer := func(rendersAll bool, from, to choices) (described string, section changeset.Section) {
		options.RendersAll = rendersAll
		section = sectionsOf(t, options, from.repository(), to.repository())[0]
		section.Notes = nil // They also tell of what is broken and untouched.
		return describe([]changeset.Section{section}), section
	}
	var withChanges, withFindings, withUntouched int
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0)) //nolint:gosec // It must be repeatable.
		var from choices
		for i := range from {
			from[i] = random.IntN(60)
		}
		to := from
		for range 1 + random.IntN(3) {
			to[random.IntN(len(to))]++
		}
		got, section := answer(false, from, to)
		if want, _ := answer(true, from, to); got != want {
			t.Fatalf("seed %d: got:%s\n\nwith everything rendered:%s", seed, got, want)
		}
		withChanges += min(1, len(section.Files))
		withFindings += min(1, len(section.Findings))
		withUntouched += min(1, len(section.Files), len(section.Untouched))
	}
	if withChanges < 50 || withFindings < 10 || withUntouched < 10 {
		t.Errorf("the cases are too tame: %d with changes, %d with findings, %d that left something out", withChanges, withFindings, withUntouched)
	}
}

func TestWhatIsRendered(t *testing.T) {
	tree := ""
	for _, name := range []string{"one", "two"} {
		tree += cluster(name) + pruning(name+"-apps", "") + pruning("shared", "") + "-- " + name + "-apps/db.yaml --\n" + helmRelease("db", localChart("db"))
	}
	from, to := change{tree: tree + "-- one-apps/web.yaml --\n" + web() + "-- shared/all.yaml --\n" + claim("", "") + chart("db", "")}.sides()
	var renders int
	options := newOptions(t, "")
	options.Progress = func(done, _ int) { renders = done }
	var got []string
	for _, section := range sectionsOf(t, options, from, to) {
		got = append(got, section.Headline(), section.NotLookedInto())
	}
	want := []string{
		"one: 1 changed", "not looked into: 1 HelmRelease and 1 Kustomization that the change does not touch",
		"two: no changes", "not looked into: 2 Kustomizations that the change does not touch",
	}
	// Each cluster's own Kustomization, and both sides of one-apps.
	if !reflect.DeepEqual(got, want) || renders != 4 {
		t.Errorf("%d renders, and %q", renders, got)
	}
}

func TestBadOptions(t *testing.T) {
	dir := write(t, "-- broken.yaml --\na: b\n c: d\n")
	for want, set := range map[string]func(*offline.Options){
		`--kube-version "new" is not a version`: func(o *offline.Options) { o.Flags.KubeVersion = "new" },
		"--supply: open absent.yaml":            func(o *offline.Options) { o.Flags.Supply = []string{"absent.yaml"} },
		"broken.yaml: line 2":                   func(o *offline.Options) { o.Flags.Supply = []string{fmt.Sprint(dir, "/broken.yaml")} },
	} {
		options := newOptions(t, "")
		set(&options)
		_, err := offline.CompareDirs(t.Context(), dir, dir, options)
		must.Error(t, err, want)
	}
}
