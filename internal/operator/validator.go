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

// maxMessageLength limits the validation errors in a ModuleConfig's status.
const maxMessageLength = 2000

// SettingsValidator checks the settings of a ModuleConfig, and decides which settings the module runs with.
type SettingsValidator struct {
	schemas *validation.SchemaStorage
}

// NewSettingsValidator reads the schemas of the module in moduleDir.
func NewSettingsValidator(moduleDir string) (*SettingsValidator, error) {
	config, values, err := utils.ReadOpenAPIFiles(filepath.Join(moduleDir, "openapi"))
	if err != nil {
		return nil, err
	}
	if config == nil {
		return nil, fmt.Errorf("%s holds no module: it has no openapi/config-values.yaml", moduleDir)
	}
	schemas, err := validation.NewSchemaStorage(config, values)
	return &SettingsValidator{schemas: schemas}, err
}

// Status returns the status that a ModuleConfig should have. Its AcceptedSettings are the settings to run with:
// those of the spec if they are valid, and otherwise the last that were.
func (v *SettingsValidator) Status(config *deckhouse.ModuleConfig) deckhouse.ModuleConfigStatus {
	status := *config.Status.DeepCopy()
	condition := metav1.Condition{
		Type:               deckhouse.ConditionSettingsValid,
		Status:             metav1.ConditionTrue,
		Reason:             "Valid",
		ObservedGeneration: config.Generation,
	}
	if err := v.checkSpec(&config.Spec); err == nil {
		status.AcceptedSettings = config.Spec.Settings
	} else {
		condition.Status, condition.Reason = metav1.ConditionFalse, "InvalidSettings"
		problems := statusmsg.Clip(err.Error(), maxMessageLength)
		condition.Message = problems + "; the last valid settings are still in use"
		// An earlier release may have accepted settings that this one does not.
		// addon-operator would refuse to start with them, so the defaults are used instead.
		if v.checkSettings(status.AcceptedSettings) != nil {
			status.AcceptedSettings = nil
		}
	}
	status.Message = condition.Message
	meta.SetStatusCondition(&status.Conditions, condition)
	return status
}

func (v *SettingsValidator) checkSpec(spec *deckhouse.ModuleConfigSpec) error {
	hasSettings := spec.Settings != nil && string(spec.Settings.Raw) != "{}"
	switch {
	case spec.Version == 0 && hasSettings:
		return fmt.Errorf("spec.version: it is required with spec.settings; set it to %d", settings.Version)
	case spec.Version != 0 && spec.Version != settings.Version:
		return fmt.Errorf("spec.version: %d is unknown, and the latest is %d", spec.Version, settings.Version)
	}
	return v.checkSettings(spec.Settings)
}

func (v *SettingsValidator) checkSettings(raw *runtime.RawExtension) error {
	if raw == nil {
		return nil
	}
	values, err := valuesOf(raw)
	if err != nil {
		return err
	}
	// The library starts the path in each of its messages with this name.
	const root = "spec.settings"
	err = v.schemas.ValidateConfigValues(root, utils.Values{root: values})
	if all, ok := errors.AsType[multiError](err); ok {
		return onOneLine(all)
	}
	// settings.Check finds the same problems as the schema's validation rules.
	// Its error is preferred, because it quotes the wrong value.
	return cmp.Or(settings.Check(raw.Raw), err)
}

// multiError is the error in which the library lists each violation of the schema.
type multiError interface {
	error
	WrappedErrors() []error
}

// onOneLine joins the messages in sorted order, so that the same settings always give the same status.
func onOneLine(all multiError) error {
	var messages []string
	for _, one := range all.WrappedErrors() {
		messages = append(messages, strings.Replace(one.Error(), " in body", "", 1))
	}
	slices.Sort(messages)
	return errors.New(strings.Join(messages, "; "))
}

func valuesOf(raw *runtime.RawExtension) (utils.Values, error) {
	if raw == nil {
		return utils.Values{}, nil
	}
	return utils.NewValuesFromBytes(raw.Raw)
}
