package history

import (
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Gates is the topic of gates.
func Gates() Topic { return Topic{gateState, describeGate} }

func gateState(obj *unstructured.Unstructured) string {
	if gate := guard.ReadGate(obj); gate != nil && obj.GetDeletionTimestamp() == nil {
		return "at " + gate.Approved
	}
	return ""
}

func describeGate(req *guard.Request, _ owners.Tools) v1alpha1.Fact {
	switch gate := guard.ReadGate(req.New); {
	case gate == nil:
		return v1alpha1.Fact{Action: v1alpha1.Ungated}
	case gate.Approved != "":
		return v1alpha1.Fact{Action: v1alpha1.Approved, Reason: gate.Reason, Detail: "revision " + gate.Approved}
	}
	return v1alpha1.Fact{}
}

// OfWaiting returns the arrival of a revision at a gate.
func OfWaiting(source objmeta.Object, gate *guard.Gate, revision string, tools owners.Tools) Fact {
	fact := newFact(v1alpha1.Waiting, source, flux.HashOf(revision), tools)
	fact.Detail = fmt.Sprintf("revision %s is waiting. To see it, and approve it: %s --revision %s", revision, gate.ApproveCommand(), flux.HashOf(revision))
	return fact
}

const rolledBackFrom = " and rolled back from "

// RevisionsIn returns the revisions that some facts name, and those of them that a pin has rolled back from.
func RevisionsIn(facts []v1alpha1.Fact) (named, abandoned []string) {
	revision := regexp.MustCompile(`(` + rolledBackFrom + `)?(\S*sha\d+:[0-9a-f]{40,})`)
	for _, fact := range facts {
		for _, match := range revision.FindAllStringSubmatch(fact.Detail, -1) {
			if named = append(named, match[2]); match[1] != "" {
				abandoned = append(abandoned, match[2])
			}
		}
	}
	return named, abandoned
}
