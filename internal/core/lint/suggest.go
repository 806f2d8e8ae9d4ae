package lint

import (
	"fmt"

	"github.com/nodemanager/node-manager/internal/core/text"
)

// advice suggests the closest choice, or else says otherwise.
func advice(word string, choices []string, otherwise string) string {
	if meant := text.Meant(word, choices); meant != "" {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	return otherwise
}
