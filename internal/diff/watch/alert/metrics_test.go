package alert

import (
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/test/must"
)

func TestMonitoringUsesExposedMetrics(t *testing.T) {
	metrics := NewMetrics("drift")
	metrics.Passed(nil)
	metrics.set(map[series]float64{{}: 1}, map[series]float64{{}: 1})
	address, err := metrics.Serve(t.Context(), "127.0.0.1:0")
	must.Succeed(t, err)
	response, err := http.DefaultClient.Do(must.Value(http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address.String()+"/metrics", nil)))
	must.Succeed(t, err)
	defer response.Body.Close()
	exposed := string(must.Value(io.ReadAll(response.Body)))
	for _, file := range []string{"alerts.yaml", "dashboard.json"} {
		names := regexp.MustCompile(`fluxguard_drift_\w+`).FindAllString(string(must.Value(os.ReadFile("../../../../manifests/components/monitoring/"+file))), -1)
		if len(names) == 0 {
			t.Errorf("%s uses none of the watcher's metrics", file)
		}
		for _, name := range names {
			if !strings.Contains(exposed, "# TYPE "+name+" ") {
				t.Errorf("%s uses %s, which the watcher does not expose", file, name)
			}
		}
	}
}
