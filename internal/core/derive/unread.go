package derive

import (
	"slices"

	"github.com/nodemanager/node-manager/internal/core/facts"
)

// Unread names the kinds that cannot be read. Each list is sorted, and holds "Kind.group".
type Unread struct {
	// UnavailableKinds have the objects that were last seen.
	UnavailableKinds []string
	// MissingEvidence are the kinds that pools are judged without.
	MissingEvidence []string
	// FailingEvidence is the part of MissingEvidence that was not refused.
	FailingEvidence []string
}

// UnreadOf needs only the state of each kind, and none of its objects.
func UnreadOf(known facts.Facts) (unread Unread) {
	for _, feed := range known.Feeds() {
		switch status, kind := known[feed].Status, feed.Kind.String(); {
		case status.State != facts.Unavailable:
		case !feed.IsEvidence():
			unread.UnavailableKinds = append(unread.UnavailableKinds, kind)
		case !status.Known:
			unread.MissingEvidence = slices.Compact(append(unread.MissingEvidence, kind))
			if !status.Refused {
				unread.FailingEvidence = slices.Compact(append(unread.FailingEvidence, kind))
			}
		}
	}
	return unread
}
