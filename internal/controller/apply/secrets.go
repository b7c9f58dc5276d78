package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
)

// These keep the workers' Secret under its 1 MiB, whatever one Module brings.
const (
	maxModuleCredentials = 32 << 10
	maxAllCredentials    = 900 << 10
)

// gatherPullSecrets copies the Modules' logins into the one Secret that workers may read.
//
// The sources are read on each run and not followed: a subscription would
// hold every pull secret of the cluster in the operator's memory.
func (w *Writer) gatherPullSecrets(ctx context.Context, verdicts []*accept.Verdict) error {
	client := w.core.CoreV1().Secrets(v1beta1.Namespace)
	stored, err := client.Get(ctx, credentials.SecretName, metav1.GetOptions{})
	missing := apierrors.IsNotFound(err)
	if err != nil && !missing {
		return err
	}
	var gathered sync.Map
	kube.InParallel(verdicts, func(v *accept.Verdict) {
		data := stored.Data[credentials.Key(v.Module.Ref())] // stays if its sources cannot be read now
		if v.InForce() != nil {
			fresh, err := w.pullSecretsOf(ctx, v.Module.Namespace, v.InForce())
			if w.Failed(err, "read the pull secrets", v.Module.Ref().String()); err == nil {
				data = fresh
			}
		}
		gathered.Store(v, data)
	})

	data, size := map[string][]byte{}, 0
	for _, v := range verdicts { // the oldest first, so a newcomer cannot push another out
		value, _ := gathered.Load(v)
		set, _ := value.([]byte)
		if len(set) > maxModuleCredentials || size+len(set) > maxAllCredentials {
			set, _ = json.Marshal(credentials.Set{Problems: []string{"the pull secrets are left out, because they are too large"}})
		}
		if size += len(set); len(set) > 0 {
			data[credentials.Key(v.Module.Ref())] = set
		}
	}
	switch {
	case maps.EqualFunc(data, stored.Data, slices.Equal):
	case missing:
		_, err = client.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: credentials.SecretName}, Data: data}, metav1.CreateOptions{})
		return err
	default:
		stored.Data = data
		_, err = client.Update(ctx, stored, metav1.UpdateOptions{})
		return err
	}
	return nil
}

// pullSecretsOf returns a Module's credentials.Set as JSON, or nil if it is empty.
func (w *Writer) pullSecretsOf(ctx context.Context, namespace string, spec *v1beta1.ModuleSpec) ([]byte, error) {
	images := accept.Images(spec)
	if len(images) == 0 {
		return nil, nil
	}
	secrets, err := w.PullSecrets(ctx, namespace, spec)
	if err != nil {
		return nil, err
	}
	if secrets.Logins = accept.NeededLogins(secrets.Logins, images); len(secrets.Logins)+len(secrets.Problems) == 0 {
		return nil, nil
	}
	return json.Marshal(secrets.Set)
}

// PullSecrets are those of a spec's loader, in the order in which to try them.
type PullSecrets struct {
	Names []string
	credentials.Set
}

// PullSecrets reads imageRepoSecret, and those of the ServiceAccount.
func (w *Writer) PullSecrets(ctx context.Context, namespace string, spec *v1beta1.ModuleSpec) (*PullSecrets, error) {
	var set PullSecrets
	var sources []corev1.LocalObjectReference
	if spec.ImageRepoSecret != nil {
		sources = append(sources, *spec.ImageRepoSecret)
	}
	named := spec.ModuleLoader.ServiceAccountName
	switch account, err := w.core.CoreV1().ServiceAccounts(namespace).Get(ctx, cmp.Or(named, "default"), metav1.GetOptions{}); {
	case err == nil:
		sources = append(sources, account.ImagePullSecrets...)
	case !apierrors.IsNotFound(err):
		return nil, err
	case named != "":
		set.Problems = append(set.Problems, fmt.Sprintf("ServiceAccount %s/%s does not exist", namespace, named))
	}
	for _, source := range sources {
		if source.Name == "" {
			continue
		}
		set.Names = append(set.Names, source.Name)
		secret, err := w.core.CoreV1().Secrets(namespace).Get(ctx, source.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			set.Problems = append(set.Problems, fmt.Sprintf("pull secret %s/%s does not exist", namespace, source.Name))
			continue
		} else if err != nil {
			return nil, err
		}
		logins, err := credentials.FromSecret(secret)
		if err != nil {
			set.Problems = append(set.Problems, fmt.Sprintf("pull secret %s/%s is unusable: %v", namespace, source.Name, err))
		}
		set.Logins = append(set.Logins, logins...)
	}
	return &set, nil
}
