package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/fluxguard/fluxguard/internal/history"
	"github.com/fluxguard/fluxguard/internal/plugin/install"
	"github.com/fluxguard/fluxguard/internal/plugin/status"
	"github.com/fluxguard/fluxguard/internal/text"
)

func printStatuses(s *session, answers []answer[status.Report], allNamespaces, wide bool) error {
	for i, a := range answers {
		if i > 0 {
			s.say("")
		}
		if a.Context != "" {
			s.say("# %s", a.Context)
		}
		if a.Report == nil {
			s.say("Not reached: %s", a.Error)
			continue
		}
		printTrouble(s, a.Report)
		if len(a.Report.Locks) > 0 {
			s.say("")
			if err := printTable(s.Out, lockRows(a.Report.Locks, allNamespaces, wide)); err != nil {
				return err
			}
		}
	}
	return nil
}

func printTrouble(s *session, r *status.Report) {
	var healthy, unknown []string
	for _, result := range r.Guard {
		switch result.Status {
		case install.OK:
			if result.Check == "answer" || result.Check == "modes" {
				healthy = append(healthy, result.Detail)
			}
		case install.Unknown:
			unknown = append(unknown, result.Check)
		case install.Failed, install.Warning:
			subject := result.Check + ": "
			if result.Check == "answer" { // Its detail names the webhook.
				subject = ""
			}
			s.say("Guard:      %s%s", subject, strings.TrimSuffix(result.Detail+" -> "+result.Remedy, " -> "))
		}
	}
	for _, stall := range r.Stalled {
		s.say("Stalled:    %s: %s", stall.Manager, stall.Message)
	}
	for _, group := range []struct {
		heading  string
		troubles []status.Trouble
	}{{"Unfinished:", r.Unfinished}, {"Unenforced:", r.Unenforced}, {"Failing:", r.Failing}, {"Waiting:", r.Waiting}, {"Stale hold:", r.Stale}, {"Selected:", r.Selected}} {
		for _, trouble := range group.troubles {
			s.say("%-11s %s: %s", group.heading, trouble.Object, trouble.Message)
		}
	}
	for _, running := range r.Banned {
		remedy := "Deploy another image, or roll back: kubectl fluxguard lock --help"
		if running.IsReplaced {
			remedy = "It has another image by now, and only its old Pods run this one"
		}
		s.say("Banned:     %s runs %s (%s), against PoisonImage/%s. %s", running.Workload, running.Image, text.Count(running.Pods, "Pod"), running.Entry, remedy)
	}
	if len(r.Frozen) > 0 {
		s.say("Frozen:     %s", strings.Join(r.Frozen, ", "))
	}
	for _, row := range r.Freezes {
		s.say("Freeze:     %s", row)
		for _, note := range row.Notes() {
			s.say("            %s", note)
		}
	}
	for _, row := range r.Locks {
		if left := time.Until(row.Expires); left > 0 && left <= history.EndingSoon {
			s.say("Expiring:   the lock on %s ends at %s, and Flux then applies Git. To keep it: kubectl fluxguard lock %s --extend 4h",
				row.Object, row.Expires.UTC().Format(time.RFC3339), row.Object.Target())
		}
	}
	for _, row := range r.Locks {
		if row.Pin != "" {
			s.say("Pinned:     %s is at %s", row.Object, row.Pin)
		}
	}
	for _, row := range r.Gates {
		s.say("Gate:       %s has %s waiting since %s. To see it: %s", row.Object, row.Waiting, row.Since.UTC().Format(time.RFC3339), row.ApproveCommand())
	}
	for _, transfer := range r.Transfers {
		var from string
		if len(transfer.From) > 0 {
			from = " from " + text.Join(transfer.From, ", ")
		}
		s.say("Transfer:   %s is on its way%s to %s, and waits for the commit that moves it", transfer.Object, from, transfer.To)
	}
	for _, exemption := range r.Exemptions {
		s.say("Exempt:     %s is %s", exemption.Object, &exemption)
	}
	for _, id := range r.Suspended {
		s.say("Suspended:  %s, by hand", id)
	}
	for _, pause := range r.Paused {
		s.say("Paused:     %s, for %s", pause.Object, pause.For)
	}
	for _, id := range r.Resuming {
		s.say("Resuming:   %s, once its parent has applied it", id)
	}
	printData(s, r)
	if len(unknown) > 0 {
		s.say("Not seen:   the guard's %s", strings.Join(unknown, ", "))
	}
	for _, gap := range r.Gaps {
		s.say("Not seen:   %s", gap)
	}
	if len(healthy) > 0 {
		s.say("Guard:      %s", strings.Join(healthy, ", and "))
	}
	s.say("In force:   %s, %s", text.Count(len(r.Locks), "lock"), text.Count(r.Protected, "protected object"))
}

func printData(s *session, r *status.Report) {
	for _, left := range r.LeftBehind {
		what := left.Object.String()
		if left.Dropped() != left.Object {
			what = fmt.Sprintf("%s, with its owner %s", what, left.Dropped())
		}
		var running string
		if left.Pods > 0 {
			running = ", and still runs " + text.Count(left.Pods, "Pod")
		}
		s.say("Left behind: %s was dropped by %s at %s%s. To delete it: %s", what, left.By, left.At.UTC().Format(time.RFC3339), running, left.Delete)
	}
	if len(r.Unprotected) > 0 {
		s.say("Opted out:  Flux may delete the data of %s", text.FirstFew(r.Unprotected))
	}
}
