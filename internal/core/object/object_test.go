package object_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/test/fixture"
)

func TestAFieldThatDoesNotFitIsNamedAndTheRestAreKept(t *testing.T) {
	type spec struct {
		Name     string        `json:"name"`
		Replicas *object.Count `json:"replicas"`
		Zones    []string      `json:"zones"`
	}
	for fields, says := range map[string]string{
		"replicas: -1":         "replicas: want a count of zero or more, got -1",
		"replicas: 3000000000": "replicas: want a count of zero or more, got 3000000000",
		"zones: a":             `zones: want a list, got "a"`,
		"zones: [a, {}]":       "zones[1]: want a string, got an object",
	} {
		var read spec
		err := object.Decode(fixture.Parse("{name: web, unknown: 1, "+fields+"}").Object, &read)
		NewWithT(t).Expect(err).To(MatchError(says))
		NewWithT(t).Expect(read.Name).To(Equal("web"), fields)
	}
}

func TestAReferenceReadsAlikeWithAGroupOrAnAPIVersion(t *testing.T) {
	for _, group := range []string{"apiGroup: example.com", "apiVersion: example.com/v1"} {
		ref := object.ReadLocalRef(fixture.Parse("spec: {ref: {kind: Class, name: small, "+group+"}}"), "spec", "ref")
		NewWithT(t).Expect(ref.Within("shop").String()).To(Equal("Class.example.com shop/small"))
	}
	NewWithT(t).Expect(object.ReadLocalRef(fixture.Parse("spec: {ref: small}"), "spec", "ref")).To(BeZero())
}

func TestAMessageIsOneLineAndSaysNothingTwice(t *testing.T) {
	message := object.Message("Scaling up is blocked:\n* quota exceeded", "quota exceeded", "", "retrying")
	NewWithT(t).Expect(message).To(Equal("Scaling up is blocked: quota exceeded; retrying"))
}

func TestOnlyAWholeDomainCounts(t *testing.T) {
	for key, under := range map[string]bool{
		"example.com/a": true, "node.example.com/a": true, "myexample.com/a": false, "example.com": false,
	} {
		NewWithT(t).Expect(object.UnderDomain(key, "example.com")).To(Equal(under), key)
	}
}

func TestNestingIsRefusedOnlyPastTheLimit(t *testing.T) {
	var value any = "leaf"
	for range object.MaxDepth {
		value = []any{value}
	}
	NewWithT(t).Expect(object.TooDeep(value)).To(BeFalse())
	NewWithT(t).Expect(object.TooDeep(map[string]any{"a": value})).To(BeTrue())
}
