package openapi_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/core/openapi"
	"github.com/nodemanager/node-manager/test/fixture"
)

func schemaOf(t *testing.T, written string) *openapi.Schema {
	schema, err := openapi.New(fixture.Parse(written).Object)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return schema
}

func TestAValueIsJudgedAsTheAPIServerWould(t *testing.T) {
	g, schema := NewWithT(t), schemaOf(t, `
type: object
required: [disk]
properties: {disk: {type: string, enum: [ssd, hdd]}, size: {type: integer, default: 20}}
x-kubernetes-validations: [{rule: "!has(self.size) || self.size >= 10", message: too small}]`)
	for value, want := range map[string]openapi.Fault{
		"{}":                   {Path: ".disk", Message: "it is required", Kind: openapi.Missing},
		"{disk: tape}":         {Path: ".disk", Message: `"tape" is not one of ssd, hdd`, Kind: openapi.NotAChoice},
		"{disk: ssd, sise: 1}": {Path: ".sise", Message: "the schema has no such field", Kind: openapi.UnknownField},
		"{disk: ssd, size: 1}": {Message: "too small"},
	} {
		g.Expect(schema.Check(fixture.Parse(value).Object)).To(ConsistOf(want))
	}
	g.Expect(schema.Defaulted(map[string]any{})).To(HaveKeyWithValue("size", BeEquivalentTo(20)))
}

func TestASchemaIsJudgedItself(t *testing.T) {
	g := NewWithT(t)
	g.Expect(schemaOf(t, "{type: integer, minimum: 1, default: 2}").Faults()).To(BeEmpty())
	g.Expect(schemaOf(t, "{type: integer, minimum: 1, default: 0}").Faults()).To(ConsistOf(HaveField("Path", ".default")))
	g.Expect(schemaOf(t, "{type: integer, x-kubernetes-validations: [{rule: 'self >'}]}").Faults()).
		To(ConsistOf(HaveField("Path", ".x-kubernetes-validations[0].rule")))
}
