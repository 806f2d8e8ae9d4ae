package lint

import (
	"fmt"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

func poolSelector(c *checker) {
	var pool struct {
		Spec struct {
			ClusterName string                `json:"clusterName"`
			Selector    *metav1.LabelSelector `json:"selector"`
			Template    struct {
				Metadata struct {
					Labels labels.Set `json:"labels"`
				} `json:"metadata"`
			} `json:"template"`
		} `json:"spec"`
	}
	if object.Decode(c.obj.Object, &pool) != nil || c.Kind == fleet.MachinePool {
		return
	}
	wanted, has := pool.Spec.Selector, pool.Spec.Template.Metadata.Labels
	if c.Group == kinds.MCM && (wanted == nil || len(wanted.MatchLabels)+len(wanted.MatchExpressions) == 0) {
		c.report("spec.selector",
			"MCM cannot run a pool with no selector, and may crash on it; select the template's labels")
	}
	if wanted == nil {
		return
	}
	if c.Group == kinds.CAPI {
		// Its webhook writes these into both.
		own := labels.Set{"cluster.x-k8s.io/cluster-name": "own", "cluster.x-k8s.io/deployment-name": "own"}
		if len(wanted.MatchLabels)+len(wanted.MatchExpressions) > 0 {
			delete(own, "cluster.x-k8s.io/deployment-name")
		}
		wanted.MatchLabels, has = labels.Merge(wanted.MatchLabels, own), labels.Merge(has, own)
	}
	if hasPlaceholder(fmt.Sprint(wanted, has)) {
		return
	}
	if selector, err := metav1.LabelSelectorAsSelector(wanted); err != nil {
		c.report("spec.selector", "%v; correct the selector", err)
	} else if !selector.Matches(has) {
		c.report("spec.selector", "it does not match the labels in spec.template.metadata, "+
			"so the pool would own none of its machines; make them agree")
	}
}

// The API server admits an MCM pool with no strategy. MCM then only logs.
func poolStrategy(c *checker) {
	details, err := engine.Details(c.obj)
	if strategy := details.Strategy; c.Group != kinds.MCM || err != nil {
		return
	} else if strategy.Type == "" {
		c.report("spec.strategy.type",
			"MCM ignores a pool with no strategy; set RollingUpdate, Recreate or InPlaceUpdate")
	} else if strategy.Type == "RollingUpdate" && (strategy.MaxSurge == nil || strategy.MaxUnavailable == nil) {
		c.report("spec.strategy.rollingUpdate", "MCM ignores a pool that lacks maxSurge or maxUnavailable; set both")
	}
}

func crossedBounds(c *checker) {
	check := func(path string, least, most any) {
		low, lowErr := strconv.Atoi(fmt.Sprint(least))
		high, highErr := strconv.Atoi(fmt.Sprint(most))
		if lowErr == nil && highErr == nil && low > high {
			// The webhooks of a class and a Cluster do not look at them.
			c.reportIf(c.subject&(pools|groups) != 0, path,
				"the minimum, %d, is above the maximum, %d; lower the one or raise the other", low, high)
		}
	}
	check("spec.cloudInstances.minPerZone", c.field("spec", "cloudInstances", "minPerZone"),
		c.field("spec", "cloudInstances", "maxPerZone"))
	check("metadata.annotations."+capi.MinSizeAnnotation, c.field("metadata", "annotations", capi.MinSizeAnnotation),
		c.field("metadata", "annotations", capi.MaxSizeAnnotation))
	for _, role := range c.roles {
		check(role.Path+".metadata.annotations."+capi.MinSizeAnnotation,
			role.Metadata.Annotations[capi.MinSizeAnnotation], role.Metadata.Annotations[capi.MaxSizeAnnotation])
	}
}

func (c *checker) field(path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(c.obj.Object, path...)
	return value
}

// classNodeTemplate is about the MachineClasses of MCM.
func classNodeTemplate(c *checker) {
	const whole = "give its instanceType, region and zone, and a capacity with cpu, gpu and memory"
	if c.Group != kinds.MCM || c.Kind != "MachineClass" || holdsPlaceholder(c.field("nodeTemplate")) {
		return
	}
	if c.field("nodeTemplate") == nil {
		c.reportIf(false, "nodeTemplate", "without it the autoscaler cannot grow an empty pool, "+
			"and a provider that is built on MCM v0.63.1 crashes; "+whole)
		return
	}
	for _, field := range []string{"capacity.cpu", "capacity.gpu", "capacity.memory", "instanceType", "region",
		"zone"} {
		if value := c.field(strings.Split("nodeTemplate."+field, ".")...); value == nil || value == "" {
			c.report("nodeTemplate", "it lacks %s, so MCM makes no VM from this class; "+whole, field)
			return
		}
	}
}
