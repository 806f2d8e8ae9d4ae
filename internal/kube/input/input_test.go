package input_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/kube/input"
	"github.com/nodemanager/node-manager/test/fixture"
)

func parse(text string) (*input.Set, error) {
	return input.ParseRepository(input.File{Name: "pools.yaml", Data: []byte(text)})
}

func TestAFileAsEditorsSaveItGivesTheSameObjects(t *testing.T) {
	g, clean := NewWithT(t), fixture.MCMPool("a", 1, 1)+fixture.CAPIPool("b", 2, 2)
	for _, saved := range []string{clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), "---\n# Pools.\n---\n" + clean} {
		g.Expect(parse(saved)).To(HaveField("Objects", fixture.ParseAll(clean)))
	}
}

func TestASlipIsRefusedWithItsFileAndLine(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\n---\nspec:\n  replicas: 1\n  replicas: 2\n": "pools.yaml: document 2: yaml: line 5: the key spec.replicas stands twice",
		"spec:\n\u00a0 replicas: 1\n":                      "line 2: it has a non-breaking space",
		"kind: {{ .Values.kind }}\n":                       "a Helm template that has not been rendered",
	} {
		_, err := parse(text)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)))
	}
}
