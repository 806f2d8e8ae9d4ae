package lint

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/text"
)

var (
	boundKeys = []string{capi.MinSizeAnnotation, capi.MaxSizeAnnotation}
	// likeBound finds a key that has lost or gained a word. Those of other projects have their own domain.
	likeBound = regexp.MustCompile(`(?i)^(cluster\.(x-)?k8s\.io/|cluster-api-autoscaler|cluster-autoscaler-node)` +
		`.*(min|max)(imum)?[-_.]?size$`)
)

// boundMeant returns the bound's key that a key is, or is a slip for. It is empty for any other key.
func boundMeant(key string) string {
	if likeBound.MatchString(key) {
		return text.Nearest(key, boundKeys)
	}
	return text.Meant(key, boundKeys)
}

// place is metadata in which someone may have put a pool's bounds.
type place struct {
	path string
	class.Metadata
	// instead says where bounds belong. It is empty if the autoscaler reads this place's annotations.
	instead string
	// inherited are the annotations that it gets from its class.
	inherited map[string]string
}

func (c *checker) boundPlaces() (places []place) {
	written := func(path string) class.Metadata {
		texts := func(field string) map[string]string {
			fields, _ := c.field(strings.Split(path+"."+field, ".")...).(map[string]any)
			values := map[string]string{}
			for key, value := range fields {
				values[key] = fmt.Sprint(value)
			}
			return values
		}
		return class.Metadata{Labels: texts("labels"), Annotations: texts("annotations")}
	}
	own := place{path: "metadata", Metadata: written("metadata")}
	if c.subject == pools {
		// A topology writes its annotations into both.
		if own.Annotations[capi.MinSizeAnnotation] != "" || own.Annotations[capi.MaxSizeAnnotation] != "" {
			return []place{own}
		}
		return []place{
			own, {path: "spec.template.metadata", Metadata: written("spec.template.metadata"),
				instead: "the pool's own metadata.annotations"},
		}
	}
	own.instead = "the annotations of a worker"
	for _, role := range c.roles {
		ofClass, _ := c.classOf(role)
		at := place{path: role.Path + ".metadata", Metadata: role.Metadata, inherited: ofClass.Metadata.Annotations}
		if role.Kind == class.ControlPlane {
			at.instead = own.instead
		}
		places = append(places, at)
	}
	return append(places, own)
}

// autoscalerBounds finds bounds that the autoscaler would not see. It then leaves the pool alone, which
// has one machine unless its count is given.
func autoscalerBounds(c *checker) {
	if c.Group != kinds.CAPI {
		return
	}
	for _, at := range c.boundPlaces() {
		before := len(c.findings)
		for _, key := range slices.Sorted(maps.Keys(at.Labels)) {
			if boundMeant(key) != "" {
				c.reportIf(false, at.path+".labels."+key,
					"the autoscaler does not read its bounds from a label; make it an annotation")
			}
		}
		for _, key := range slices.Sorted(maps.Keys(at.Annotations)) {
			c.checkBound(at, key)
		}
		// A class may leave one bound to its Clusters, and a Cluster may take one from a class that is not at hand.
		whole := c.subject == pools || c.ofCluster != nil
		if has := labels.Merge(at.inherited, at.Annotations); whole && len(c.findings) == before &&
			has.Has(boundKeys[0]) != has.Has(boundKeys[1]) {
			c.reportIf(false, at.path+".annotations", "the autoscaler ignores a pool that has only one of its "+
				"bounds; give both %s", strings.Join(boundKeys, " and "))
		}
	}
}

func (c *checker) checkBound(at place, key string) {
	path, value, meant := at.path+".annotations."+key, at.Annotations[key], boundMeant(key)
	switch _, err := strconv.ParseUint(value, 10, 31); {
	case meant == "" || hasPlaceholder(key):
	case at.instead != "":
		c.reportIf(false, path, "the autoscaler does not read its bounds here; move it to %s", at.instead)
	case meant != key:
		c.reportIf(false, path, "the autoscaler does not know this key, and would ignore the pool; did you mean %q?",
			meant)
	case err != nil && !hasPlaceholder(value) && value != "<nil>":
		c.report(path, "%q is not a count, which stops the autoscaler for every pool; write one in quotes, "+
			"such as \"3\"", value)
	}
}

// autoscaledReplicas leaves out an object that was read from a cluster, where the count is always there.
func autoscaledReplicas(c *checker) {
	least, most := c.field("metadata", "annotations", capi.MinSizeAnnotation),
		c.field("metadata", "annotations", capi.MaxSizeAnnotation)
	stored := c.field("status") != nil || c.obj.GetUID() != "" || c.obj.GetResourceVersion() != ""
	replicas := c.field("spec", "replicas")
	if c.Group != kinds.CAPI || least == nil || most == nil || replicas == nil || stored ||
		holdsPlaceholder([]any{least, most, replicas}) {
		return
	}
	if fmt.Sprint(least) != fmt.Sprint(most) || fmt.Sprint(least) != fmt.Sprint(replicas) {
		c.reportAsWritten("spec.replicas", "the autoscaler has bounds for this pool, "+
			"and each apply would undo its work and delete the machines that it added; remove replicas")
	}
}
