package trigger

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"k8s.io/client-go/rest"
)

const (
	pingTimeout = 10 * time.Second
	// fullPatience is at least a minute of retries.
	fullPatience = 6
)

// ErrAway is wrapped by the error of a pass that got no answer from the API server.
// [Run] then makes no pass, whatever fires, until the retry is due.
var ErrAway = errors.New("the API server is away")

// Pinger asks the API server whether it is ready. That is one request, where a pass would try one for each kind.
// A server that is starting answers already, and lacks its CRDs and its RBAC rules, so every manager would seem to be gone or forbidden.
type Pinger struct {
	Client rest.Interface
	// patience is how many more refusals count as a server that has not read its RBAC rules yet.
	// It is zero for a user who has never been shown /readyz, and runs out for one who has lost that right.
	patience int
}

// Ping returns an error that wraps [ErrAway], or nil. The pass reports what is wrong with any other answer.
func (p *Pinger) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	var code int
	err := p.Client.Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).StatusCode(&code).Error()
	isOverloaded := code >= http.StatusInternalServerError || code == http.StatusTooManyRequests
	notReady := fmt.Errorf("%w: it is not ready (%s)", ErrAway, http.StatusText(code))
	switch {
	case isUnanswered(err):
		return fmt.Errorf("%w: %w", ErrAway, err)
	case isOverloaded:
		return notReady
	case code == http.StatusForbidden && p.patience > 0:
		p.patience--
		return notReady
	case err == nil:
		p.patience = fullPatience
	}
	return nil
}

func isUnanswered(err error) bool {
	_, found := errors.AsType[*url.Error](err)
	return found
}
