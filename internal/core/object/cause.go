package object

import (
	"slices"
	"strings"
	"time"
)

// Cause is a controller's own words for a state, and when that began. Either may be unknown.
type Cause struct {
	Message string    `json:"message,omitempty"`
	Since   time.Time `json:"since,omitzero"`
}

// Time reads a timestamp. Anything else is the zero time.
func Time(value any) time.Time {
	text, _ := value.(string)
	parsed, _ := time.Parse(time.RFC3339, text)
	return parsed.UTC()
}

// Earliest returns the first of the times that are known.
func Earliest(times ...time.Time) (earliest time.Time) {
	for _, each := range times {
		if earliest.IsZero() || !each.IsZero() && each.Before(earliest) {
			earliest = each
		}
	}
	return earliest
}

// Message joins what controllers have said, on one line. It drops their bullets,
// and whatever another part already says.
func Message(parts ...string) string {
	var said []string
	for _, part := range parts {
		var lines []string
		for line := range strings.Lines(part) {
			if line = strings.TrimPrefix(strings.TrimSpace(line), "* "); line != "" {
				lines = append(lines, line)
			}
		}
		part = strings.ReplaceAll(strings.Join(lines, "; "), ":; ", ": ")
		if part != "" &&
			!slices.ContainsFunc(said, func(earlier string) bool { return strings.Contains(earlier, part) }) {
			said = append(said, part)
		}
	}
	return Clip(strings.ReplaceAll(strings.Join(said, "; "), ".; ", ". "))
}
