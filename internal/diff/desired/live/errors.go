package live

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fluxguard/fluxguard/pkg/guard"
)

// IsTransient reports whether an error is worth another try.
func IsTransient(err error) bool {
	if status, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return status.ErrStatus.Code >= http.StatusInternalServerError || apierrors.IsTooManyRequests(err)
	}
	_, unreachable := errors.AsType[*url.Error](err)
	return unreachable || errors.Is(err, io.ErrUnexpectedEOF)
}

// Refusal is why the cluster would not accept a write.
type Refusal struct {
	Message string
	// Code is empty unless it is fluxguard that refuses.
	Code guard.Code
}

// RefusalOf reads a dry-run's error. It drops the prefix that the API server puts before any webhook's words.
func RefusalOf(err error) Refusal {
	if denial, isOurs := guard.DenialOf(err); isOurs {
		return Refusal{denial.Denial, denial.Code}
	}
	if _, words, found := strings.Cut(err.Error(), "denied the request: "); found {
		return Refusal{Message: words}
	}
	return Refusal{Message: err.Error()}
}
