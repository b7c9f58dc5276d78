package operator

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flant/addon-operator/pkg/utils"
	"github.com/flant/addon-operator/pkg/values/validation"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kernelmodules/kernel-modules/internal/controller/settings"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/deckhouse"
)

// Judge decides which settings are in force.
type Judge struct {
	schemas *validation.SchemaStorage
}

// NewJudge reads the schemas of the module in moduleDir.
func NewJudge(moduleDir string) (*Judge, error) {
	config, values, err := utils.ReadOpenAPIFiles(filepath.Join(moduleDir, "openapi"))
	if err != nil {
		return nil, err
	}
	if config == nil {
		return nil, fmt.Errorf("%s holds no module", moduleDir)
	}
	schemas, err := validation.NewSchemaStorage(config, values)
	return &Judge{schemas: schemas}, err
}

// Status returns the status that a ModuleConfig should have. Its AcceptedSettings are those to run with.
func (j *Judge) Status(config *deckhouse.ModuleConfig) deckhouse.ModuleConfigStatus {
	status := *config.Status.DeepCopy()
	condition := metav1.Condition{Type: deckhouse.ConditionSettingsValid, Status: metav1.ConditionTrue, Reason: "Valid", ObservedGeneration: config.Generation}
	if err := j.check(&config.Spec); err == nil {
		status.AcceptedSettings = config.Spec.Settings
	} else {
		condition.Status, condition.Reason = metav1.ConditionFalse, "InvalidSettings"
		condition.Message = statusmsg.Clip(err.Error(), 2000) + "; the last good settings stay"
		// The engine would not start with settings that an earlier release accepted and this one does not.
		if j.checkSettings(status.AcceptedSettings) != nil {
			status.AcceptedSettings = nil
		}
	}
	status.Message = condition.Message
	meta.SetStatusCondition(&status.Conditions, condition)
	return status
}

func (j *Judge) check(spec *deckhouse.ModuleConfigSpec) error {
	hasSettings := spec.Settings != nil && string(spec.Settings.Raw) != "{}"
	switch {
	case spec.Version == 0 && hasSettings:
		return fmt.Errorf("spec.version: settings need it, and the latest is %d", settings.Version)
	case spec.Version != 0 && spec.Version != settings.Version:
		return fmt.Errorf("spec.version: %d is unknown, and the latest is %d", spec.Version, settings.Version)
	}
	return j.checkSettings(spec.Settings)
}

func (j *Judge) checkSettings(raw *runtime.RawExtension) error {
	if raw == nil {
		return nil
	}
	values, err := valuesOf(raw)
	if err != nil {
		return err
	}
	// The name is what the messages call the root.
	const root = "spec.settings"
	err = j.schemas.ValidateConfigValues(root, utils.Values{root: values})
	if all, ok := errors.AsType[multiError](err); ok {
		var messages []string
		for _, one := range all.WrappedErrors() {
			messages = append(messages, strings.Replace(one.Error(), " in body", "", 1))
		}
		slices.Sort(messages)
		return errors.New(strings.Join(messages, "; "))
	}
	// The schema's own rules find the same faults, but cannot quote the value.
	return cmp.Or(settings.Check(raw.Raw), err)
}

type multiError interface {
	error
	WrappedErrors() []error
}

func valuesOf(raw *runtime.RawExtension) (utils.Values, error) {
	if raw == nil {
		return utils.Values{}, nil
	}
	return utils.NewValuesFromBytes(raw.Raw)
}
