package schemas_test

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nodemanager/node-manager/test/rig"
)

type (
	object = map[string]any
	schema = apiextensionsv1.JSONSchemaProps
)

// firstItem is the step of a path into a list.
const firstItem = "[0]"

// field is one node of a schema. It has the steps to it, and the schema after each step.
type field struct {
	steps   []string
	schemas []schema
}

func (f field) String() string {
	return strings.ReplaceAll(strings.Join(f.steps, "."), "."+firstItem, firstItem)
}
func (f field) schema() schema { return f.schemas[len(f.schemas)-1] }

func (f field) child(step string, of schema) field {
	return field{append(slices.Clone(f.steps), step), append(slices.Clone(f.schemas), of)}
}

// children has made-up ones for an object whose schema leaves its fields open.
func (f field) children() (children []field) {
	node, text := f.schema(), schema{Type: "string"}
	properties, texts := node.Properties, schema{Type: "object", Properties: map[string]schema{"example": text}}
	switch {
	case node.Items != nil:
		return []field{f.child(firstItem, *node.Items.Schema)}
	case node.AdditionalProperties != nil:
		properties = map[string]schema{"example": *node.AdditionalProperties.Schema}
	case node.Type == "object" && len(properties) == 0 && f.steps[len(f.steps)-1] == "metadata":
		properties = map[string]schema{"labels": texts, "annotations": texts, "generateName": text}
	}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		children = append(children, f.child(name, properties[name]))
	}
	return children
}

// below lists all the fields below this one.
func (f field) below() (all []field) {
	for _, child := range f.children() {
		all = append(append(all, child), child.below()...)
	}
	return all
}

func get(value any, steps []string) any {
	for _, step := range steps {
		if items, _ := value.([]any); step == firstItem && len(items) > 0 {
			value = items[0]
		} else {
			fields, _ := value.(object)
			value = fields[step]
		}
	}
	return value
}

// put returns a copy that has the value at a path whose parent exists. Nil removes it.
func put(whole any, steps []string, value any) any {
	if len(steps) == 0 {
		return value
	}
	whole = runtime.DeepCopyJSONValue(whole)
	value = put(get(whole, steps[:1]), steps[1:], value)
	if items, isList := whole.([]any); isList && value == nil {
		return items[min(1, len(items)):]
	} else if isList {
		return append([]any{value}, items[min(1, len(items)):]...)
	}
	if whole.(object)[steps[0]] = value; value == nil {
		delete(whole.(object), steps[0])
	}
	return whole
}

// with returns a copy that has the field. What it lacks on the way comes from the live object, or is made up.
func with(base, live object, f field) object {
	for i := range f.steps {
		if at := (field{f.steps[:i+1], f.schemas[:i+1]}); get(base, at.steps) == nil {
			base = put(base, at.steps, sample(at, live, i == len(f.steps)-1)).(object)
		}
	}
	return base
}

// sample is a valid value. An object has its required fields, and one more if it is to be filled.
func sample(f field, live object, filled bool) any {
	if len(f.children()) == 0 {
		if has := get(live, f.steps); has != nil {
			return has
		}
		return values(f, nil)[0]
	}
	if f.schema().Items != nil {
		return []any{sample(f.children()[0], live, filled)}
	}
	made := object{}
	for _, child := range f.children() {
		if name := child.steps[len(child.steps)-1]; slices.Contains(f.schema().Required, name) || needed.MatchString(child.String()) {
			made[name] = sample(child, live, true)
		}
	}
	if first := f.children()[0]; filled && len(made) == 0 {
		made[first.steps[len(first.steps)-1]] = sample(first, live, true)
	}
	return made
}

// needed matches the fields that a webhook or a controller requires, and a schema does not.
var needed = regexp.MustCompile(`(Ref|remediationTemplate)\.(apiVersion|kind|name)$|kubeConfigPath$`)

// plausible has two values for the fields that do not take any text or number.
var plausible = []struct {
	path   *regexp.Regexp
	values [2]any
}{
	{regexp.MustCompile(`\.(version|kubernetesVersion)$`), [2]any{rig.Version, rig.NextVersion}},
	{regexp.MustCompile(`\.replicas$`), [2]any{int64(2), int64(1)}},
	{regexp.MustCompile(`(machineNaming|machineNamingStrategy)\.template$`), [2]any{"a-{{ .random }}", "b-{{ .random }}"}},
	{regexp.MustCompile(`Gates\[0\]\.conditionType$`), [2]any{"NodeHealthy", "NodeReady"}},
	{regexp.MustCompile(`Conditions\[0\]\.type$`), [2]any{"DiskReady", "RackReady"}},
	{regexp.MustCompile(`Conditions\[0\]\.status$`), [2]any{"False", "Unknown"}},
	{regexp.MustCompile(`\.nodeConditions$`), [2]any{"DiskPressure", "MemoryPressure"}},
	{regexp.MustCompile(`Range$`), [2]any{"[1-3]", "[1-4]"}},
	{regexp.MustCompile(`(emplateRef|remediationTemplate)\.apiVersion$`), [2]any{"example.com/v1", "example.com/v2"}},
	{regexp.MustCompile(`(emplateRef|remediationTemplate)\.kind$`), [2]any{"RebootTemplate", "ResetTemplate"}},
	{regexp.MustCompile(`strategy\.type$`), [2]any{"RollingUpdate", "Recreate"}},
	{regexp.MustCompile(`\.orchestrationType$`), [2]any{"Auto", "Manual"}},
	{regexp.MustCompile(`\.effect$`), [2]any{"NoSchedule", "PreferNoSchedule"}},
	{regexp.MustCompile(`\.operator$`), [2]any{"DoesNotExist", "NotIn"}},
	{regexp.MustCompile(`(variables|overrides)\[0\]\.name$`), [2]any{"size", "tier"}},
	{regexp.MustCompile(`classRef\.namespace$|classNamespace$`), [2]any{"classes", "more-classes"}},
	{regexp.MustCompile(`\.cidrBlocks\[0\]$`), [2]any{"10.1.0.0/16", "10.2.0.0/16"}},
	{regexp.MustCompile(`\.token$`), [2]any{"abcdef.0123456789abcdef", "ghijkl.0123456789abcdef"}},
	{regexp.MustCompile(`\.imageTag$`), [2]any{"v1.11.1", "v1.11.3"}},
	{regexp.MustCompile(`\.imageRepository$`), [2]any{"example.com/a", "example.com/b"}},
}

