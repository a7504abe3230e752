package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// far runs each command of the plugin over a slow link, on a small cluster and on a large one in turn.
func (b *bench) far(ctx context.Context) error {
	var sites [2]*site
	for i := range sites {
		s, err := b.newSite(ctx)
		if err != nil {
			return err
		}
		defer s.close()
		sites[i] = s
	}
	if err := sites[1].grow(ctx); err != nil {
		return err
	}
	for _, s := range sites {
		// This fills the discovery cache, and has the API server read each kind once.
		if _, err := s.runOver(ctx, s.link, command{line: "kubectl fluxguard locks -A", prints: "No locks found"}); err != nil {
			return err
		}
	}
	rows := []string{"| Command | Small: time, round trips, requests | Large: the same | Large to small | Rival, on the small cluster |\n|---|--:|--:|--:|---|\n"}
	var errs []error
	for _, step := range steps() {
		row, err := b.takeStep(ctx, step, sites[0], sites[1])
		if ctx.Err() != nil {
			return ctx.Err()
		}
		log.Print(row)
		rows, errs = append(rows, row), append(errs, err)
	}
	fmt.Println(strings.Join(rows, ""))
	return errors.Join(errs...)
}

// takeStep adds a row for each target of a step, and returns the row with all its figures.
func (b *bench) takeStep(ctx context.Context, step step, smallSite, largeSite *site) (row string, err error) {
	small, smallErr := smallSite.take(ctx, step)
	large, largeErr := largeSite.take(ctx, step)
	name := strings.TrimSuffix(fmt.Sprintf("`%s`, %s", step.args, step.note), ", ")
	if err := errors.Join(smallErr, largeErr, b.saveTrips(name+", small", small.trips), b.saveTrips(name+", large", large.trips)); err != nil {
		return "", err
	}

	rival := "–"
	if step.rival.line != "" {
		step.rival.line = smallSite.expand(step.rival.line)
		theirs, err := smallSite.runOver(ctx, smallSite.link, step.rival)
		if err != nil {
			return "", err
		}
		rival = fmt.Sprintf("`%s`: %s", strings.Join(strings.Fields(step.rival.line)[:2], " "), theirs)
	}
	if step.rounds > 0 {
		what, counted := "Round trips of "+name, []trips{small.trips, large.trips}
		if step.waitsAfter != "" {
			what, counted = what+", until it waits for Flux", []trips{small.trips.upTo(step.waitsAfter), large.trips.upTo(step.waitsAfter)}
		}
		if len(counted[0]) == 0 || len(counted[1]) == 0 {
			return "", fmt.Errorf("%s: the link has not seen its requests", step.args)
		}
		b.limit(what, count(counted[0].rounds()), count(step.rounds))
	}
	growth := large.time.Seconds() / small.time.Seconds()
	if step.endsInARace {
		growth = large.trips.upTo(step.waitsAfter).span().Seconds() / small.trips.upTo(step.waitsAfter).span().Seconds()
	}
	ratio := fmt.Sprintf("%.2f", growth)
	switch step.reach {
	case oneObject:
		ratio += ", " + atMost(linear).result(growth)
	case overview:
		b.limit(name+", on the large cluster", seconds(large.time), seconds(2*time.Second))
	case wholeCluster:
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %s |\n", name, small, large, ratio, rival), nil
}

func (s *site) take(ctx context.Context, step step) (farCost, error) {
	if err := errors.Join(s.prepare(ctx, step.before...), s.awaitQuiet(ctx)); err != nil {
		return farCost{}, err
	}
	runs := make([]farCost, 1)
	if step.onlyReads {
		runs = make([]farCost, 5)
	}
	for i := range runs {
		var err error
		if runs[i], err = s.runOver(ctx, s.link, command{line: "kubectl fluxguard " + s.expand(step.args), exit: step.exit, prints: step.prints}); err != nil {
			return farCost{}, err
		}
	}
	slices.SortFunc(runs, func(a, b farCost) int { return cmp.Compare(a.time, b.time) })
	return runs[len(runs)/2], nil
}

// saveTrips adds a command's requests to far.log, if profiles are wanted.
func (b *bench) saveTrips(title string, all trips) error {
	if b.profileDir == "" {
		return nil
	}
	if err := os.MkdirAll(b.profileDir, 0o750); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(b.profileDir, "far.log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "# %s\n%s\n", title, all)
	return errors.Join(err, file.Close())
}
