package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/decide/revision"
	"github.com/kernelmodules/kernel-modules/internal/kmmclient"
	"github.com/kernelmodules/kernel-modules/internal/kube"
)

// cluster is the one that kubectl's flags name.
type cluster struct {
	flags *genericclioptions.ConfigFlags
	core  kubernetes.Interface
	kmm   *kmmclient.Client
	// namespace is that of the flag, or else of the kubeconfig's context.
	namespace string
}

func newCluster() *cluster {
	return &cluster{flags: genericclioptions.NewConfigFlags(false)}
}

func (c *cluster) connect() error {
	config, err := c.flags.ToRESTConfig()
	if err != nil {
		return err
	}
	config.QPS, config.Burst, config.WarningHandler = 50, 100, rest.NoWarnings{}
	if c.namespace, _, err = c.flags.ToRawKubeConfigLoader().Namespace(); err != nil {
		return err
	}
	if c.core, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	c.kmm, err = kmmclient.New(config)
	return err
}

// onModule makes cmd one whose first argument is a Module.
func (c *cluster) onModule(cmd *cobra.Command, run func(cmd *cobra.Command, m *accept.Module, rest []string) error) *cobra.Command {
	c.flags.AddFlags(cmd.Flags())
	cmd.ValidArgsFunction = c.completeModule
	if cmd.Args == nil {
		cmd.Args = cobra.ExactArgs(1)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := c.connect(); err != nil {
			return err
		}
		m, err := c.module(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return run(cmd, m, args[1:])
	}
	return cmd
}

func (c *cluster) completeModule(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if len(args) == 0 && c.connect() == nil {
		modules, _ := c.modules(cmd.Context(), c.namespace)
		for _, m := range modules {
			names = append(names, m.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// module takes "name", or "kmod/name" as kubectl prints it.
func (c *cluster) module(ctx context.Context, arg string) (*accept.Module, error) {
	kind, name, hasKind := strings.Cut(arg, "/")
	if !hasKind {
		name = arg
	} else if kind != "kmod" && !strings.HasPrefix(strings.ToLower(kind), "module") {
		return nil, fmt.Errorf("%q is not a Module's name; give the namespace with --namespace", arg)
	}
	m := &accept.Module{}
	if err := kube.Decode(c.kmm.Get().Namespace(c.namespace).Resource(kube.Modules).Name(name).Do(ctx), m); err != nil {
		return nil, fmt.Errorf("in namespace %s: %w", c.namespace, err)
	}
	return m, nil
}

func (c *cluster) modules(ctx context.Context, namespace string) ([]*accept.Module, error) {
	return kube.List[accept.Module](ctx, c.kmm.Get().NamespaceIfScoped(namespace, namespace != "").Resource(kube.Modules))
}

func (c *cluster) revisions(ctx context.Context, namespace string) ([]*appsv1.ControllerRevision, error) {
	list, err := c.core.AppsV1().ControllerRevisions(namespace).List(ctx, metav1.ListOptions{LabelSelector: revision.Label})
	if err != nil {
		return nil, err
	}
	return kube.Pointers(list.Items), nil
}

// inForce returns all Modules as the hooks plan them.
func (c *cluster) inForce(ctx context.Context) ([]*nodeplan.Module, error) {
	modules, err := c.modules(ctx, "")
	if err != nil {
		return nil, err
	}
	revisions, err := c.revisions(ctx, "")
	return accept.InForce(modules, revisions), err
}

func (c *cluster) podsOn(ctx context.Context, node string) ([]*corev1.Pod, error) {
	list, err := c.core.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
	if err != nil {
		return nil, err
	}
	return kube.Pointers(list.Items), nil
}

// patch leaves the Module as it is afterwards in m.
func (c *cluster) patch(ctx context.Context, m *accept.Module, patchType types.PatchType, patch any) error {
	data, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return kube.Decode(c.kmm.Patch(patchType).Namespace(m.Namespace).Resource(kube.Modules).Name(m.Name).Body(data).Do(ctx), m)
}

// summary is a Module's state, as -o json prints it.
type summary struct {
	v1beta1.ModuleRef `json:",inline"`
	Generation        int64                `json:"generation"`
	Status            v1beta1.ModuleStatus `json:"status"`
}

func summarize(m *accept.Module) summary {
	return summary{m.Ref(), m.Generation, m.Status}
}
