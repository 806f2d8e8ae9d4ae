package input

import (
	"bufio"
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

	"github.com/nodemanager/node-manager/internal/core/object"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	yamlnodes "gopkg.in/yaml.v3"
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

// lazy is a sequence of values that are decoded only as they are taken. It ends with its first
// error. The items of a long list are one, so that they need never be in memory together.
type lazy func(yield func(any, error) bool)

// collect decodes all the values, and the items of those that are lists.
func collect(values lazy) (all []any, _ error) {
	for value, err := range values {
		fields, _ := value.(map[string]any)
		if items, pending := fields["items"].(lazy); pending {
			fields["items"], err = collect(items)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, value)
	}
	return all, nil
}

// mapped changes each value and each error, also among the items of a list.
func (values lazy) mapped(change func(any) any, explain func(error) error) lazy {
	return func(yield func(any, error) bool) {
		for value, err := range values {
			if err != nil {
				yield(nil, explain(err))
				return
			}
			if !yield(withItemsMapped(change(value), change, explain), nil) {
				return
			}
		}
	}
}

func withItemsMapped(value any, change func(any) any, explain func(error) error) any {
	fields, _ := value.(map[string]any)
	if items, pending := fields["items"].(lazy); pending {
		fields["items"] = items.mapped(change, explain)
	}
	return value
}

func same[T any](value T) T { return value }

// The limits on values, which take far more memory than their text does. The largest
// objects that an API server stores have about 50,000.
const (
	objectValues = 500_000
	fileValues   = 8_000_000
	// Kustomize needs several times as much again for each.
	kustomizationValues = 1_000_000
	objectBytes         = 16 << 20
)

// checkDepth refuses nesting that would make comparing two objects take minutes.
func checkDepth(document any) error {
	if object.TooDeep(document) {
		return fmt.Errorf("it is nested too deeply: the limit is %d levels", object.MaxDepth)
	}
	return nil
}

// longList is the size from which a list is decoded item by item.
const longList = 1 << 20

var errTooLarge = errors.New("it is too large")

// values estimates from above how many a text has.
func values(text []byte) (n int) {
	for _, separator := range []string{",", "\n", "[", "{", " - ", " ? "} {
		n += bytes.Count(text, []byte(separator))
	}
	return n
}

func checkSize(values, bytes int) error {
	switch {
	case values > objectValues:
		return fmt.Errorf("%w: the limit is 500,000 values in an object", errTooLarge)
	case bytes > objectBytes:
		return fmt.Errorf("%w: the limit is 16 MiB in an object", errTooLarge)
	default:
		return nil
	}
}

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

func eachOf[Text ~[]byte](items []Text, decode func([]byte) (any, error)) lazy {
	return func(yield func(any, error) bool) {
		for i, text := range items {
			item, err := decode(text)
			if err != nil {
				yield(nil, fmt.Errorf("item %d: %w", i+1, err))
				return
			}
			if !yield(item, nil) {
				return
			}
		}
	}
}

// plainText is UTF-8 with one kind of line break. Bytes that are no text become U+FFFD, so it cannot fail.
func plainText(data []byte) []byte {
	data, _, _ = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if bytes.ContainsRune(data, '\r') {
		// YAML takes a lone CR for a line break, but the decoder would not split there,
		// and would drop every document after the first.
		data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	return data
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
	reader, expanded := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(data))), 0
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
		text, err := reader.Read()
		if err != nil {
			return nil, err
		}
		begins := done + max(bytes.Index(data[done:], bytes.TrimSuffix(text, []byte("\n"))), 0)
		done = min(begins+len(text), len(data))
		// A long list is held while it is decoded, so the reader's copy of it is let go.
		if bytes.Equal(text, data[begins:done]) {
			text = data[begins:done]
		}
		document, err := decodeByItems(text, decode)
		return document, inFile(err, data[:begins])
	}
}

var lineNumber = regexp.MustCompile(`^yaml: line (\d+)`)

// inFile has a syntax error count its lines from the start of the file, not of the document.
func inFile(err error, before []byte) error {
	found := lineNumber.FindStringSubmatch(fmt.Sprint(err))
	if found == nil {
		return err
	}
	line, _ := strconv.Atoi(found[1])
	return fmt.Errorf("yaml: line %d%s", line+bytes.Count(before, []byte("\n")), strings.TrimPrefix(err.Error(), found[0]))
}

var firstItem = regexp.MustCompile(`(?m)^items:\n( *- )`)

// decodeByItems takes a long list, as kubectl prints it, one item at a time. Whole,
// it would need some thirty times its size in memory.
func decodeByItems(text []byte, decode func([]byte) (any, error)) (any, error) {
	at := firstItem.FindSubmatchIndex(text)
	if at == nil || len(text) < longList || anchor.Match(text) && values(text) <= objectValues {
		return decode(text)
	}
	dash, rest := text[at[2]:at[3]], text[at[2]:]
	var items [][]byte
	for bytes.HasPrefix(rest, dash) {
		length := 0
		for line := range bytes.Lines(rest) {
			if length > 0 && (bytes.HasPrefix(line, dash) || !bytes.ContainsAny(line[:1], " #\n")) {
				break
			}
			length += len(line)
		}
		items, rest = append(items, rest[:length]), rest[length:]
	}
	envelope, err := decode(slices.Concat(text[:at[2]], rest))
	if fields, isObject := envelope.(map[string]any); isObject {
		fields["items"] = eachOf(items, func(text []byte) (any, error) {
			one, err := decode(text)
			if list, _ := one.([]any); len(list) == 1 {
				return list[0], err
			}
			return one, err
		})
	}
	return envelope, err
}

var anchor = regexp.MustCompile(`&[\w-]`)

// sizeWithAliases is 0 for a document with none. The decoder bounds how many nodes
// they may add, but not how many bytes: one long string, named a few thousand times,
// would fill the memory.
func sizeWithAliases(document []byte) int {
	var root yamlnodes.Node
	// Broken YAML is left for the decoder to report.
	if !anchor.Match(document) || yamlnodes.Unmarshal(document, &root) != nil {
		return 0
	}
	return expandedSize(&root, map[*yamlnodes.Node]int{})
}

func expandedSize(node *yamlnodes.Node, anchors map[*yamlnodes.Node]int) int {
	if node.Alias != nil {
		return anchors[node.Alias]
	}
	size := 1 + len(node.Value)
	for _, child := range node.Content {
		size = min(size+expandedSize(child, anchors), Limit+1)
	}
	if node.Anchor != "" {
		anchors[node] = size
	}
	return size
}
