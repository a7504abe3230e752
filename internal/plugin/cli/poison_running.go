package cli

import (
	"context"
	"strconv"
	"strings"

	"github.com/fluxguard/fluxguard/internal/plugin/poison"
)

func listRunning(ctx context.Context, s *session, contexts contextsFlag, format reportFormat) error {
	answers, err := askEach(ctx, s, contexts, func(c *cluster) (*poison.Exposure, error) {
		return poison.FindExposure(ctx, c.Cluster, c.scope(!c.explicitNamespace))
	})
	switch {
	case err != nil:
		return err
	case format.structured() && len(contexts) == 0:
		err = format.encode(s.Out, answers[0].Report)
	case format.structured():
		err = format.encode(s.Out, report[answer[poison.Exposure]]{Items: answers})
	default:
		err = printRunning(s, answers)
	}
	hasGaps := anyReport(answers, func(found *poison.Exposure) bool { return len(found.Gaps) > 0 })
	return exitFor(err, anyUnanswered(answers) || hasGaps, anyReport(answers, func(found *poison.Exposure) bool { return len(found.Items) > 0 }))
}

func printRunning(s *session, answers []answer[poison.Exposure]) error {
	rows, isWhole := table{{"CONTEXT", "NAMESPACE", "WORKLOAD", "IMAGE", "PODS", "ENTRY", "MANAGER", "SOURCE"}}, true
	for _, a := range answers {
		if a.Report == nil {
			isWhole = false
			s.tell("error: %s: %s", a.Context, a.Error)
			continue
		}
		for _, gap := range a.Report.Gaps {
			isWhole = false
			s.tell("error: %s", strings.TrimPrefix(a.Context+": "+gap, ": "))
		}
		for _, item := range a.Report.Items {
			rows = append(rows, []string{
				a.Context, item.Workload.Namespace, shortName(item.Workload), item.Image, strconv.Itoa(item.Pods),
				item.Entry, item.Manager.String(), strings.TrimSpace(item.Source.String() + " " + item.Path),
			})
		}
	}
	if len(rows) == 1 {
		if isWhole {
			s.tell("Nothing runs a banned image.")
		}
		return nil
	}
	return printTable(s.Out, rows.showIf(answers[0].Context != "", "CONTEXT"))
}
