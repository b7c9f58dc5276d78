package apiclient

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

// RecordEvents creates events about an object. To avoid duplicates, call it only after a write
// to that object has succeeded: of two runs that overlap, only one gets its write through.
func (c *Client) RecordEvents(ctx context.Context, about corev1.ObjectReference, events []nodeplan.Event) {
	client := c.Core.CoreV1().Events(cmp.Or(about.Namespace, metav1.NamespaceDefault))
	// A node's name may be as long as an event's name can be, so it is shortened to fit the suffix.
	prefix := strings.TrimRight(fmt.Sprintf("%.200s", about.Name), ".-")
	for _, e := range events {
		modules := make([]string, len(e.Modules))
		for i, module := range e.Modules {
			modules[i] = module.String()
		}
		now := metav1.Now()
		_, err := client.Create(ctx, &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{
				Name:        fmt.Sprintf("%s.%x", prefix, now.UnixNano()),
				Annotations: map[string]string{"module": strings.Join(modules, ",")},
			},
			InvolvedObject: about,
			Type:           e.Type,
			Reason:         e.Reason,
			Message:        e.Message,
			Source:         corev1.EventSource{Component: eventSource},
			FirstTimestamp: now,
			LastTimestamp:  now,
			Count:          1,
		}, metav1.CreateOptions{})
		c.LogFailure(err, "record an event", about.Name)
	}
}
