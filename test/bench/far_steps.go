package main

// step is one command of the plugin, in a day's work on a site.
type step struct {
	// args follow "kubectl fluxguard", and note tells two steps with the same arguments apart.
	args, note string
	exit       int
	prints     string
	// rounds is the target for its round trips in sequence, if it has one. With waitsAfter, only those up to the last request with that pattern count.
	rounds     int
	waitsAfter string
	// endsInARace is true if the plugin and the webhook race to finish it after that wait. Only the time until the wait is then compared.
	endsInARace bool
	reach       reach
	// onlyReads is true for a step that can be repeated. The median of five runs then counts.
	onlyReads bool
	// rival does a comparable job.
	rival command
	// before are commands that are not measured.
	before []string
}

// reach is how much of a cluster a command is about, which decides its target on the large one.
type reach int

const (
	oneObject reach = iota
	// wholeCluster has no target, and overview is to take under two seconds.
	wholeCluster
	overview
)

func steps() []step {
	const (
		web, pay, apps = " deploy/web -n shop", " deploy/pay -n shop", " ks/apps -n flux-system"
		gate, image    = " gitrepository/prod -n flux-system", " ghcr.io/acme/web:2"
		readFrom       = `kubectl patch` + apps + ` --type merge -p {"spec":{"sourceRef":{"name":`
	)
	return []step{
		{args: "__complete lock dep", onlyReads: true, note: "completion of a kind", prints: "deployments/", rival: command{line: "kubectl __complete get dep", prints: "deployments"}},
		{args: "__complete lock -n shop deploy/w", onlyReads: true, note: "completion of a name", prints: "deploy/web", rival: command{line: "kubectl __complete get -n shop deploy w", prints: "web"}},
		{args: "completion bash", onlyReads: true, prints: "complete"},
		{args: "version", onlyReads: true, prints: "Webhook Version", rival: command{line: "kubectl version", prints: "Server Version"}},
		{args: "owners" + web, onlyReads: true, prints: "Kustomization/flux-system/apps", rounds: 4, rival: command{line: "flux trace deployment web -n shop", prints: "apps"}},
		{args: "owners" + pay, onlyReads: true, note: "under a HelmRelease", prints: "HelmRelease/shop/pay <- Kustomization/flux-system/apps", rounds: 4},
		{args: "drift" + web, onlyReads: true, prints: "clean"},
		{args: "diff" + apps + " --path DIR/shop-1", onlyReads: true, exit: 1, prints: "web:1", rival: command{line: "flux diff kustomization apps --progress-bar=false --path DIR/shop-1", exit: 1, prints: "web:1"}},

		{args: "lock" + web, prints: "skips 1 object", rounds: 8, rival: command{line: "kubectl label configmap/settings -n shop raced=true", prints: "labeled"}},
		{args: "lock" + pay, note: "under a HelmRelease", prints: "pauses HelmRelease/shop/pay", rounds: 11},
		{args: "status -n shop", prints: "2 locks", rounds: 5, reach: wholeCluster},
		{args: "status -A", prints: "2 locks", rounds: 5, reach: overview, rival: command{line: "flux get all -A", prints: "apps"}},
		{args: "locks -n shop", prints: "deployment/pay", rounds: 5, reach: wholeCluster},
		{args: "locks -A", prints: "deployment/pay", rounds: 5, reach: overview},
		{args: "conflicts -A", prints: "No conflicts found", rounds: 6, reach: wholeCluster},
		{args: "check", prints: "lock", reach: wholeCluster},
		{args: "unlock" + web, prints: "unlocked", rounds: 10},
		{args: "unlock" + pay, note: "under a HelmRelease", prints: "HelmRelease/shop/pay is resumed", rounds: 10, waitsAfter: "^PATCH .*/deployments/pay", endsInARace: true},
		{args: "history" + web, onlyReads: true, prints: "unlocked"},

		{args: "lock" + web + " --rollback=1", prints: "rolled back to revision 1", rounds: 12},
		{args: "lock hr/pay -n shop --rollback", prints: "rolled back to revision 1", rounds: 12, waitsAfter: "^PATCH .*/helmreleases/pay", before: []string{"kubectl fluxguard unlock --yes" + web}},
		{args: "lock" + apps + " --rollback", prints: "rolled back to main@", rounds: 12, waitsAfter: "^POST .*/gitrepositories", before: []string{"kubectl fluxguard unlock --yes hr/pay -n shop"}},
		{args: "unlock" + apps + " --yes", note: "of that pin", prints: "back on GitRepository"},

		{args: "gate add prod --source gitrepository/fleet -n flux-system", prints: "created"},
		{args: "gate list -n flux-system", prints: "prod", reach: wholeCluster, before: []string{readFrom + `"prod"}}}`}},
		{args: "approve" + gate + " --yes", prints: "apps is ready", rounds: 12, waitsAfter: "^PATCH .*/gitrepositories/prod"},
		{args: "gate remove prod -n flux-system", prints: "deleted", before: []string{readFrom + `"fleet"}}}`}},

		{args: "poison add" + image, prints: "Deployment/shop/web runs", rounds: 8, reach: wholeCluster},
		{args: "poison list", prints: "Enforced", reach: wholeCluster},
		{args: "poison list --running", exit: 1, prints: "web", reach: wholeCluster},
		{args: "status -A", note: "with a ban", exit: 1, prints: "Deployment/shop/web runs", rounds: 5, reach: overview},
		{args: "poison remove" + image, prints: "removed", rounds: 5, reach: wholeCluster},

		{args: "protect configmap/settings -n shop", prints: "protected"},
		{args: "protect configmap/settings -n shop --undo", prints: "no longer protected"},
		{args: "freeze add sale --namespace-selector tier=prod --from 2099-01-01 --to 2099-01-02 --time-zone UTC", prints: "created", reach: wholeCluster},
		{args: "freeze list", prints: "sale", reach: wholeCluster},
		{args: "freeze check -n shop", prints: "shop"},
		{args: "freeze remove sale", prints: "removed"},
		{args: "lock ns/shop", prints: "locked", reach: wholeCluster},
		{args: "exempt" + web + " --for 30m -m fix", prints: "exempt until"},
		{args: "unlock ns/shop", prints: "unlocked", reach: wholeCluster},
		{args: "share configmap/settings -n shop", prints: "shared"},
		{args: "transfer" + web + " --to ks/shop/team", prints: "transferred"},
		{args: "install --export", prints: "kind: Deployment"},
		{args: "uninstall --yes", prints: "deleted", reach: wholeCluster},
	}
}
