package capi

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/engine/deployment"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// These are in seconds. Cluster API refuses a shorter time for a Node to join, and fills in the other.
const shortestJoin, defaultJoin = 30, 600

// healthCheckSpec has the fields of both API versions, as deploymentSpec does.
type healthCheckSpec struct {
	Cluster  string               `json:"clusterName"`
	Selector metav1.LabelSelector `json:"selector"`
	Checks   struct {
		Join  *int64          `json:"nodeStartupTimeoutSeconds"`
		Nodes []nodeCondition `json:"unhealthyNodeConditions"`
	} `json:"checks,omitzero"`
	Remediation struct {
		Trigger struct {
			Limit *intstr.IntOrString `json:"unhealthyLessThanOrEqualTo"`
		} `json:"triggerIf"`
	} `json:"remediation,omitzero"`

	Join  string              `json:"nodeStartupTimeout,omitempty"`
	Nodes []nodeCondition     `json:"unhealthyConditions,omitempty"`
	Limit *intstr.IntOrString `json:"maxUnhealthy,omitempty"`
}

type nodeCondition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Seconds *int64 `json:"timeoutSeconds,omitempty"`
	Timeout string `json:"timeout,omitempty"`
}

// ReadHealthCheck reads a MachineHealthCheck.
func ReadHealthCheck(obj *unstructured.Unstructured) fleet.HealthCheck {
	var read struct {
		Metadata metadata        `json:"metadata"`
		Spec     healthCheckSpec `json:"spec"`
		Status   struct {
			Targets    []string          `json:"targets"`
			Conditions object.Conditions `json:"conditions"`
		} `json:"status"`
	}
	record := object.Read(obj, kinds.HealthCheck.Versions(), &read)
	spec := read.Spec
	check := fleet.HealthCheck{
		Record: record, UID: string(obj.GetUID()), Cluster: spec.Cluster, Selector: spec.Selector,
		Targets: slices.Sorted(slices.Values(read.Status.Targets)), Paused: read.Metadata.paused(nil),
		Stopped: read.Status.Conditions.Get("RemediationAllowed").Status == "False",
	}
	check.Join = ptr.Deref(cmp.Or(spec.Checks.Join, deployment.Seconds(spec.Join)), defaultJoin)
	if limit := cmp.Or(spec.Remediation.Trigger.Limit, spec.Limit); limit != nil {
		check.Limit = limit.String()
	}
	for _, c := range slices.Concat(spec.Checks.Nodes, spec.Nodes) {
		if c.Type == "Ready" {
			check.After = max(check.After, ptr.Deref(cmp.Or(c.Seconds, deployment.Seconds(c.Timeout)), 0), 1)
		}
	}
	if pool := obj.GetAnnotations()[checkedAnnotation]; check.Name == HealthCheckOf(object.Ref{Name: pool}).Name {
		check.Pool = pool
	}
	return check
}

// checkedAnnotation marks a health check as ours, and names its pool.
const checkedAnnotation = module.Name + "/pool"

// HealthCheckOf refers to the one that we make for a pool.
func HealthCheckOf(pool object.Ref) object.Ref {
	return object.Ref{
		Group: kinds.CAPI, Kind: kinds.HealthCheck.Name, Namespace: pool.Namespace, Name: module.Name + "-" + pool.Name,
	}
}

// MachineLabels are those that the machines of a pool have, and that a health check may select them by.
func MachineLabels(pool fleet.PoolSpec) map[string]string {
	return labels.Merge(pool.Node.Labels, selector(pool))
}

// RepairLimit stops the repair once more than half of a pool is unhealthy, since the cause is then seldom the
// machines. Cluster API rounds a percentage down, which would never repair a pool of one.
func RepairLimit(pool fleet.Pool) intstr.IntOrString {
	if ptr.Deref(pool.Replicas.Desired, 0) < 2 {
		return intstr.FromInt32(1)
	}
	return intstr.FromString("50%")
}

// HealthCheck builds the MachineHealthCheck of one of our pools, in an API version.
func HealthCheck(pool fleet.Pool, version string) *unstructured.Unstructured {
	repair, limit := pool.Provisioned.Repair, RepairLimit(pool)
	spec := healthCheckSpec{Cluster: pool.Cluster}
	spec.Selector.MatchLabels = selector(pool.Provisioned.PoolSpec)
	for _, status := range []string{"False", "Unknown"} {
		if version == "v1beta1" {
			spec.Nodes = append(spec.Nodes, nodeCondition{"Ready", status, nil, deployment.Duration(&repair.After)})
			spec.Join, spec.Limit = deployment.Duration(&repair.Join), &limit
		} else {
			spec.Checks.Nodes = append(spec.Checks.Nodes, nodeCondition{"Ready", status, &repair.After, ""})
			spec.Checks.Join, spec.Remediation.Trigger.Limit = &repair.Join, &limit
		}
	}
	obj := HealthCheckOf(pool.Ref).In(version).Object()
	obj.Object["spec"] = object.Encode(spec)
	obj.SetLabels(map[string]string{fleet.ManagerLabel: module.Name, fleet.GroupLabel: pool.Provisioned.Group})
	obj.SetAnnotations(map[string]string{checkedAnnotation: pool.Name})
	return obj
}

// Fits reports whether a health check of ours is what its pool should have.
func Fits(check fleet.HealthCheck, pool fleet.Pool) bool {
	limit := RepairLimit(pool)
	return check.Repair == pool.Provisioned.Repair && check.Limit == limit.String() &&
		len(check.Selector.MatchExpressions) == 0 &&
		labels.Equals(check.Selector.MatchLabels, selector(pool.Provisioned.PoolSpec))
}
