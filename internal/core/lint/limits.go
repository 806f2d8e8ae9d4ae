package lint

import (
	_ "embed"
	"maps"
	"regexp"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/yaml"

	"github.com/nodemanager/node-manager/internal/core/openapi"
)

//go:embed limits.yaml
var limitsYAML []byte

// keywords are a node of an OpenAPI schema.
type keywords = map[string]any

type limit struct {
	at       *regexp.Regexp
	keywords keywords
}

var limits = sync.OnceValue(func() (all []limit) {
	var entries []keywords
	utilruntime.Must(yaml.Unmarshal(limitsYAML, &entries))
	for _, entry := range entries {
		if keys := entry["keys"]; keys != nil {
			entry["x-kubernetes-list-type"], entry["x-kubernetes-list-map-keys"] = "map", keys
		}
		all = append(all, limit{regexp.MustCompile("(" + entry["at"].(string) + ")$"), entry})
	}
	return all
})

// limitsOf is a schema that stands in for the CRD of a class or a Cluster. It has
// just the fields that the object has, and says nothing of their types.
func limitsOf(obj *unstructured.Unstructured) (*openapi.Schema, error) {
	s := shaper{version: obj.GroupVersionKind().Version, kind: obj.GetKind()}
	root := keywords{"properties": keywords{"spec": s.shape("spec", []any{obj.Object["spec"]})}}
	if s.version == "v1beta2" {
		root["required"] = []string{"spec"}
	}
	return openapi.New(root)
}

type shaper struct{ version, kind string }

// shape covers all the values that stand at a path, whose indexes are blank.
func (s shaper) shape(path string, values []any) keywords {
	node := keywords{"minLength": 1}
	if s.version == "v1beta2" {
		node["minItems"], node["minProperties"] = 1, 1
	}
	for _, l := range limits() {
		if only, kind := l.keywords["only"], l.keywords["kind"]; (only == nil || only == s.version) &&
			(kind == nil || kind == s.kind) && l.at.MatchString(path) {
			maps.Copy(node, l.keywords)
		}
	}
	if node["free"] == true {
		return keywords{"x-kubernetes-preserve-unknown-fields": true}
	}
	fields, items := map[string][]any{}, []any{}
	for _, value := range values {
		switch value := value.(type) {
		case []any:
			node["type"], items = "array", append(items, value...)
		case map[string]any:
			node["type"] = "object"
			for name, field := range value {
				fields[name] = append(fields[name], field)
			}
		case string:
			if strings.HasSuffix(path, "[]") && node["type"] == nil {
				node["type"] = "string"
			}
		}
	}
	properties := keywords{}
	for name, each := range fields {
		properties[name] = s.shape(path+"."+name, each)
	}
	if node["properties"] = properties; node["type"] == "array" {
		node["items"] = s.shape(path+"[]", items)
	}
	return node
}
