package input

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"github.com/nodemanager/node-manager/internal/core/object"

	yamlnodes "gopkg.in/yaml.v3"
)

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
