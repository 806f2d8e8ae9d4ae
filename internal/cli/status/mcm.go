package status

import (
	"strings"

	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// MCM says whether MCM is needed, and why.
type MCM struct {
	// Needed is nil if nothing that could be read needs it, but not all could be.
	Needed *bool    `json:"needed"`
	KeptBy []string `json:"keptBy,omitempty"`
	// MissingCRDs is set only while it is needed: it exits at start without them.
	MissingCRDs []string `json:"missingCRDs,omitempty"`

	settings derive.Settings
	seen     bool
	// beside is set if what is selected has nothing to do with the MCM that we run.
	beside bool
}

func showMCM(outcome derive.Outcome) MCM {
	mcm := MCM{settings: outcome.Settings, seen: outcome.MCM.Seen}
	for _, keeper := range outcome.MCM.KeptBy {
		mcm.KeptBy = append(mcm.KeptBy, keeper.Kind+"/"+keeper.Name)
	}
	if outcome.MCM.Needed() {
		mcm.Needed, mcm.MissingCRDs = ptr.To(true), outcome.MCM.MissingCRDs
	} else if outcome.MCM.Doubt == nil {
		mcm.Needed = ptr.To(false)
	}
	return mcm
}

func (m MCM) sentences(wide bool) []string {
	if m.beside || len(m.KeptBy) == 0 && !m.seen && m.settings.MCM.Mode != derive.Always {
		return nil
	}
	var sentences []string
	switch {
	case m.Needed == nil:
		sentences = append(sentences, "Whether MCM is needed is not known.")
	case !*m.Needed:
		sentences = append(sentences, "MCM is not needed.")
	case wide:
		sentences = append(sentences, "MCM is needed by "+strings.Join(m.KeptBy, ", ")+".")
	default:
		sentences = append(sentences, "MCM is needed by "+text.Some(m.KeptBy)+".")
	}
	if len(m.MissingCRDs) > 0 {
		sentences = append(sentences,
			"MCM cannot run, because its CRDs are missing: "+strings.Join(m.MissingCRDs, ", ")+".")
	}
	switch mode := m.settings.MCM.Mode; {
	case mode == derive.External:
		sentences = append(sentences, "With mode External, someone else runs it.")
	case m.settings.Brake:
		sentences = append(sentences, "The emergency brake keeps it stopped.")
	case mode == derive.Always:
		sentences = append(sentences, "With mode Always, it runs either way.")
	}
	return sentences
}
