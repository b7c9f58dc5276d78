package apply

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
)

const eventSource = "kernel-modules"

// RecordEvents is called by the one run whose write to the object went through, so no event is repeated.
func (w *Writer) RecordEvents(ctx context.Context, on corev1.ObjectReference, events []nodeplan.Event) {
	// A node's name may use up all the room of an event's.
	prefix := strings.TrimRight(fmt.Sprintf("%.200s", on.Name), ".-")
	for _, e := range events {
		now, modules := metav1.Now(), make([]string, len(e.Modules))
		for i, module := range e.Modules {
			modules[i] = module.String()
		}
		_, err := w.core.CoreV1().Events(cmp.Or(on.Namespace, metav1.NamespaceDefault)).Create(ctx, &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{
				Name:        fmt.Sprintf("%s.%x", prefix, now.UnixNano()),
				Annotations: map[string]string{"module": strings.Join(modules, ",")},
			},
			InvolvedObject: on,
			Type:           e.Type,
			Reason:         e.Reason,
			Message:        e.Message,
			Source:         corev1.EventSource{Component: eventSource},
			FirstTimestamp: now,
			LastTimestamp:  now,
			Count:          1,
		}, metav1.CreateOptions{})
		w.Failed(err, "record an event", on.Name)
	}
}
