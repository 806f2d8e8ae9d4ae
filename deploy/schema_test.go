package deploy_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/go-openapi/spec"
	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/kube/settings"
)

var update = flag.Bool("update", false, "write the settings' schema into the chart's")

// bare leaves what validates.
func bare(schema spec.Schema) spec.Schema {
	schema.Description, schema.Default, schema.Definitions, schema.Properties = "", nil, nil, maps.Clone(schema.Properties)
	for name, property := range schema.Properties {
		schema.Properties[name] = bare(property)
	}
	return schema
}

// Helm cannot follow a reference to another file, so the chart's schema ends with a copy.
func TestTheChartChecksSettingsAsTheOperatorDoes(t *testing.T) {
	const file, opening = "chart/values.schema.json", "\n    \"settings\": {"
	g := NewWithT(t)
	written, err := os.ReadFile(file)
	g.Expect(err).NotTo(HaveOccurred())
	want := bytes.NewBuffer(slices.Clone(written[:bytes.LastIndex(written, []byte(opening))]))
	want.WriteString(opening + `"type": "object", "additionalProperties": false, "properties": {`)
	properties := bare(*settings.Schema()).Properties
	for i, name := range slices.Sorted(maps.Keys(properties)) {
		encoded, err := json.Marshal(properties[name])
		g.Expect(err).NotTo(HaveOccurred())
		want.WriteString(","[:min(i, 1)] + "\n      \"" + name + `": ` + string(encoded))
	}
	want.WriteString("\n    }}\n  }\n}\n")
	if *update {
		g.Expect(os.WriteFile(file, want.Bytes(), 0o600)).To(Succeed())
		return
	}
	g.Expect(string(written)).To(Equal(want.String()), "run make docs")
}
