package exporter

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kube"
)

// scrapePermission is what a client needs to read the metrics. Deckhouse's own modules ask for the same subresource.
var scrapePermission = authorizationv1.ResourceAttributes{
	Verb:        "get",
	Namespace:   v1beta1.Namespace,
	Group:       "apps",
	Resource:    "deployments",
	Subresource: "prometheus-metrics",
	Name:        "metrics",
}

// authorize asks the API server who owns the request's token, and whether that user may read the metrics.
// It returns the HTTP status OK, Unauthorized or Forbidden.
func (e *Exporter) authorize(request *http.Request) (int, error) {
	token := strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")
	if token == "" {
		return http.StatusUnauthorized, nil
	}
	identity := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}
	if err := e.review(request.Context(), "/apis/authentication.k8s.io/v1/tokenreviews", identity); err != nil {
		return 0, err
	}
	if !identity.Status.Authenticated {
		return http.StatusUnauthorized, nil
	}
	access := accessReviewFor(&identity.Status.User)
	if err := e.review(request.Context(), "/apis/authorization.k8s.io/v1/subjectaccessreviews", access); err != nil {
		return 0, err
	}
	if !access.Status.Allowed {
		return http.StatusForbidden, nil
	}
	return http.StatusOK, nil
}

func accessReviewFor(user *authenticationv1.UserInfo) *authorizationv1.SubjectAccessReview {
	extra := map[string]authorizationv1.ExtraValue{}
	for key, values := range user.Extra {
		extra[key] = authorizationv1.ExtraValue(values)
	}
	return &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               user.Username,
		UID:                user.UID,
		Groups:             user.Groups,
		Extra:              extra,
		ResourceAttributes: scrapePermission.DeepCopy(),
	}}
}

// review sends a review to the API server, and fills it in from the response.
func (e *Exporter) review(ctx context.Context, path string, review any) error {
	body, err := json.Marshal(review)
	if err != nil {
		return err
	}
	request := e.client.Post().AbsPath(path).SetHeader("Content-Type", "application/json").Body(body)
	return kube.Decode(request.Do(ctx), review)
}
