package adapter

import (
	"encoding/json"
	"testing"

	patchablevalues "github.com/deckhouse/module-sdk/pkg/patchable-values"
	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/core/module"
)

func valuesWith(placeholder string) map[string]any {
	return map[string]any{module.ValuesKey: map[string]any{"internal": map[string]any{"fleet": placeholder}}}
}

func TestTheRuntimeHoldsAPlaceholderAndHooksAndHelmSeeTheValue(t *testing.T) {
	g, large := NewWithT(t), &LargeValues{}
	begin := func(values map[string]any) (*stagedValues, error) {
		held, err := patchablevalues.NewPatchableValues(values)
		g.Expect(err).NotTo(HaveOccurred())
		return stageValues(held, module.ValuesKey+".internal", large, &transaction{})
	}
	// set returns the placeholder that the runtime is given, if any.
	set := func(held map[string]any, pools ...string) (placeholder string) {
		values, err := begin(held)
		g.Expect(err).NotTo(HaveOccurred())
		values.Set(internal+"fleet", map[string]any{"pools": pools})
		values.commit()
		for _, step := range values.t.steps {
			step()
		}
		for _, patch := range values.GetPatches() {
			g.Expect(json.Unmarshal(patch.Value, &placeholder)).To(Succeed())
		}
		return placeholder
	}

	first := set(nil, "a")
	g.Expect(set(valuesWith(first), "a")).To(BeEmpty(), "the same value is no change")
	set(valuesWith(first), "refused by the runtime")
	second := set(valuesWith(first), "a", "b")
	for placeholder, want := range map[string]string{first: `{"pools":["a"]}`, second: `{"pools":["a","b"]}`} {
		seen, err := begin(valuesWith(placeholder))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(seen.Get(internal + "fleet").Raw).To(Equal(want))
		g.Expect(seen.Exists(internal + "fleet.pools.0")).To(BeTrue())
		for _, read := range []bool{true, false} {
			forHelm := valuesWith(placeholder)
			g.Expect(large.Expand(forHelm, read)).To(Succeed())
			g.Expect(json.Marshal(forHelm)).To(MatchJSON(`{"nodeManager": {"internal": {"fleet": ` + want + `}}}`))
		}
	}

	set(valuesWith(second), "c")
	g.Expect(large.contents()).To(HaveLen(2))
	g.Expect(large.Expand(valuesWith(first), true)).NotTo(Succeed(), "a value that is gone must not render as none")
	g.Expect(begin(valuesWith(first))).Error().To(HaveOccurred())
}
