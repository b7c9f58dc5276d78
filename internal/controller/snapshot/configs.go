package snapshot

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/deckhouse/module-sdk/pkg"
	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// loginsID is the jq that keeps, of a config's annotations, only the ID of its logins.
const loginsID = `if . then with_entries(select(.key == "` + v1beta1.LoginsAnnotation + `") | .value |= split(" ")[0])
	else null end`

// Configs follows NodeModulesConfigs. They are most of what a run is given, so the filter packs each into one string.
// addon-operator passes a string on much faster than an object. The string has these lines of JSON:
//
//  1. The object without its lists of modules and policies.
//  2. The entries of the spec. Most nodes have the same line here, so it is decoded only once.
//  3. The policies of the spec and of the status. The same is true of this line.
//  4. One line for each loaded module. If the module is as its entry says, the line has only the time, the digest and
//     the dependencies.
//
// A filter must not serialise a number. So the two generations are passed beside the string, the durations of loads
// are left out, and the rare object that has a tolerationSeconds is not packed at all.
var Configs = pkg.KubernetesConfig{
	Name:       "configs",
	APIVersion: v1beta1.GroupVersion.String(),
	Kind:       v1beta1.KindNodeModulesConfig,
	JqFilter: `def metadata: .metadata | {name, uid, resourceVersion, ownerReferences: [.ownerReferences[]? | {uid}],
		annotations: (.annotations | ` + loginsID + `)};
	def item: {namespace, name, config, version, serviceAccountName, imageRepoSecret, tolerations};
	def loaded: item + {bootId, repairedDrift, lastTransitionTime, imageDigest, dependencies};
	def lines: (.spec.modules // []) as $entries | .status.bootId as $boot |
		{metadata: metadata, spec: (.spec | {keep, unloading, suspended}),
			status: (.status | {bootId, pending, nextBoot, publicKey})},
		.spec.modules,
		{spec: .spec.policies, status: .status.policies},
		(.status.modules // [] | to_entries[] | $entries[.key] as $entry | .value |
			if .bootId == $boot and .repairedDrift == null and item == ($entry | item)
			then [.lastTransitionTime, .imageDigest, .dependencies] else [loaded] end);
	{generation: .metadata.generation, observedGeneration: .status.observedGeneration} +
	if any((.spec, .status).modules[]?.tolerations[]?; has("tolerationSeconds"))
	then {object: {metadata: metadata, spec,
		status: (.status | {bootId, pending, nextBoot, publicKey, policies, modules: [.modules[]? | loaded]})}}
	else {packed: ([lines | tojson] | join("\n"))} end`,
}

// unpacker decodes each distinct line once. The objects that it returns share memory, so they must not be changed.
type unpacker struct {
	specs    map[string][]v1beta1.NodeModuleSpec
	loads    map[string]load
	policies map[string]policies
}

type policies struct {
	Spec   []v1beta1.NodePolicy   `json:"spec"`
	Status []v1beta1.PolicyReport `json:"status"`
}

// load is what a loaded module adds to its entry.
type load struct {
	time         metav1.Time
	digest       string
	dependencies []string
}

func (u *unpacker) unpack(packed string) (*v1beta1.NodeModulesConfig, error) {
	lines := strings.Split(packed, "\n")
	if len(lines) < 3 {
		return nil, errors.New("a config is not in its packed form")
	}
	head, loaded := lines[0], lines[3:]
	config := &v1beta1.NodeModulesConfig{}
	if err := json.Unmarshal([]byte(head), config); err != nil {
		return nil, err
	}
	entries, entriesErr := decodeOnce(u.specs, lines[1])
	both, policiesErr := decodeOnce(u.policies, lines[2])
	if err := errors.Join(entriesErr, policiesErr); err != nil {
		return nil, err
	}
	config.Spec.Modules, config.Spec.Policies, config.Status.Policies = entries, both.Spec, both.Status
	config.Status.Modules = slices.Grow(config.Status.Modules, len(loaded))
	for _, line := range loaded {
		module, err := u.unpackLoaded(config, line)
		if err != nil {
			return nil, err
		}
		config.Status.Modules = append(config.Status.Modules, module)
	}
	return config, nil
}

func decodeOnce[T any](known map[string]T, line string) (value T, err error) {
	value, isKnown := known[line]
	if !isKnown {
		err = json.Unmarshal([]byte(line), &value)
		known[line] = value
	}
	return value, err
}

// unpackLoaded decodes the next loaded module. Its line is either [whole module] or [time, digest, dependencies].
func (u *unpacker) unpackLoaded(
	config *v1beta1.NodeModulesConfig, line string,
) (loaded v1beta1.NodeModuleStatus, err error) {
	if strings.HasPrefix(line, "[{") {
		err = json.Unmarshal([]byte(line), &[]any{&loaded})
		return loaded, err
	}
	entry := &config.Spec.Modules[len(config.Status.Modules)]
	l, known := u.loads[line]
	if !known {
		err = json.Unmarshal([]byte(line), &[]any{&l.time, &l.digest, &l.dependencies})
		u.loads[strings.Clone(line)] = l
	}
	return v1beta1.NodeModuleStatus{
		ModuleItem:         entry.ModuleItem,
		Config:             entry.Config,
		BootID:             config.Status.BootID,
		LastTransitionTime: l.time,
		ImageDigest:        l.digest,
		Dependencies:       l.dependencies,
	}, err
}

func (u *unpacker) read(snapshot pkg.Snapshot) (*v1beta1.NodeModulesConfig, error) {
	// gjson reads a long string far faster than encoding/json does.
	filtered := gjson.Parse(snapshot.String())
	config, err := u.decode(filtered)
	if err != nil {
		return nil, err
	}
	config.Generation = filtered.Get("generation").Int()
	config.Status.ObservedGeneration = filtered.Get("observedGeneration").Int()
	return config, nil
}

func (u *unpacker) decode(filtered gjson.Result) (*v1beta1.NodeModulesConfig, error) {
	if object := filtered.Get("object"); object.Exists() {
		config := &v1beta1.NodeModulesConfig{}
		return config, json.Unmarshal([]byte(object.Raw), config)
	}
	return u.unpack(filtered.Get("packed").Str)
}

func decodeConfigs(snapshots pkg.Snapshots) ([]*v1beta1.NodeModulesConfig, error) {
	u := &unpacker{
		specs: map[string][]v1beta1.NodeModuleSpec{}, loads: map[string]load{}, policies: map[string]policies{},
	}
	return decodeWith(snapshots, Configs.Name, u.read)
}
