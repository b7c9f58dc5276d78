package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
)

const (
	pollInterval = 500 * time.Millisecond
	// stuckPatience lets the workers' first retries get past a registry's hiccup.
	stuckPatience = 10 * time.Second
)

// The states of a rollout.
const (
	stateComplete = "Complete"
	stateFailed   = "Failed"
	stateStuck    = "Stuck"
	stateWaiting  = "Waiting"
)

// errUnfinished has an exit code of its own.
var errUnfinished = errors.New("the rollout has not finished")

// progress is one line of rollout status.
type progress struct {
	State   string `json:"state"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func rolloutStatusCommand() *cobra.Command {
	c := newCluster()
	cmd := &cobra.Command{
		Use: "status MODULE", Short: "Follow a rollout until it ends",
		Long: "Print a line for each change. Exits with 0 when every matching node has the latest spec, with 1 when the spec is refused,\n" +
			"the rollout halts or only failing nodes are left, and with 2 when it has not finished in time.",
	}
	output := outputFlag(cmd)
	watch := cmd.Flags().BoolP("watch", "w", true, "wait for the end")
	timeout := cmd.Flags().Duration("timeout", 0, "how long to wait; 0 means for ever")
	return c.onModule(cmd, func(cmd *cobra.Command, m *accept.Module, _ []string) error {
		var last progress
		started, since := time.Now(), time.Now()
		for {
			now := progressOf(m)
			if now.State != last.State {
				since = time.Now()
			}
			if now != last {
				if err := printProgress(cmd, output, now); err != nil {
					return err
				}
			}
			giveUp := !*watch || *timeout > 0 && time.Since(started) > *timeout
			switch last = now; {
			case now.State == stateComplete:
				return nil
			case now.State == stateFailed, now.State == stateStuck && (giveUp || time.Since(since) > stuckPatience):
				return fmt.Errorf("the rollout of %s has failed: %s", m.Ref(), now.Reason)
			case giveUp:
				return errUnfinished
			}
			time.Sleep(pollInterval)
			var err error
			if m, err = c.reread(cmd.Context(), m); err != nil {
				return err
			}
		}
	})
}

// reread outlasts an outage: the node that is being upgraded may be the API server's.
func (c *cluster) reread(ctx context.Context, m *accept.Module) (*accept.Module, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	fresh, err := c.module(ctx, m.Name)
	if err == nil || apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
		return fresh, err
	}
	return m, nil
}

func printProgress(cmd *cobra.Command, output *format, p progress) error {
	switch *output {
	case "json":
		return json.NewEncoder(cmd.OutOrStdout()).Encode(p)
	case "yaml":
		cmd.Println("---")
	}
	return output.print(cmd, p, func(t *table) { t.row("%s: %s", p.Reason, p.Message) })
}

func progressOf(m *accept.Module) progress {
	accepted, progressing, degraded := condition(m, v1beta1.ConditionAccepted), condition(m, v1beta1.ConditionProgressing), condition(m, v1beta1.ConditionDegraded)
	switch {
	case m.DeletionTimestamp != nil:
		return progress{stateFailed, v1beta1.ReasonDeleting, "the Module is being deleted"}
	case accepted.Status == metav1.ConditionFalse:
		return progress{stateFailed, accepted.Reason, accepted.Message}
	case accepted.Status != metav1.ConditionTrue:
		return progress{stateWaiting, accepted.Reason, accepted.Message}
	case progressing.Reason == v1beta1.ReasonComplete:
		return progress{stateComplete, progressing.Reason, progressing.Message}
	case progressing.Reason == v1beta1.ReasonHalted && !nodeplan.IsHalted(accept.InForce([]*accept.Module{m}, nil)[0]):
		return progress{stateWaiting, "Pending", "the hooks have not seen the retry yet"}
	case progressing.Reason == v1beta1.ReasonHalted:
		return progress{stateFailed, progressing.Reason, degraded.Message}
	case progressing.Status == metav1.ConditionFalse && degraded.Status == metav1.ConditionTrue:
		return progress{stateStuck, degraded.Reason, degraded.Message}
	case progressing.Status != metav1.ConditionTrue:
		return progress{stateWaiting, progressing.Reason, progressing.Message}
	}
	parts := []string{progressing.Message}
	for _, group := range m.Status.NotReady {
		parts = append(parts, fmt.Sprint(group.Count, " ", group.Reason))
	}
	return progress{stateWaiting, progressing.Reason, strings.Join(parts, ", ")}
}
