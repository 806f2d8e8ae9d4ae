package adapter

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"sync"

	sdkpkg "github.com/deckhouse/module-sdk/pkg"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/text"
)

const internal = module.ValuesKey + ".internal."

// stagedValues makes each change on a draft, and gives the runtime only the keys
// that end up different. The runtime compares bytes, so it would take any struct
// for a change, and then validate and copy all the values.
type stagedValues struct {
	sdkpkg.PatchableValuesCollector
	t        *transaction
	writable string
	large    *LargeValues
	// whole is the values with no placeholder among them.
	whole func() string
	// draft has the keys below internal that the run has touched. One that is nil is removed.
	draft map[string]any
}

func stageValues(
	values sdkpkg.PatchableValuesCollector, writable string, large *LargeValues, t *transaction,
) (*stagedValues, error) {
	var replacements []string
	var lists [][]byte
	for _, key := range LargeKeys {
		if placeholder := values.Get(internal + key); placeholder.Type == gjson.String {
			encoded, kept := large.contents()[placeholder.Str]
			if !kept {
				return nil, errors.New("the values have changed since this run began")
			}
			replacements, lists = append(replacements, placeholder.Raw), append(lists, encoded)
		}
	}
	whole := sync.OnceValue(func() string {
		all := values.Get("@this").Raw
		for i, placeholder := range replacements {
			all = strings.ReplaceAll(all, placeholder, string(lists[i]))
		}
		return all
	})
	return &stagedValues{PatchableValuesCollector: values, t: t, writable: writable, large: large, whole: whole,
		draft: map[string]any{}}, nil
}

var plainKey = regexp.MustCompile(`^\w+$`)

// Get puts the long values together with the others only for a path that may lead to them.
func (v *stagedValues) Get(path string) gjson.Result {
	if key, below := strings.CutPrefix(path, internal); below && plainKey.MatchString(key) && !v.large.keeps(key) {
		return v.held(key)
	}
	return gjson.Get(v.whole(), path)
}

func (v *stagedValues) GetRaw(path string) any { return v.Get(path).Value() }

func (v *stagedValues) Exists(path string) bool {
	return v.PatchableValuesCollector.Exists(path) || v.Get(path).Exists()
}

func (v *stagedValues) GetOk(path string) (gjson.Result, bool) {
	value := v.Get(path)
	return value, value.Exists()
}

func (v *stagedValues) ArrayCount(path string) (int, error) {
	value := v.Get(path)
	if !value.IsArray() {
		return 0, fmt.Errorf("%s: want a list", path)
	}
	return len(value.Array()), nil
}

func (v *stagedValues) Set(path string, value any) {
	encoded, err := json.Marshal(value)
	if err == nil {
		err = v.edit(path, func(fields []string) error {
			return v.set(fields, text.SafeForYAML(encoded), path == v.writable)
		})
	}
	if err != nil {
		v.t.fail("%s: %w", path, err)
	}
}

func (v *stagedValues) set(fields []string, encoded []byte, wantsObject bool) error {
	if key := fields[0]; len(fields) == 1 && v.large.keeps(key) {
		v.draft[key] = placeholderFor(key, encoded)
		v.t.later(func() { v.large.put(key, encoded, v.held(key).Str) })
		return nil
	}
	var plain any
	if err := json.Unmarshal(encoded, &plain); err != nil {
		return err
	}
	if _, isObject := plain.(map[string]any); wantsObject && !isObject {
		return errors.New("want an object")
	}
	return setField(v.draft, fields, plain)
}

// held is what the runtime has of a key below internal.
func (v *stagedValues) held(key string) gjson.Result {
	return v.PatchableValuesCollector.Get(internal + key)
}

func (v *stagedValues) Remove(path string) {
	err := v.edit(path, func(fields []string) error {
		if unstructured.RemoveNestedField(v.draft, fields...); len(fields) == 1 {
			v.draft[fields[0]] = nil
		}
		return nil
	})
	if err != nil {
		v.t.fail("%s: %w", path, err)
	}
}

func (v *stagedValues) edit(path string, edit func(fields []string) error) error {
	if !strings.HasPrefix(path+".", v.writable+".") || !strings.HasPrefix(path, internal) {
		return errors.New("this hook may write only below " + v.writable)
	}
	fields := strings.Split(strings.TrimPrefix(path, internal), ".")
	if _, touched := v.draft[fields[0]]; !touched && len(fields) > 1 {
		v.draft[fields[0]] = v.held(fields[0]).Value()
	}
	return edit(fields)
}

// setField makes the objects on the way that are missing.
func setField(object map[string]any, fields []string, value any) error {
	if len(fields) == 1 {
		object[fields[0]] = value
		return nil
	}
	if object[fields[0]] == nil {
		object[fields[0]] = map[string]any{}
	}
	below, ok := object[fields[0]].(map[string]any)
	if !ok {
		return errors.New(fields[0] + " is not an object")
	}
	return setField(below, fields[1:], value)
}

func (v *stagedValues) commit() {
	for key, value := range v.draft {
		if value == nil {
			v.PatchableValuesCollector.Remove(internal + key)
		} else if !reflect.DeepEqual(v.held(key).Value(), value) {
			v.PatchableValuesCollector.Set(internal+key, value)
		}
	}
}
