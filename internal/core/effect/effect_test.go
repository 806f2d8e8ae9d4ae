package effect_test

import (
	"testing"

	"github.com/nodemanager/node-manager/internal/core/effect"
	"github.com/nodemanager/node-manager/internal/core/overlay"
)

func TestTheLongestPathCountsAndNoOtherFieldIsListed(t *testing.T) {
	list := effect.List{"spec.template": effect.Replaces}.With(effect.InPlace, "spec.template.taints")
	for path, want := range map[string]effect.Effect{
		"spec.template.image":         effect.Replaces,
		"spec.template.taints[0].key": effect.InPlace,
		"spec.template.taintsPolicy":  effect.Replaces,
		"spec.templates":              effect.Unlisted,
		"spec":                        effect.Unlisted,
	} {
		if got := list.Of(overlay.Difference{Path: path}); got != want {
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	}
}
