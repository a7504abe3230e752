package controller

import (
	"context"
	"errors"
	"time"

	"github.com/fluxguard/fluxguard/internal/history"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// tellOfWaiting tells of each revision that waits at a gate. The history passes on only what is news, so a new leader repeats nothing.
func (l *leader) tellOfWaiting(ctx context.Context, _ all) (time.Time, error) {
	told := map[objmeta.ID]string{}
	var errs []error
	for _, waiting := range l.State.Waiting() {
		id := waiting.Gate.Object
		if told[id] = waiting.Revision; l.toldWaiting[id] == waiting.Revision {
			continue
		}
		source, err := l.Client.Get(ctx, id)
		if errs = append(errs, err); source == nil {
			delete(told, id)
			continue
		}
		l.Recorder.Happened(history.OfWaiting(source, waiting.Gate, waiting.Revision, l.Config.Tools))
	}
	l.toldWaiting = told
	return time.Time{}, errors.Join(errs...)
}
