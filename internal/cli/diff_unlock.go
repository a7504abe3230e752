package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/fluxguard/fluxguard/internal/changeset"
	"github.com/fluxguard/fluxguard/internal/drift"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// previewTimeout is the longest that a preview may delay an unlock.
const previewTimeout = 10 * time.Second

// confirmUnlock shows what Flux will apply once an object is unlocked. If that
// is anything, and ask is set, a person at a terminal may decline. Nothing else
// stops the unlock: it is what someone on call needs most.
func confirmUnlock(ctx context.Context, c *cluster, obj *unstructured.Unstructured, ask bool) error {
	target, managed := resumedBy(c, obj)
	if !managed {
		return nil
	}
	sections, err := previewBriefly(ctx, c, target)
	if ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		c.tell("No preview of what Flux will apply: %s", describe(err))
		return nil
	}
	for _, section := range sections {
		for _, failure := range section.Errors {
			c.tell("No preview of what %s will apply: %s", section.Title, oneLine(failure))
		}
		when := "next"
		if strings.HasPrefix(section.Title, owners.HelmRelease) {
			when = "at its next upgrade, or at once if it corrects drift"
		}
		// Refusals are left out: they come from the lock that is about to go.
		if changed := section.Changed(); len(changed) > 0 {
			c.tell("%s will apply this %s:", section.Title, when)
			printUnified(c.ErrOut, changed)
		}
	}
	if !ask || !anyChanged(sections) || !printers.IsTerminal(c.In) {
		return nil
	}

	fmt.Fprintf(c.ErrOut, "Unlock %s? [y/N] ", text.Line(owners.IDOf(obj).String()))
	answer, err := interruptibly(ctx, func() (string, error) { return bufio.NewReader(c.In).ReadString('\n') })
	if answer = strings.ToLower(strings.TrimSpace(answer)); err != nil || answer != "y" && answer != "yes" {
		return errors.New("left locked")
	}
	return nil
}

// resumedBy returns what Flux starts to apply again when an object is unlocked.
func resumedBy(c *cluster, obj *unstructured.Unstructured) (owners.ID, bool) {
	id := owners.IDOf(obj)
	if id.IsNamespace() || id.Kind == owners.Kustomization || id.Kind == owners.HelmRelease {
		return id, true
	}
	for _, claim := range c.Tools.Claims(obj) {
		switch owner := claim.Owner; {
		case claim.Foreign:
		case owner.Kind == owners.Kustomization:
			return id, true
		case owner.Kind == owners.HelmRelease: // A release is held as a whole.
			kind, _ := owners.FindManagerKind(owner.Kind)
			return owners.ID{Group: kind.Group, Kind: owner.Kind, Namespace: owner.Namespace, Name: owner.Name}, true
		}
	}
	return id, false
}

func previewBriefly(ctx context.Context, c *cluster, target owners.ID) ([]changeset.Section, error) {
	checker, err := c.checker(drift.Options{})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, previewTimeout, fmt.Errorf("it took more than %s", previewTimeout))
	defer cancel()
	return interruptibly(ctx, func() ([]changeset.Section, error) {
		return checker.Preview(ctx, drift.Selection{Targets: []owners.ID{target}}, drift.PreviewOptions{})
	})
}

// interruptibly stops waiting for work that cannot be cancelled, such as a
// kustomize build or a read from the terminal.
func interruptibly[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var result, none T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
