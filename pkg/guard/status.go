package guard

import (
	"errors"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Status returns a denial as the API server passes it on to the client. The code is its one cause.
//
// It is a 403. Under force, Flux answers a 409 or a 422 by deleting the object and creating it anew.
//
// The one exception is a 404 for Helm's delete of an object that is to stay. Helm counts that as deleted, and goes on.
// After a 403, an upgrade would fail, and an uninstall would leave a release that can never be installed again.
func (v Verdict) Status() *metav1.Status {
	status := &metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: v.Message(),
		Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: metav1.CauseType(v.Code)}}},
	}
	if v.AsNotFound {
		status.Code, status.Reason = http.StatusNotFound, metav1.StatusReasonNotFound
	}
	return status
}

// DenialOf is the inverse of [Verdict.Status], for an error from the API server. It is false unless
// fluxguard refused the request.
func DenialOf(err error) (Verdict, bool) {
	failure, isStatus := errors.AsType[*apierrors.StatusError](err)
	if !isStatus {
		return Verdict{}, false
	}
	_, denial, isOurs := strings.Cut(failure.ErrStatus.Message, webhookSuffix+deniedPhrase)
	if !isOurs {
		return Verdict{}, false
	}
	var verdict Verdict
	_, verdict.Denial = cutCode(denial)
	if details := failure.ErrStatus.Details; details != nil && len(details.Causes) > 0 {
		verdict.Code = Code(details.Causes[0].Type)
	}
	return verdict, true
}