var isDuration = regexp.MustCompile(`([tT]imeout|Period|timeoutForControlPlane|\.ttl)$`)

// values are two that a field may have. If it has one already, the second differs from that.
func values(f field, has any) [2]any {
	node, path := f.schema(), f.String()
	both := [2]any{"first", "spare"}
	switch {
	case node.Format == "date-time":
		// The first is before any machine was made, and the second after.
		both = [2]any{"2020-01-01T00:00:00Z", time.Now().UTC().Format(time.RFC3339)}
	case node.Format == "byte":
		both = [2]any{"Zmlyc3Q=", "c3BhcmU="}
	case node.XIntOrString:
		both = [2]any{int64(1), int64(3)}
	case node.Type == "boolean":
		both = [2]any{true, false}
	case node.Type == "integer":
		both = [2]any{int64(600), int64(900)}
	case isDuration.MatchString(path):
		both = [2]any{"10m0s", "15m0s"}
	case has != nil && strings.HasSuffix(path, ".kind"):
		both[1] = "Spare" + has.(string)
	case has != nil && (strings.HasSuffix(path, ".apiGroup") || strings.HasSuffix(path, ".apiVersion")):
		both[1] = "spare." + has.(string)
	}
	for _, known := range slices.Backward(plausible) {
		if known.path.MatchString(path) {
			both = known.values
		}
	}
	if choices := node.Enum; len(choices) > 0 && !strings.HasSuffix(path, ".status") {
		for i := range both {
			_ = json.Unmarshal(choices[min(i, len(choices)-1)].Raw, &both[i])
		}
	}
	if has == both[1] {
		both[0], both[1] = both[1], both[0]
	}
	return both
}

// change is one way to edit one field.
type change struct {
	field field
	verb  string
}

func (c change) String() string { return c.verb + " " + c.field.String() }

// changesOf lists every change to every field of a spec.
func changesOf(spec schema) (changes []change) {
	for _, f := range (field{[]string{"spec"}, []schema{spec}}).below() {
		verbs, node, parent := []string{"remove"}, f.schema(), f.schemas[len(f.schemas)-2]
		// No stored object lacks a required field, so nothing can set one.
		optional := !slices.Contains(parent.Required, f.steps[len(f.steps)-1])
		if optional {
			verbs = append(verbs, "set")
		}
		if len(f.children()) == 0 {
			verbs = append(verbs, "alter")
		}
		// Where the schema asks for a length, an empty text is refused or dropped, and so is the same as none.
		if emptyOf(f) != nil && node.Type != "boolean" && node.MinLength == nil {
			verbs = append(verbs, "make empty")
		}
		if emptyOf(f) != nil && optional && node.MinLength == nil {
			verbs = append(verbs, "set empty")
		}
		for _, verb := range verbs {
			changes = append(changes, change{f, verb})
		}
	}
	return changes
}

func emptyOf(f field) any {
	return map[string]any{"object": object{}, "array": []any{}, "string": "", "integer": int64(0), "boolean": false}[f.schema().Type]
}

// states returns the object before the change and after it.
func (c change) states(base, live object) (from, to object) {
	has := with(base, live, c.field)
	lacks, empty := put(has, c.field.steps, nil), put(has, c.field.steps, emptyOf(c.field))
	// What was only added on the way to the field goes with it, since an empty object is often refused.
	for parent := c.field.steps[:len(c.field.steps)-1]; get(base, parent) == nil && isEmpty(get(lacks, parent)); parent = parent[:len(parent)-1] {
		lacks = put(lacks, parent, nil)
	}
	switch c.verb {
	case "set":
		return lacks.(object), has
	case "remove":
		return has, lacks.(object)
	case "make empty":
		return has, empty.(object)
	case "set empty":
		return lacks.(object), empty.(object)
	default:
		return has, put(has, c.field.steps, values(c.field, get(has, c.field.steps))[1]).(object)
	}
}

func isEmpty(value any) bool {
	encoded, _ := json.Marshal(value)
	return string(encoded) == "{}" || string(encoded) == "[]"
}
