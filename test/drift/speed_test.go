package drift_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fluxguard/fluxguard/test/sandbox"
)

// BenchmarkAgainstFluxDiff times both programs in turn, start-up included, on
// 500 unchanged objects. The target is 5 times as fast.
func BenchmarkAgainstFluxDiff(b *testing.B) {
	c := newCluster(b, sandbox.Options{NoInstall: true})
	for name, spec := range map[string]string{"plain": "", "transformed": "  targetNamespace: NS\n"} {
		n := c.tenant(b, name)
		dir := n.deployMany(500, spec)
		b.Run(name, func(b *testing.B) {
			n.t = b
			var ours, theirs time.Duration
			for b.Loop() {
				start := time.Now()
				n.run("flux diff kustomization app --progress-bar=false --path " + dir)
				middle := time.Now()
				n.expectClean(500)
				theirs, ours = theirs+middle.Sub(start), ours+time.Since(middle)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ours.Seconds()/float64(b.N), "s/drift")
			b.ReportMetric(theirs.Seconds()/float64(b.N), "s/flux-diff")
			b.ReportMetric(float64(theirs)/float64(ours), "times-as-fast")
		})
	}
}

// BenchmarkScale shows whether the time for each object stays the same.
func BenchmarkScale(b *testing.B) {
	c := newCluster(b, sandbox.Options{NoInstall: true})
	for _, objects := range []int{500, 5000} {
		n := c.tenant(b, fmt.Sprint("scale-", objects))
		n.deployMany(objects, "")
		b.Run(fmt.Sprint(objects), func(b *testing.B) {
			n.t = b
			for b.Loop() {
				n.expectClean(objects)
			}
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*objects), "ms/object")
		})
	}
}

func (n tenant) expectClean(objects int) {
	if out := n.run("kubectl-fluxguard drift ks/app"); !strings.Contains(out, fmt.Sprintf("clean (%d objects", objects)) {
		n.t.Fatal(out)
	}
}
