package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/admission"
	"github.com/kernelmodules/kernel-modules/internal/controller/lifecycle"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/kmm"
)

func migrateCommand() *cobra.Command {
	c := newCluster()
	c.flags.Namespace = nil
	cmd := &cobra.Command{
		Use:   "migrate --check",
		Short: "Check whether a cluster that runs KMM can be taken over",
		Long:  "List what would go wrong, and what needs care, in taking a cluster over from KMM. Changes nothing. Exits with 1 if there is a problem.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := c.connect(); err != nil {
				return err
			}
			check := &migration{cmd: cmd, cluster: c}
			if err := errors.Join(check.modules(cmd.Context()), check.installation(cmd.Context())); err != nil {
				return err
			}
			if check.problems > 0 {
				return fmt.Errorf("problems to solve before the move: %d", check.problems)
			}
			cmd.Println("Nothing stands in the way of the move.")
			return nil
		},
	}
	c.flags.AddFlags(cmd.Flags())
	cmd.Flags().Bool("check", false, "only check; the move itself is made by enabling the module")
	_ = cmd.MarkFlagRequired("check")
	return cmd
}

type migration struct {
	cmd *cobra.Command
	*cluster
	problems int
}

func (m *migration) problem(format string, args ...any) {
	m.problems++
	m.cmd.Printf("problem: "+format+"\n", args...)
}

func (m *migration) note(format string, args ...any) {
	m.cmd.Printf("note: "+format+"\n", args...)
}

// modules gives each Module the verdict that the hooks would.
func (m *migration) modules(ctx context.Context) error {
	modules, err := m.cluster.modules(ctx, "")
	if apierrors.IsNotFound(err) {
		m.note("the cluster has no Module CRD")
		return nil
	} else if err != nil {
		return err
	}
	for _, v := range accept.Judge(modules, nil) {
		ref := v.Module.Ref()
		if v.Spec == nil {
			m.problem("Module %s would be refused: %s", ref, v.Message)
			continue
		}
		if err := (admission.Gate{Core: m.core}).Check(ctx, ref, v.Spec); err != nil {
			m.problem("Module %s would not be admitted: %v", ref, err)
		}
		for label := range v.Spec.Selector {
			if kmm.IsOldLabel(label) {
				m.problem("Module %s selects on %s, which only KMM keeps", ref, label)
			}
		}
		if v.Message != "" {
			m.note("Module %s: %s", ref, v.Message)
		}
	}
	return nil
}

func (m *migration) installation(ctx context.Context) error {
	rival, err := lifecycle.Cluster{Core: m.core}.Rival(ctx)
	if err != nil {
		return err
	}
	if rival != "" {
		m.note("KMM's controller %s is running. Scale it to zero, and do not uninstall KMM: that deletes its CRDs, and every Module with them", rival)
	}
	sets, err := m.core.AppsV1().DaemonSets("").List(ctx, metav1.ListOptions{LabelSelector: v1beta1.ModuleNameLabel})
	if err != nil {
		return err
	}
	for i := range sets.Items {
		switch set := &sets.Items[i]; {
		case kmm.IsLoader(set):
			m.note("DaemonSet %s/%s is a v1 loader, and stays. Deleting it unloads its module, which the worker then loads again", set.Namespace, set.Name)
		case kmm.IsPlugin(set):
			m.note("DaemonSet %s/%s will be replaced, so its plugin restarts", set.Namespace, set.Name)
		}
	}
	return nil
}
