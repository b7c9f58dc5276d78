package images

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
	"github.com/kernelmodules/kernel-modules/internal/oci"
)

// Settings are what all Jobs share.
type Settings struct {
	// Image is the builder's, and DockerConfig the login for it, if it needs one.
	Image        string
	DockerConfig []byte
	// Architectures are those that it runs on.
	Architectures []string

	// Spoke is true in a cluster that builds nothing.
	Spoke bool

	Network      oci.Network
	Timeout      time.Duration
	KeepFinished time.Duration
	Resources    corev1.ResourceRequirements
}

// Step is one try at one stage.
type Step struct {
	Stage   Stage
	Attempt int
	// From is the image to sign.
	From *oci.Location
}

// Surroundings are what a Job needs to know of the cluster.
type Surroundings struct {
	PullSecrets []string
	// Nodes are those that could lend their headers.
	Nodes []string
}

// MaxDockerfile leaves room in a pod's annotations, which hold 256 KiB, for the trusted CAs.
const MaxDockerfile = 64 << 10

// beforeStorage lets a Job onto a new Deckhouse node, whose storage driver may be waiting for this very image.
var beforeStorage = corev1.Toleration{
	Key: v1beta1.TaintCSINotBootstrapped, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule,
}

// Job returns the Job of a step. A failed pod is not restarted: the next try is the next Job.
func (w *Want) Job(step *Step, settings *Settings, around Surroundings) *batchv1.Job {
	name := w.jobName(step)
	labels := map[string]string{v1beta1.JobLabel: w.Key(step.Stage), v1beta1.RoleLabel: step.Stage.role(), v1beta1.ModuleNameLabel: w.Module.Name}
	order, _ := json.Marshal(w.order(step, settings))

	pod := &podBuilder{corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, ServiceAccountName: w.Spec.ModuleLoader.ServiceAccountName,
		AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
		Tolerations:  append(slices.Clone(w.Spec.AllTolerations()), beforeStorage),
		NodeSelector: map[string]string{corev1.LabelOSStable: "linux"},
		Containers: []corev1.Container{{
			Name: step.Stage.role(), Image: settings.Image, Resources: settings.Resources,
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
			Env:                      []corev1.EnvVar{{Name: "TMPDIR", Value: WorkDir}, {Name: "HOME", Value: WorkDir}},
		}},
	}}
	if len(settings.DockerConfig) > 0 {
		pod.ImagePullSecrets = []corev1.LocalObjectReference{{Name: name}}
	}
	pod.mount("work", WorkDir, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	pod.mount("order", path.Dir(OrderFile), corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{Items: []corev1.DownwardAPIVolumeFile{{
		Path: path.Base(OrderFile), FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + orderAnnotation + "']"},
	}}}})
	for i, secret := range around.PullSecrets {
		pod.mountSecret("pull-secret", secret, path.Join(PullSecretsDir, fmt.Sprintf("%02d-%.200s", i, secret)), true)
	}
	if step.Stage == Build {
		pod.forBuild(w, around.Nodes)
	} else {
		pod.forSigning(w.Match.Recipe.Sign)
		if len(settings.Architectures) == 1 {
			pod.NodeSelector[corev1.LabelArchStable] = settings.Architectures[0]
		}
	}

	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: w.Namespace, Name: name, Labels: labels,
			Annotations:     map[string]string{setupAnnotation: w.setup(settings), TaskAnnotation: fmt.Sprintf("image %s for kernel %s", w.Recorded.Image, w.Recorded.Kernel)},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: w.Owner.APIVersion, Kind: w.Owner.Kind, Name: w.Owner.Name, UID: w.Owner.UID, Controller: new(true)}},
		},
		Spec: batchv1.JobSpec{
			BackoffLimit: new(int32(0)), ActiveDeadlineSeconds: new(int64(max(settings.Timeout.Seconds(), 1))),
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: map[string]string{orderAnnotation: string(order)}}, Spec: pod.PodSpec},
		},
	}
}

