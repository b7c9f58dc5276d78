package apiclient

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
)

// PullSecrets are the pull secrets of a Module's loader, in the order in which to try them.
type PullSecrets struct {
	Names []string
	credentials.Set
}

// PullSecrets reads the Secret that imageRepoSecret names, and then those of the loader's ServiceAccount.
// A Secret that is missing or unusable is no error. It is listed in Problems.
func (c *Client) PullSecrets(ctx context.Context, namespace string, spec *v1beta1.ModuleSpec) (*PullSecrets, error) {
	var secrets PullSecrets
	var sources []corev1.LocalObjectReference
	if spec.ImageRepoSecret != nil {
		sources = append(sources, *spec.ImageRepoSecret)
	}

	name := spec.ModuleLoader.ServiceAccountName
	account, err := c.Core.CoreV1().ServiceAccounts(namespace).Get(ctx, cmp.Or(name, "default"), metav1.GetOptions{})
	switch {
	case err == nil:
		sources = append(sources, account.ImagePullSecrets...)
	case !apierrors.IsNotFound(err):
		return nil, err
	case name != "":
		secrets.addProblem("ServiceAccount %s/%s does not exist", namespace, name)
	}

	for _, source := range sources {
		if source.Name == "" {
			continue
		}
		if err := c.addPullSecret(ctx, &secrets, namespace, source.Name); err != nil {
			return nil, err
		}
	}
	return &secrets, nil
}

func (c *Client) addPullSecret(ctx context.Context, secrets *PullSecrets, namespace, name string) error {
	secrets.Names = append(secrets.Names, name)
	secret, err := c.Core.CoreV1().Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		secrets.addProblem("pull secret %s/%s does not exist", namespace, name)
		return nil
	} else if err != nil {
		return err
	}
	logins, err := credentials.FromSecret(secret)
	if err != nil {
		secrets.addProblem("pull secret %s/%s is unusable: %v", namespace, name, err)
	}
	secrets.Logins = append(secrets.Logins, logins...)
	return nil
}

func (s *PullSecrets) addProblem(format string, args ...any) {
	s.Problems = append(s.Problems, fmt.Sprintf(format, args...))
}
