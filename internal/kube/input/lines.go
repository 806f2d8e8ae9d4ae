package input

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"

	yamlnodes "gopkg.in/yaml.v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// source is a file, and once it is asked for a line, the objects in it by kind.
type source struct {
	File
	objects map[string][]placed
}

// placed is where an object stands in a file.
type placed struct {
	file, namespace, name string
	node                  *yamlnodes.Node
}

// Locate returns the file and line of a path such as spec.patches[0].name, or of as
// much of it as is written. For a kustomization that is the part that has most of it.
// The line is 0 if it cannot be told.
func (s *Set) Locate(obj *unstructured.Unstructured, path string) (file string, line int) {
	file = s.Files[obj]
	from := s.sources[file]
	if from == nil {
		return file, 0
	}
	best, earlier := 0, s.ordinals[obj]
	for _, candidate := range from.index()[obj.GetKind()] {
		built := len(from.Parts) > 0
		named := candidate.name == obj.GetName() &&
			(candidate.namespace == "" || candidate.namespace == obj.GetNamespace())
		// A kustomization may add a prefix, a suffix and a namespace.
		if !named && (!built || !strings.Contains(obj.GetName(), candidate.name)) {
			continue
		}
		at, rest := follow(candidate.node, path, candidate.node.Line)
		if earlier--; !built && earlier < 0 && cmp.Or(candidate.namespace,
			metav1.NamespaceDefault) == cmp.Or(obj.GetNamespace(), metav1.NamespaceDefault) {
			return candidate.file, at
		}
		if score := (len(candidate.name)+1)<<16 - len(rest); score >= best || !built {
			file, line, best = candidate.file, at, score
		}
	}
	return file, line
}

func (s *source) index() map[string][]placed {
	if s.objects != nil {
		return s.objects
	}
	s.objects = map[string][]placed{}
	files := s.Parts
	if len(files) == 0 {
		files = []File{s.File}
	}
	for _, file := range files {
		var masked placeholders
		text := masked.hide(plainText(file.Data))
		for decoder := yamlnodes.NewDecoder(bytes.NewReader(text)); ; {
			var document yamlnodes.Node
			if decoder.Decode(&document) != nil {
				break
			}
			s.add(file.Name, masked, &document, "")
		}
	}
	return s.objects
}

func (s *source) add(file string, masked placeholders, node *yamlnodes.Node, implied string) {
	kind := cmp.Or(child(node, "kind").Value, implied)
	items := node.Content
	if node.Kind == yamlnodes.MappingNode {
		items = child(node, "items").Content
		metadata := child(node, "metadata")
		s.objects[kind] = append(s.objects[kind], placed{
			file, masked.restoreText(child(metadata, "namespace").Value),
			masked.restoreText(child(metadata, "name").Value), node,
		})
	}
	for _, item := range items {
		s.add(file, masked, item, strings.TrimSuffix(kind, "List"))
	}
}

// child is empty if there is none.
func child(node *yamlnodes.Node, key string) *yamlnodes.Node {
	for i := 0; node.Kind == yamlnodes.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return node.Content[i+1]
		}
	}
	return &yamlnodes.Node{}
}

// follow returns the line of the last step that it could take, and the rest of the path.
func follow(node *yamlnodes.Node, path string, line int) (int, string) {
	node, path = cmp.Or(node.Alias, node), strings.TrimPrefix(path, ".")
	if node.Kind == yamlnodes.SequenceNode {
		index, rest, _ := strings.Cut(strings.TrimPrefix(path, "["), "]")
		if i, err := strconv.Atoi(index); err == nil && i >= 0 && i < len(node.Content) {
			return follow(node.Content[i], rest, node.Content[i].Line)
		}
	}
	// Keys may have dots, so the longest that fits is taken.
	longest := -1
	for i := 0; node.Kind == yamlnodes.MappingNode && i < len(node.Content); i += 2 {
		if object.Within(path, node.Content[i].Value) &&
			(longest < 0 || len(node.Content[i].Value) > len(node.Content[longest].Value)) {
			longest = i
		}
	}
	if longest < 0 {
		return line, path
	}
	key := node.Content[longest]
	return follow(node.Content[longest+1], path[len(key.Value):], key.Line)
}
