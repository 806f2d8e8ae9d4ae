package object

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Decode fills into from an object's content. If a field does not fit, the
// error names it, and into holds all the others.
func Decode[T any](content map[string]any, into *T) error {
	if runtime.DefaultUnstructuredConverter.FromUnstructured(content, into) == nil {
		return nil
	}
	// The converter stops at the first bad field and does not say which it was.
	misfits, err := Fit(content, into)
	for _, misfit := range misfits {
		if !misfit.Unknown() {
			return misfit
		}
	}
	return err
}

// Encode turns a plain struct into an object's content. Unlike the converter, it honours omitzero.
func Encode(plain any) (content map[string]any) {
	encoded, _ := json.Marshal(plain)
	_ = utiljson.Unmarshal(encoded, &content)
	return content
}

// Misfit is a field that a struct has no place for.
type Misfit struct {
	Path  string
	Value any
	// Want describes the type that would fit. It is empty for an unknown field.
	Want string
	// Field is an unknown field's name, and Known the names allowed beside it.
	Field string
	Known []string
}

// Unknown reports whether the field's name is at fault, not its value.
func (m Misfit) Unknown() bool { return m.Want == "" }

func (m Misfit) Error() string {
	if m.Unknown() {
		return m.Path + ": unknown field"
	}
	return fmt.Sprintf("%s: want %s, got %s", m.Path, m.Want, Describe(m.Value))
}

// Fit fills into with the fields of content that fit it, and returns the rest.
func Fit[T any](content map[string]any, into *T) ([]Misfit, error) {
	var f fitter
	fitting, _ := f.fit(content, reflect.TypeFor[T](), "").(map[string]any)
	*into = *new(T)
	return f.misfits, runtime.DefaultUnstructuredConverter.FromUnstructured(fitting, into)
}

// Describe shows a value in a message, on one short line.
func Describe(value any) string {
	switch value := value.(type) {
	case map[string]any:
		return "an object"
	case []any:
		return "a list"
	case string:
		return fmt.Sprintf("%.60q", value)
	default:
		return fmt.Sprint(value)
	}
}

// Described is a type with its own JSON decoding that can say what it accepts.
type Described interface {
	json.Unmarshaler
	Wants() string
}

type fitter struct{ misfits []Misfit }

// fit returns a copy of value in which whatever does not fit t is nil.
func (f *fitter) fit(value any, t reflect.Type, path string) any {
	if value == nil || t.Kind() == reflect.Interface {
		return value
	}
	if t.Kind() == reflect.Pointer {
		return f.fit(value, t.Elem(), path)
	}
	if want := wanted(value, t); want != "" {
		f.misfits = append(f.misfits, Misfit{Path: path, Value: value, Want: want})
		return nil
	}
	switch value := value.(type) {
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = f.fit(item, t.Elem(), path+"["+strconv.Itoa(i)+"]")
		}
		return items
	case map[string]any:
		return f.fitFields(value, t, path)
	default:
		return value
	}
}

func (f *fitter) fitFields(value map[string]any, t reflect.Type, path string) map[string]any {
	fitting := make(map[string]any, len(value))
	fields := jsonFields(t)
	for _, name := range slices.Sorted(maps.Keys(value)) {
		at := strings.TrimPrefix(path+"."+name, ".")
		if t.Kind() == reflect.Map {
			fitting[name] = f.fit(value[name], t.Elem(), at)
		} else if field, known := fields[name]; known {
			fitting[name] = f.fit(value[name], field, at)
		} else {
			f.misfits = append(f.misfits, Misfit{
				Path: at, Value: value[name], Field: name, Known: slices.Sorted(maps.Keys(fields)),
			})
		}
	}
	return fitting
}

// wanted describes t if value is not of that type, and is empty if it is.
func wanted(value any, t reflect.Type) string {
	var fits bool
	var want string
	if custom, ok := reflect.New(t).Interface().(Described); ok {
		encoded, err := json.Marshal(value)
		fits, want = err == nil && custom.UnmarshalJSON(encoded) == nil, custom.Wants()
	} else {
		fits, want = fitsKind(value, t.Kind())
	}
	if fits {
		return ""
	}
	return want
}

func fitsKind(value any, kind reflect.Kind) (fits bool, want string) {
	switch kind {
	case reflect.String:
		return is[string](value), "a string"
	case reflect.Bool:
		return is[bool](value), "true or false"
	case reflect.Slice:
		return is[[]any](value), "a list"
	case reflect.Struct, reflect.Map:
		return is[map[string]any](value), "an object"
	default:
		number, isFloat := value.(float64)
		return is[int64](value) || isFloat && number == math.Trunc(number), "an integer"
	}
}

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}

// FieldsOf returns the JSON names of a struct's fields, in order.
func FieldsOf[T any]() []string { return slices.Sorted(maps.Keys(jsonFields(reflect.TypeFor[T]()))) }

func jsonFields(t reflect.Type) map[string]reflect.Type {
	if t.Kind() != reflect.Struct {
		return nil
	}
	fields := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = field.Type
		}
	}
	return fields
}

// Within reports whether the path of a field is parent, or lies below it.
func Within(path, parent string) bool {
	rest, ok := strings.CutPrefix(path, parent)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}
