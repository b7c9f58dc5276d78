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

// Configs follows NodeModulesConfigs. They are most of what a run is handed, so the filter packs them into lines of JSON:
// the config less its lists, the entries of the spec, and each loaded module less what its entry says already.
// The engine passes a string on far faster than an object, and the entries, which most nodes share, are decoded once.
//
// A number cannot be packed. So the two generations go beside the string, the durations of loads are left out,
// and the rare config that has a tolerationSeconds is passed on as an object.
var Configs = pkg.KubernetesConfig{
	Name:       "configs",
	APIVersion: v1beta1.GroupVersion.String(),
	Kind:       v1beta1.KindNodeModulesConfig,
	JqFilter: `def metadata: .metadata | {name, uid, resourceVersion, ownerReferences: [.ownerReferences[]? | {uid}]};
	def item: {namespace, name, config, version, serviceAccountName, imageRepoSecret, tolerations};
	def loaded: item + {bootId, repairedDrift, lastTransitionTime, imageDigest};
	def lines: (.spec.modules // []) as $entries | .status.bootId as $boot |
		{metadata: metadata, spec: {keep: .spec.keep}, status: (.status | {bootId, pending})},
		.spec.modules,
		(.status.modules // [] | to_entries[] | $entries[.key] as $entry | .value |
			if .bootId == $boot and .repairedDrift == null and item == ($entry | item)
			then [.lastTransitionTime, .imageDigest] else [loaded] end);
	{generation: .metadata.generation, observedGeneration: .status.observedGeneration} +
	if any((.spec, .status).modules[]?.tolerations[]?; has("tolerationSeconds"))
	then {object: {metadata: metadata, spec, status: (.status | {bootId, pending, modules: [.modules[]? | loaded]})}}
	else {packed: ([lines | tojson] | join("\n")` + configPhrases.filter() + `)} end`,
}

// unpacker decodes each distinct line once. The configs that it returns share memory, and are only to be read.
type unpacker struct {
	specs map[string][]v1beta1.NodeModuleSpec
	loads map[string]load
}

// load is what a loaded module adds to its entry.
type load struct {
	time   metav1.Time
	digest string
}

func (u *unpacker) unpack(packed string) (*v1beta1.NodeModulesConfig, error) {
	lines := strings.Split(packed, "\n")
	if len(lines) < 2 {
		return nil, errors.New("a config is not in its packed form")
	}
	head, entries, loaded := lines[0], lines[1], lines[2:]
	config := &v1beta1.NodeModulesConfig{}
	if err := json.Unmarshal([]byte(head), config); err != nil {
		return nil, err
	}
	var known bool
	if config.Spec.Modules, known = u.specs[entries]; !known {
		if err := json.Unmarshal([]byte(entries), &config.Spec.Modules); err != nil {
			return nil, err
		}
		u.specs[entries] = config.Spec.Modules
	}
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

func (u *unpacker) unpackLoaded(config *v1beta1.NodeModulesConfig, line string) (loaded v1beta1.NodeModuleStatus, err error) {
	if strings.HasPrefix(line, "[{") {
		err = json.Unmarshal([]byte(line), &[]any{&loaded})
		return loaded, err
	}
	entry := &config.Spec.Modules[len(config.Status.Modules)]
	l, known := u.loads[line]
	if !known {
		err = json.Unmarshal([]byte(line), &[]any{&l.time, &l.digest})
		u.loads[strings.Clone(line)] = l
	}
	return v1beta1.NodeModuleStatus{ModuleItem: entry.ModuleItem, Config: entry.Config, BootID: config.Status.BootID, LastTransitionTime: l.time, ImageDigest: l.digest}, err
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
	packed, err := configPhrases.expand(filtered.Get("packed").Str)
	if err != nil {
		return nil, err
	}
	return u.unpack(packed)
}

func decodeConfigs(snapshots pkg.Snapshots) ([]*v1beta1.NodeModulesConfig, error) {
	u := &unpacker{specs: map[string][]v1beta1.NodeModuleSpec{}, loads: map[string]load{}}
	return decodeWith(snapshots, Configs.Name, u.read)
}
