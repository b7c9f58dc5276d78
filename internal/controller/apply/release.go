package apply

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/kube"
)

// Release removes what nothing would keep true or let go once the module is
// disabled: finalizers, labels and cordons. The configs stay, so the kernels stay
// as they are, and so that enabling the module again finds what is loaded.
//
// Unlike the other writes, it returns its errors: there is no next run but a retry.
func (w *Writer) Release(ctx context.Context) error {
	modules, err := w.listModules(ctx)
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	nodes, err := w.core.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var mu sync.Mutex
	var errs error
	note := func(err error) {
		mu.Lock()
		defer mu.Unlock()
		if !apierrors.IsNotFound(err) {
			errs = errors.Join(errs, err)
		}
	}
	kube.InParallel(modules, func(m *accept.Module) {
		err := w.removeFinalizer(ctx, &m.ObjectMeta)
		if err == nil {
			const message = "kernel-modules is disabled; the nodes keep what they have until they reboot"
			status := nodeplan.Abandoned(m.Status, v1beta1.ReasonDisabled, message)
			err = w.PatchModule(ctx, m.Ref(), kube.Patch{}.Set("/status", status), "status")
		}
		note(err)
	})
	var marked []*nodeplan.NodePlan
	nothing := nodeplan.New(nil, time.Now())
	for i := range nodes.Items {
		nodes.Items[i].ResourceVersion = "" // in a large fleet, some heartbeat would always get in between
		if np := nothing.Node(nodeplan.NodeFrom(&nodes.Items[i]), nil); np.ChangesNode() {
			marked = append(marked, np)
		}
	}
	kube.InParallel(marked, func(np *nodeplan.NodePlan) {
		_, err := w.patchNode(ctx, np)
		note(err)
	})
	namespaces, err := w.core.CoreV1().Namespaces().List(ctx, metav1.ListOptions{LabelSelector: v1beta1.NamespaceLabel})
	if err != nil {
		return err
	}
	for i := range namespaces.Items {
		note(w.labelNamespace(ctx, namespaces.Items[i].Name, false))
	}
	return errs
}
