// Package text words messages, and keeps users' text harmless on its way to a terminal.
package text

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"sigs.k8s.io/yaml"
)

// Line returns s on one line, with whatever is not printable written as an escape.
func Line(s string) string {
	var line strings.Builder
	for _, r := range strings.Join(strings.Fields(s), " ") {
		if unicode.IsPrint(r) {
			line.WriteRune(r)
		} else {
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return line.String()
}

// JSON encodes a value, indented. Unlike encoding/json it escapes every
// character that is not printable, not only those below the space.
func JSON(value any) ([]byte, error) {
	var plain, escaped bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	for _, r := range plain.String() {
		if printable(r) || utf16.RuneLen(r) == 2 {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		}
	}
	return escaped.Bytes(), nil
}

// YAML encodes a value by its JSON tags, with keys sorted.
func YAML(value any) ([]byte, error) {
	encoded, err := JSON(value)
	if err != nil {
		return nil, err
	}
	converted, err := yaml.JSONToYAML(encoded)
	// The encoder cannot be told to escape what reverses or hides text. JSON is YAML too.
	if bytes.ContainsFunc(converted, func(r rune) bool { return !printable(r) }) {
		return encoded, nil
	}
	return converted, err
}

func printable(r rune) bool { return r == '\n' || unicode.IsPrint(r) }

// Capitalized makes a clause of ours the beginning of a sentence.
func Capitalized(clause string) string { return strings.ToUpper(clause[:1]) + clause[1:] }

// Count is "1 pool" or "2 pools".
func Count(n int, singular, plural string) string {
	if n == 1 {
		return "1 " + singular
	}
	return strconv.Itoa(n) + " " + plural
}

// Some shows the first three items, and counts the rest.
func Some(items []string) string {
	const shown = 3
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}
