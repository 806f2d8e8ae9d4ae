package text

import (
	"cmp"
	"slices"
	"strings"
)

// Nearest returns the choice that takes the fewest edits to reach, whatever its case.
func Nearest(word string, choices []string) string {
	distance := func(choice string) int { return EditDistance(strings.ToLower(word), strings.ToLower(choice)) }
	return slices.MinFunc(choices, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
}

// Meant returns the choice that word is most likely a misspelling of, or "" if it is like none.
func Meant(word string, choices []string) string {
	// Two edits in a short word make another word.
	best, limit := "", min(2, (len(word)+1)/3)
	for _, choice := range choices {
		if max(len(word)-len(choice), len(choice)-len(word)) > limit {
			continue
		}
		if distance := EditDistance(strings.ToLower(word), strings.ToLower(choice)); distance <= limit {
			best, limit = choice, distance-1
		}
	}
	return best
}

// EditDistance counts insertions, deletions, changes, and swaps of neighbours.
func EditDistance(a, b string) int {
	twoBack, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		twoBack, previous, row = previous, row, twoBack
		row[0] = i + 1
		for j := range len(b) {
			change := previous[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], twoBack[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
