package capi

import (
	"cmp"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// ReadPool reads a MachineDeployment, a MachinePool or a MachineSet.
func ReadPool(obj *unstructured.Unstructured) fleet.Pool {
	if isV1beta1(obj) {
		return readPool[v1beta1PoolStatus](obj)
	}
	return readPool[v1beta2PoolStatus](obj)
}

func readPool[Status interface{ parts() poolStatus }](obj *unstructured.Unstructured) fleet.Pool {
	var read struct {
		Metadata metadata `json:"metadata"`
		Spec     struct {
			ClusterName string        `json:"clusterName"`
			Replicas    *object.Count `json:"replicas"`
			Paused      bool          `json:"paused"`
		} `json:"spec"`
		Status Status `json:"status"`
	}
	record := object.Read(obj, kinds.CAPIMachineDeployment.Versions(), &read)
	status := read.Status.parts()
	// A verdict does not depend on these, so a fault in one leaves the pool readable.
	text := func(path ...string) string {
		value, _, _ := unstructured.NestedString(obj.Object, path...)
		return object.Clip(value)
	}
	pool := fleet.Pool{
		Record:               record,
		Cluster:              read.Spec.ClusterName,
		GroupLabel:           read.Metadata.Labels.NodeGroup,
		Version:              text("spec", "template", "spec", "version"),
		Deleting:             read.Metadata.Deleting(),
		ReconciliationPaused: read.Metadata.paused(status.newer.Conditions),
		Behind:               read.Metadata.AheadOf(status.ObservedGeneration),
		Manual:               cmp.Or(text("spec", "rollout", "strategy", "type"), text("spec", "strategy", "type")) == "OnDelete",
	}
	infrastructure := func(field string) string { return text("spec", "template", "spec", "infrastructureRef", field) }
	pool.Infrastructure = schema.FromAPIVersionAndKind(infrastructure("apiVersion"), infrastructure("kind")).GroupKind()
	pool.Infrastructure.Group = cmp.Or(infrastructure("apiGroup"), pool.Infrastructure.Group)
	report := status.report()
	switch record.Kind {
	case fleet.MachinePool:
		report.Legacy.UpToDate, report.NoLegacyUpToDate = nil, true
		pool.Transitional = status.Phase != "" && status.Phase != "Running"
		pool.Initialization = &status.initialization
		pool.Failure.Reason = object.Clip(status.legacy.FailureReason)
		pool.ProviderIDs, _, _ = unstructured.NestedStringSlice(obj.Object, "spec", "providerIDList")
		for _, running := range status.Versions {
			pool.Versions = append(pool.Versions, running.Version)
		}
	case fleet.BareMachineSet:
		report.New.UpToDate, report.Legacy.UpToDate, report.NoLegacyUpToDate = nil, nil, true
		resized := status.legacy.Conditions.Get("Resized")
		pool.Booting = resized.Status == "False" && resized.Reason == "ScalingUp"
	default:
		// The new conditions cannot tell a machine that is booting from one that broke.
		set := status.legacy.Conditions.Get("MachineSetReady")
		pool.Booting = set.Status == "False" && set.Reason == "ScalingUp"
		pool.RolloutPaused = read.Spec.Paused
		// The new count lags a change of the template by a moment. The legacy one does not.
		if pool.ReadProvisioning(obj); pool.Built != nil && report.HasLegacyConditions {
			pool.Built.Outdated = ptr.Deref(report.Legacy.UpToDate, 0) < ptr.Deref(report.Current, 0)
		}
		// The legacy count is that of the newest MachineSet.
		if never := status.neverUpToDate(pool.Version); never && report.HasLegacyConditions {
			report.New.UpToDate = ptr.To(max(ptr.Deref(report.New.UpToDate, 0), ptr.Deref(report.Legacy.UpToDate, 0)))
		} else if never && pool.Version == "" {
			pool.Template = templateOf(obj)
		}
		pool.Available = fleet.FirstReported(status.newer.Conditions.Get("Available"), status.legacy.Conditions.Get("Available"))
	}
	bounds, warnings := read.Metadata.bounds()
	pool.Replicas = report.Replicas(desired(read.Spec.Replicas, bounds))
	pool.Replicas.Bounds, pool.Warnings = bounds, warnings
	status.explain(&pool, read.Metadata)
	pool.Changed = pool.ChangesOf(obj)
	return pool
}

var missingTemplate = regexp.MustCompile(`(?s)blocked because.*Template do(es)? not exist`)

// explain adds what holds the pool back, in the controller's words, and since when.
func (s poolStatus) explain(pool *fleet.Pool, metadata metadata) {
	hasClass := metadata.Labels.TopologyOwned != nil
	blocked, _ := slices.Concat(s.newer.Conditions, s.legacy.Conditions).Find(func(c object.Condition) bool { return preflight(c.Text(), hasClass) != "" })
	pool.Preflight = preflight(blocked.Text(), hasClass)
	// Even a preflight check that only waits has severity Error.
	failing, fails := s.legacy.Conditions.Find(func(c object.Condition) bool {
		return c.Status == "False" && c.Severity == "Error" && preflight(c.Text(), hasClass) == ""
	})
	pool.Failure.Condition, pool.Failure.ConditionReason, pool.Failure.Phase = fails, reasonOf(failing, ""), s.Phase == "Failed"

	var unsettled []object.Condition
	for _, name := range []string{"Deleting", "RollingOut", "ScalingUp", "ScalingDown"} {
		// Under a manual strategy a rollout is no sign of work, and may be months old.
		if c := s.newer.Conditions.Get(name); c.Holds() && (name != "RollingOut" || !pool.Manual && !s.neverUpToDate(pool.Version)) {
			unsettled = append(unsettled, c)
		}
	}
	for _, c := range slices.Concat(object.Conditions{s.newer.Conditions.Get("Available"), s.newer.Conditions.Get("MachinesReady")}, s.legacy.Conditions) {
		if c.Status == "False" || c.Type == "MachinesReady" && c.Lacking() {
			unsettled = append(unsettled, c)
		}
	}
	first := ""
	for _, c := range unsettled {
		pool.Since, first = object.Earliest(pool.Since, c.Since()), cmp.Or(first, words(c))
	}
	pool.Message = object.Message(cmp.Or(words(failing), blocked.Text(), first))
	if fails && words(failing) == "" {
		pool.Message = ""
	}
	// Only this message tells, whatever the condition's status.
	if scaling := s.newer.Conditions.Get("ScalingUp"); missingTemplate.MatchString(scaling.Text()) {
		pool.LacksTemplate, pool.Message = true, object.Message(words(failing), scaling.Text())
	}
	if pool.Failure.Phase {
		pool.Message = object.Message(s.legacy.FailureMessage, pool.Message)
	}
	pool.Cause = pool.Explained(metadata.Metadata)
}

// desired defaults as Cluster API's webhook would.
func desired(replicas *object.Count, bounds fleet.Bounds) int64 {
	switch {
	case replicas != nil:
		return *replicas.Int()
	case bounds.Min != nil && bounds.Max != nil:
		return *bounds.Min
	default:
		return 1
	}
}
