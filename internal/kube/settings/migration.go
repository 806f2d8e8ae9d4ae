package settings

import (
	"reflect"

	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// An installation of format 1 has no Secret with the last valid settings. Its Helm release has them, among its
// values and with every default filled in.

// fromRelease returns nil if the release's settings are not valid.
func fromRelease(values Values) *Stored {
	delete(values, "internal")
	// The values came from JSON, so they can be encoded.
	encoded, _ := text.YAML(withoutDefaults(values, WithDefaults(nil)))
	stored, err := Parse(map[string]string{module.ValuesKey: string(encoded)})
	if err != nil {
		return nil
	}
	return &stored
}

// withoutDefaults leaves what the user must have set, so that the rest goes on
// following the defaults of later versions.
func withoutDefaults(values, defaults Values) Values {
	set := Values{}
	for name, value := range values {
		below, isObject := value.(Values)
		belowDefaults, _ := defaults[name].(Values)
		if isObject && len(belowDefaults) > 0 {
			value = withoutDefaults(below, belowDefaults)
		}
		if !reflect.DeepEqual(values[name], defaults[name]) {
			set[name] = value
		}
	}
	return set
}
