package manifests_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/manifests"
	"github.com/fluxguard/fluxguard/test/must"
)

func TestNotifyAlsoConnectsTheDriftWatcher(t *testing.T) {
	counts := map[string]int{}
	for _, obj := range must.Value(manifests.Build(manifests.Options{Components: []string{manifests.Notify, "drift-watcher"}})) {
		switch spec := fmt.Sprint(obj.Object["spec"]); {
		case obj.GetKind() == "Deployment":
			counts[obj.GetName()] = strings.Count(spec, "--notify-address=http://notification-controller")
		case obj.GetName() == "fluxguard-notify":
			counts[obj.GetName()] = strings.Count(spec, "drift-watcher")
		}
	}
	for _, name := range []string{manifests.Name, manifests.Watcher, "fluxguard-notify"} {
		if counts[name] != 1 {
			t.Errorf("%s has its setting %d times", name, counts[name])
		}
	}
}
