package input

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	yamlnodes "gopkg.in/yaml.v3"
	"sigs.k8s.io/yaml"
)

// oddSpace matches the characters that look like a space, or like nothing, and that YAML takes for text.
// Web pages and word processors put them in.
const oddSpace = `[\x{a0}\x{2000}-\x{200b}\x{202f}\x{205f}\x{2060}\x{3000}]`

var (
	anyOddSpace = regexp.MustCompile(oddSpace)
	// oddInValue finds one where a value that has no quotes was meant to have a plain space.
	oddInValue = regexp.MustCompile(`^-?` + oddSpace + `|:` + oddSpace + `|` + oddSpace + `(#|$)`)
	oddInLine  = regexp.MustCompile(`(?m)^[ -]*` + oddSpace + `|^[^#"'\n]*:` + oddSpace)
	flowStyle  = regexp.MustCompile(`\A(\s|#.*|---)*[{\[]`)
)

// strictYAML converts one document to JSON. It refuses what the decoder would read as something else than was meant.
func strictYAML(text []byte) ([]byte, error) {
	encoded, err := yaml.YAMLToJSONStrict(text)
	odd := bytes.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) && anyOddSpace.Match(text)
	// The second parser is slow, and is needed only to look into a suspicion.
	if err == nil && !odd && !flowStyle.Match(text) {
		return encoded, nil
	}
	var root yamlnodes.Node
	nodes := yamlnodes.NewDecoder(bytes.NewReader(text))
	if nodes.Decode(&root) != nil {
		if at := oddInLine.FindIndex(text); at != nil {
			return nil, oddSpaceError(1+bytes.Count(text[:at[0]], []byte("\n")), string(text[at[0]:at[1]]))
		}
		return encoded, err
	}
	if slip := slipIn(&root, ""); slip != nil {
		return nil, slip
	}
	// The decoder stops after a mapping in flow style, and would drop whatever follows it.
	if rest := nodes.Decode(new(yamlnodes.Node)); !errors.Is(rest, io.EOF) {
		return nil, cmp.Or(rest, errors.New("more follows its end; put a line with --- between two documents"))
	}
	if err != nil {
		// The strict decoder also refuses a key that overrides one from a merge, which YAML allows.
		return yaml.YAMLToJSON(text)
	}
	return encoded, nil
}

// slipIn finds the first key that stands twice, or the first odd space.
func slipIn(node *yamlnodes.Node, path string) error {
	if node.Kind == yamlnodes.ScalarNode && node.Style == 0 && oddInValue.MatchString(node.Value) {
		return oddSpaceError(node.Line, node.Value)
	}
	lines := map[string]int{}
	for i, child := range node.Content {
		at := path
		switch {
		case node.Kind == yamlnodes.SequenceNode:
			at = fmt.Sprintf("%s[%d]", path, i)
		case node.Kind != yamlnodes.MappingNode:
		case i%2 == 1:
			at = strings.TrimPrefix(path+"."+node.Content[i-1].Value, ".")
		case lines[child.Value] > 0 && child.Kind == yamlnodes.ScalarNode && child.Tag != "!!merge":
			return fmt.Errorf("yaml: line %d: the key %s stands twice; remove one", child.Line,
				strings.TrimPrefix(path+"."+child.Value, "."))
		default:
			lines[child.Value] = child.Line
		}
		if err := slipIn(child, at); err != nil {
			return err
		}
	}
	return nil
}

func oddSpaceError(line int, text string) error {
	space, _ := utf8.DecodeRuneInString(anyOddSpace.FindString(text))
	name := "a special space"
	if space == '\u00a0' || space == '\u202f' {
		name = "a non-breaking space"
	}
	return fmt.Errorf("yaml: line %d: it has %s (%U), which YAML takes for text; type a plain space in its place", line,
		name, space)
}

// lookAlike says what is wrong with a name that may have only ASCII, or is empty.
func lookAlike(field, name string) string {
	i := strings.IndexFunc(name, func(r rune) bool { return r > unicode.MaxASCII })
	if i < 0 {
		return ""
	}
	letter, _ := utf8.DecodeRuneInString(name[i:])
	return fmt.Sprintf("its %s has the look-alike character %q (%U), which is not ASCII; "+
		"type it again in Latin letters", field, letter, letter)
}
