package overlay

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// Difference is one field that changes. A value that is absent is nil.
type Difference struct {
	Path     string
	From, To any
}

// Within reports whether the field is at one of the paths, or below it.
func (d Difference) Within(paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return object.Within(d.Path, path) })
}

// Empty reports whether no more than an empty object or list comes or goes.
func (d Difference) Empty() bool { return isEmpty(d.From) && isEmpty(d.To) }

func isEmpty(value any) bool {
	object, isObject := value.(fields)
	list, isList := value.([]any)
	return value == nil || isObject && len(object) == 0 || isList && len(list) == 0
}

// Open reports whether it may be no more than a variable that something substitutes before it is applied.
func (d Difference) Open() bool {
	return object.Placeholder.MatchString(fmt.Sprint(d.To)) && !object.Placeholder.MatchString(fmt.Sprint(d.From))
}

// String names the field and not its values, which may be secrets, and may end up in a pull request.
func (d Difference) String() string {
	switch {
	case d.From == nil:
		return d.Path + " is added"
	case d.To == nil:
		return d.Path + " is removed"
	default:
		return d.Path + " changes"
	}
}

// Diff lists the fields that differ. An empty object or list is a value, since for some fields it switches
// a feature on. A duration may be spelled in any way.
func Diff(before, after any) []Difference { return diff("", before, after) }

func diff(path string, before, after any) (differences []Difference) {
	from, to := split(before), split(after)
	fromList, _ := before.([]any)
	toList, _ := after.([]any)
	switch {
	case reflect.DeepEqual(before, after):
	case isEmpty(before) && isEmpty(after):
		differences = []Difference{{path, before, after}}
	case len(fromList) > 0 && len(fromList) == len(toList) && (from.key == "" || to.key == ""):
		for i := range fromList {
			differences = append(differences, diff(fmt.Sprintf("%s[%d]", path, i), fromList[i], toList[i])...)
		}
	case (from.values != nil || isEmpty(before)) && (to.values != nil || isEmpty(after)):
		for _, name := range union(to, from) {
			at := strings.TrimPrefix(path+"."+name, ".")
			if from.key != "" || to.key != "" {
				if at = path + "[" + name + "]"; from.values[name] == nil || to.values[name] == nil {
					differences = append(differences, Difference{at, from.values[name], to.values[name]})
					continue
				}
			}
			differences = append(differences, diff(at, from.values[name], to.values[name])...)
		}
		if len(differences) == 0 && from.key != "" && to.key != "" && !slices.Equal(from.names, to.names) {
			differences = append(differences, Difference{path, before, after})
		}
	case !alike(before, after):
		differences = append(differences, Difference{path, before, after})
	}
	return differences
}

// Nulls lists the fields below a path that are null, which Diff takes for absent.
func Nulls(path string, value any) (paths []string) {
	items, _ := value.([]any)
	for _, item := range items {
		paths = append(paths, Nulls(path+"[]", item)...)
	}
	object, _ := value.(fields)
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if object[name] == nil {
			paths = append(paths, path+"."+name)
		}
		paths = append(paths, Nulls(path+"."+name, object[name])...)
	}
	return paths
}

func alike(a, b any) bool {
	first, firstErr := time.ParseDuration(fmt.Sprint(a))
	second, secondErr := time.ParseDuration(fmt.Sprint(b))
	// Numbers of JSON and of YAML may differ in their Go type.
	_, isText := a.(string)
	_, alsoText := b.(string)
	return isText && alsoText && firstErr == nil && secondErr == nil && first == second ||
		!isText && !alsoText && reflect.TypeOf(a) != reflect.TypeOf(b) && fmt.Sprint(a) == fmt.Sprint(b)
}

// parts are the fields of an object, or the items of a list that each have a name of their own.
type parts struct {
	// key is the field that names a list's items. It is empty for an object.
	key   string
	names []string
	// values is nil for anything else.
	values fields
}

func split(value any) parts {
	if object, is := value.(fields); is {
		return parts{names: slices.Sorted(maps.Keys(object)), values: object}
	}
	items, _ := value.([]any)
	for _, key := range []string{"name", "class"} {
		named := parts{key: key, values: fields{}}
		for _, item := range items {
			object, _ := item.(fields)
			if name, has := object[key].(string); has {
				named.names, named.values[name] = append(named.names, name), item
			}
		}
		if len(items) > 0 && len(named.values) == len(items) {
			return named
		}
	}
	return parts{}
}

func union(first, second parts) []string {
	return append(slices.Clone(first.names), slices.DeleteFunc(slices.Clone(second.names),
		func(name string) bool { _, has := first.values[name]; return has })...)
}

func (p parts) join() any {
	if p.key == "" {
		return p.values
	}
	items := make([]any, len(p.names))
	for i, name := range p.names {
		items[i] = p.values[name]
	}
	return items
}
