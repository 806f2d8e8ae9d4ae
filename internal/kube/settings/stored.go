package settings

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	yamlv3 "gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/change"
	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// The keys of the ConfigMap, beside module.ValuesKey.
const (
	EnabledKey = module.ValuesKey + "Enabled"
	GlobalKey  = "global"
)

// ConfigMap holds the settings that the user wants, in the operator's namespace.
func ConfigMap(namespace string) object.VersionedRef {
	return object.V1("", "ConfigMap", namespace, module.Name)
}

// LastValid holds a copy of the last that were put in force. It is a Secret because
// every version of the operator has had the right to write those.
func LastValid(namespace string) object.VersionedRef {
	return object.V1("", "Secret", namespace, module.Name+"-settings")
}

// Stored is a valid settings ConfigMap.
type Stored struct {
	derive.Settings
	// Values and Global have no defaults filled in.
	Values, Global Values
	Disabled       bool
	// Data has the known keys as they were written, and Ignored names the others.
	Data    map[string]string
	Ignored []string
}

// Parse reads a ConfigMap's data.
func Parse(data map[string]string) (stored Stored, err error) {
	stored.Data = map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if key == module.ValuesKey || key == EnabledKey || key == GlobalKey {
			stored.Data[key] = data[key]
		} else {
			stored.Ignored = append(stored.Ignored, key)
		}
	}
	// A misspelled key must not pass for a wish to have the defaults.
	if _, has := data[module.ValuesKey]; !has && len(stored.Ignored) > 0 {
		return Stored{}, fmt.Errorf("it has key %q, and none that is named %s", stored.Ignored[0], module.ValuesKey)
	}
	enabled, has := data[EnabledKey]
	if stored.Disabled = enabled == "false"; has && !stored.Disabled && enabled != "true" {
		return Stored{}, fmt.Errorf("%s: want true or false, got %s", EnabledKey, object.Describe(enabled))
	}
	if stored.Global, err = section(data, GlobalKey); err != nil {
		return Stored{}, err
	}
	if stored.Values, err = section(data, module.ValuesKey); err == nil {
		stored.Values, err = Merge(newLayer(module.ValuesKey, stored.Values))
	}
	if err == nil {
		stored.Settings, err = Read(stored.Values)
	}
	return stored, err
}

// section reads YAML 1.2, as addon-operator does: an unquoted "no" stays text.
func section(data map[string]string, key string) (values Values, err error) {
	for decoder := yamlv3.NewDecoder(strings.NewReader(data[key])); ; {
		var document Values
		switch err = decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return values, nil
		case err != nil || document == nil:
		case values != nil:
			err = errors.New("it has more than one YAML document")
		default:
			values, err = asJSON(document)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
	}
}

// DataOf returns the data of a ConfigMap.
func DataOf(configMap *unstructured.Unstructured) map[string]string {
	data, _, _ := unstructured.NestedStringMap(configMap.Object, "data")
	return data
}

// Enabled returns the same settings without the switch that disables the module.
func (s Stored) Enabled() Stored {
	s.Disabled, s.Data = false, maps.Clone(s.Data)
	delete(s.Data, EnabledKey)
	return s
}

// Remember is the write that keeps these as the last valid settings.
func (s Stored) Remember(namespace string) change.Write {
	data := map[string]any{}
	for key, value := range s.Data {
		data[key] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	secret := LastValid(namespace).Object()
	secret.Object["data"] = data
	return change.Write{Action: change.Store, Object: secret}
}
