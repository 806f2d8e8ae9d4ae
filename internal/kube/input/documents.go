package input

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	strictjson "sigs.k8s.io/json"
)

// YAMLDocuments decodes a stream as Helm does, and leaves out empty documents. Of a key that stands
// twice the last counts, so that a release or settings that were stored so can still be read.
func YAMLDocuments(data []byte) ([]any, error) {
	data = plainText(data)
	return collect(documentsIn(data, yamlStream(data, yaml.YAMLToJSON)))
}

// Documents decodes a user's file of YAML or JSON, and refuses the slips that kubectl would read as something else.
func Documents(data []byte) ([]any, error) { return collect(documentsOf(plainText(data))) }

// decodeJSON takes the items of a long list one at a time, and holds each of them, and the rest, to the limits.
func decodeJSON(text []byte) (document any, err error) {
	if len(text) < longList {
		return decodeWhole(text)
	}
	var envelope map[string]json.RawMessage
	var items []json.RawMessage
	if json.Unmarshal(text, &items) == nil {
		return collect(eachOf(items, decodeWhole))
	}
	if json.Unmarshal(text, &envelope) != nil || json.Unmarshal(envelope["items"], &items) != nil {
		return decodeWhole(text)
	}
	delete(envelope, "items")
	// It has just been decoded.
	text, _ = json.Marshal(envelope)
	if document, err = decodeWhole(text); err == nil {
		document.(map[string]any)["items"] = eachOf(items, decodeWhole)
	}
	return document, err
}

func decodeWhole(text []byte) (document any, err error) {
	if err := checkSize(values(text), len(text)); err != nil {
		return nil, err
	}
	twice, err := strictjson.UnmarshalStrict(text, &document, strictjson.DisallowDuplicateFields)
	return document, cmp.Or(err, cmp.Or(twice...), checkDepth(document))
}

// plainText is UTF-8 with one kind of line break. Bytes that are no text become U+FFFD, so it cannot fail.
func plainText(data []byte) []byte {
	text, _ := readText(bytes.NewReader(data), int64(len(data)))
	return withLineFeeds(text)
}

// readText decodes a stream of about that size to UTF-8. It holds a large file in memory only once.
func readText(from io.Reader, size int64) ([]byte, error) {
	text := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err := text.ReadFrom(transform.NewReader(from, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	return text.Bytes(), err
}

// withLineFeeds is needed since YAML takes a lone CR for a line break. The decoder would not split there, and would
// drop every document after the first.
func withLineFeeds(text []byte) []byte {
	if !bytes.ContainsRune(text, '\r') {
		return text
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
}

// documentsOf takes plain text.
func documentsOf(data []byte) lazy {
	if isJSON(data) {
		return documentsIn(data, jsonStream(data))
	}
	return documentsIn(data, yamlStream(data, strictYAML))
}

// isJSON tells JSON from YAML in flow style, which also opens with a brace. JSON that was cut off is still JSON.
func isJSON(data []byte) bool {
	if !utilyaml.IsJSONBuffer(data) {
		return false
	}
	if json.Valid(data) {
		return true
	}
	var err error
	for stream := json.NewDecoder(bytes.NewReader(data)); err == nil; {
		err = stream.Decode(&struct{}{})
	}
	return !errors.As(err, new(*json.SyntaxError)) || strings.Contains(err.Error(), "max depth")
}

func documentsIn(data []byte, next func() (any, error)) lazy {
	return func(yield func(any, error) bool) {
		if values(data) > fileValues {
			yield(nil, fmt.Errorf("%w: the limit is 8 million values in a file", errTooLarge))
			return
		}
		for n := 1; ; n++ {
			inDocument := func(err error) error { return fmt.Errorf("document %d: %w", n, err) }
			switch document, err := next(); {
			case errors.Is(err, io.EOF):
				return
			case err != nil:
				yield(nil, inDocument(err))
				return
			case document != nil && !yield(withItemsMapped(document, same, inDocument), nil):
				return
			}
		}
	}
}

func jsonStream(data []byte) func() (any, error) {
	stream := json.NewDecoder(bytes.NewReader(data))
	return func() (any, error) {
		var raw json.RawMessage
		if err := stream.Decode(&raw); err != nil {
			return nil, err
		}
		return decodeJSON(raw)
	}
}

func yamlStream(data []byte, toJSON func([]byte) ([]byte, error)) func() (any, error) {
	expanded := 0
	decode := func(text []byte) (document any, err error) {
		if err := checkSize(values(text), len(text)); err != nil {
			// Endless nesting shows in the first lines, and is the more telling fault.
			if _, deep := yaml.YAMLToJSON(text[:64<<10]); strings.Contains(fmt.Sprint(deep), "max depth") {
				return nil, deep
			}
			return nil, err
		}
		if expanded += sizeWithAliases(text); expanded > Limit {
			return nil, fmt.Errorf("%w: its YAML aliases expand past %s", errTooLarge, limitText)
		}
		encoded, err := toJSON(text)
		if err == nil {
			err = utiljson.Unmarshal(encoded, &document)
		}
		return document, cmp.Or(err, checkDepth(document))
	}
	done := 0
	return func() (any, error) {
		before := data[:done]
		text, length, err := firstDocument(data[done:])
		if done += length; err != nil {
			return nil, err
		}
		document, err := decodeByItems(text, decode)
		return document, inFile(err, before)
	}
}

// firstDocument splits a stream where kubectl does. Its reader would take three times a long list's size to copy it.
func firstDocument(data []byte) (text []byte, length int, err error) {
	for line := range bytes.Lines(data) {
		rest, separates := bytes.CutPrefix(line, []byte("---"))
		if rest = bytes.TrimSpace(rest); separates && len(rest) > 0 && rest[0] != '#' {
			return nil, 0, fmt.Errorf("invalid Yaml document separator: %s", rest)
		} else if separates && length > 0 {
			return data[:length], length + len(line), nil
		}
		length += len(line)
	}
	if length == 0 {
		return nil, 0, io.EOF
	}
	if !bytes.HasSuffix(data, []byte("\n")) {
		data = append(slices.Clip(data), '\n')
	}
	return data, length, nil
}

var lineNumber = regexp.MustCompile(`^yaml: line (\d+)`)

// inFile has a syntax error count its lines from the start of the file, not of the document.
func inFile(err error, before []byte) error {
	found := lineNumber.FindStringSubmatch(fmt.Sprint(err))
	if found == nil {
		return err
	}
	line, _ := strconv.Atoi(found[1])
	return fmt.Errorf("yaml: line %d%s", line+bytes.Count(before, []byte("\n")),
		strings.TrimPrefix(err.Error(), found[0]))
}
