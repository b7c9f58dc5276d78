package nodes

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/apiclient"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
)

// maxNodeLogins keeps a node's sealed logins within the 256 KiB that an object's annotations may have.
const maxNodeLogins = 128 << 10

func readLogins(ctx context.Context, client *apiclient.Client) (map[string][]byte, error) {
	secrets := client.Core.CoreV1().Secrets(v1beta1.Namespace)
	secret, err := secrets.Get(ctx, credentials.LoginsSecretName, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading the Modules' logins: %w", err)
	}
	return secret.Data, nil
}

// patchOfLogins returns the operations that give a NodeModulesConfig its planned logins.
// They are valid even with an error, so that a problem with the logins never holds up the spec.
func (a *clusterAPI) patchOfLogins(np *nodeplan.NodePlan) (kube.Patch, error) {
	const path = "/metadata/annotations"
	var patch kube.Patch
	if np.NMC.Annotations == nil {
		patch = patch.Set(path, struct{}{})
	}
	annotation := kube.Key(path, v1beta1.LoginsAnnotation)
	if np.Logins.ID == "" {
		return patch.Remove(annotation), nil
	}
	all, err := a.logins()
	if err != nil {
		return nil, err
	}
	sealed, err := credentials.Seal(np.NMC.Status.PublicKey, deliveryOf(np.Logins.Keys, all))
	if err != nil {
		err = fmt.Errorf("the worker's public key is unusable: %w", err)
	}
	// The ID is written even then, so that a bad key causes only one write.
	return patch.Set(annotation, np.Logins.ID+" "+sealed), err
}

func deliveryOf(keys []string, all map[string][]byte) credentials.Delivery {
	delivery := credentials.Delivery{}
	size := 0
	for _, key := range keys {
		var logins credentials.Logins
		if json.Unmarshal(all[key], &logins) != nil {
			continue // The Module has lost its logins since the snapshot was taken.
		}
		if size+len(all[key]) > maxNodeLogins {
			logins.Logins, logins.Problem = nil, fmt.Sprintf("the pull secrets are left out, "+
				"because those of all Modules on one node may have only %d KiB", maxNodeLogins>>10)
		} else {
			size += len(all[key])
		}
		delivery[key] = logins
	}
	return delivery
}