func (w *Want) order(step *Step, settings *Settings) *Order {
	to, origin := w.product(step.Stage)
	order := &Order{Network: settings.Network, Architecture: w.Recorded.Architecture, To: &to, Origin: origin}
	if w.Trial {
		order.To, order.Expect = nil, w.Expectation()
	}
	recipe := w.Match.Recipe
	if recipe.Sign != nil {
		order.Files = recipe.Sign.FilesToSign
	}
	if step.Stage == Sign {
		order.Sign = &SignOrder{From: step.From}
		return order
	}

	order.Build = &BuildOrder{
		Dockerfile: w.Dockerfile, InsecureBase: ptr.Deref(recipe.Build.BaseImageRegistryTLS, v1beta1.TLSOptions{}) != v1beta1.TLSOptions{},
		Args: Args(w.Module, w.Match),
	}
	for _, secret := range recipe.Build.Secrets {
		order.Build.Secrets = append(order.Build.Secrets, secret.Name)
	}
	if recipe.Build.UseNodeHeaders {
		order.Build.HeadersOf = w.Recorded.Kernel
	}
	return order
}

type podBuilder struct{ corev1.PodSpec }

func (p *podBuilder) mount(name, at string, source corev1.VolumeSource) {
	if !slices.ContainsFunc(p.Volumes, func(v corev1.Volume) bool { return v.Name == name }) {
		p.Volumes = append(p.Volumes, corev1.Volume{Name: name, VolumeSource: source})
		p.Containers[0].VolumeMounts = append(p.Containers[0].VolumeMounts, corev1.VolumeMount{Name: name, MountPath: at, ReadOnly: source.EmptyDir == nil})
	}
}

// mountSecret names the volume by a hash, because a Secret's name may be too long for one, or have dots.
// The builder reports an optional Secret that is absent, where the kubelet would hold the pod back.
func (p *podBuilder) mountSecret(purpose, secret, at string, optional bool, keys ...string) {
	source := &corev1.SecretVolumeSource{SecretName: secret, Optional: &optional}
	for _, key := range keys {
		source.Items = append(source.Items, corev1.KeyToPath{Key: key, Path: key})
	}
	p.mount(purpose+"-"+mapping.Hash(secret), at, corev1.VolumeSource{Secret: source})
}

func (p *podBuilder) forBuild(w *Want, nodes []string) {
	spec := w.Match.Recipe.Build
	// Buildah makes a user namespace and mounts in it, which the default profiles forbid.
	p.Containers[0].SecurityContext = &corev1.SecurityContext{
		RunAsUser:       new(int64(0)),
		SeccompProfile:  &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeUnconfined},
		AppArmorProfile: &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeUnconfined},
	}
	for _, secret := range spec.Secrets {
		p.mountSecret("build-secret", secret.Name, path.Join(BuildSecretsDir, secret.Name), false)
	}
	p.mount("host-modules", HostModulesDir, corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/lib/modules"}})

	p.NodeSelector = w.BuildSelector()
	affinity := &corev1.NodeAffinity{}
	p.Affinity = &corev1.Affinity{NodeAffinity: affinity}
	if spec.UseNodeHeaders {
		p.mount("host-sources", HostSourcesDir, corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/usr/src"}})
		// No label holds a node's kernel.
		affinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{}
		for _, node := range nodes {
			terms := &affinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
			*terms = append(*terms, corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}}})
		}
	}
	// The Module's own nodes are the likeliest to have the right /host/lib/modules.
	var preferred corev1.NodeSelectorTerm
	for _, key := range slices.Sorted(maps.Keys(w.Spec.Selector)) {
		preferred.MatchExpressions = append(preferred.MatchExpressions, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{string(w.Spec.Selector[key])}})
	}
	if len(preferred.MatchExpressions) > 0 {
		affinity.PreferredDuringSchedulingIgnoredDuringExecution = []corev1.PreferredSchedulingTerm{{Weight: 100, Preference: preferred}}
	}
}

// BuildSelector returns the labels of the nodes that may run the build.
func (w *Want) BuildSelector() map[string]string {
	selector := map[string]string{corev1.LabelOSStable: "linux"}
	for _, labels := range []map[string]v1beta1.LabelValue{w.Match.Recipe.Build.Selector, w.Match.Recipe.HeadersFrom} {
		for key, value := range labels {
			selector[key] = string(value)
		}
	}
	if w.Recorded.Architecture != "" {
		selector[corev1.LabelArchStable] = w.Recorded.Architecture
	}
	return selector
}

func (p *podBuilder) forSigning(spec *v1beta1.Sign) {
	p.Containers[0].SecurityContext = &corev1.SecurityContext{
		RunAsUser: new(int64(64535)), RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
		Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}, SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	p.mountSecret("signing-key", spec.KeySecret.Name, path.Dir(KeyFile), true, path.Base(KeyFile))
	p.mountSecret("signing-cert", spec.CertSecret.Name, path.Dir(CertFile), true, path.Base(CertFile))
}
