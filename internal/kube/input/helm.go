package input

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

func inChart(name string) bool {
	for dir := filepath.Dir(name); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "..", "Chart.yaml")); err == nil && filepath.Base(dir) == "templates" {
			return true
		}
	}
	return false
}

var (
	// bareAction is one where YAML wants a key or a value. A class's own stand in strings.
	bareAction = regexp.MustCompile(`(?m)(^|: |- )[ \t]*\{\{`)
	helmAction = regexp.MustCompile(
		`\{\{[^}]*(\.(Values|Release|Chart|Capabilities)\b|\b(include|toYaml|tpl|required) )`)
)

// isHelmTemplate takes a file that has "{{" in it, and what that was decoded to, or the error.
func isHelmTemplate(file File, documents []any, err error) bool {
	switch {
	case file.InChart:
		return true
	case err != nil:
		return bareAction.Match(file.Data) &&
			(helmAction.Match(file.Data) || !bytes.Contains(file.Data, []byte("kind: ClusterClass")))
	}
	// With every action in quotes it is YAML, and would give objects that are half made.
	return slices.ContainsFunc(documents, func(document any) bool {
		fields, _ := document.(map[string]any)
		ref := object.RefOf(&unstructured.Unstructured{Object: fields})
		ours := slices.Contains([]string{kinds.CAPI, kinds.MCM}, ref.Group) ||
			ref.GroupKind() == kinds.NodeGroup.GroupKind()
		// A class's patches and a Cluster's variables may carry a chart's values on to an addon.
		carries := ref.GroupKind() == kinds.ClusterClass.GroupKind() || ref.GroupKind() == kinds.Cluster.GroupKind()
		return ours && (strings.Contains(ref.Path(), "{{") ||
			!carries && helmAction.MatchString(fmt.Sprint(fields["spec"])))
	})
}
