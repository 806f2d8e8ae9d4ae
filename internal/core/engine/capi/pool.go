package capi

import (
	"cmp"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
	strategy := cmp.Or(object.Text(obj, "spec", "rollout", "strategy", "type"),
		object.Text(obj, "spec", "strategy", "type"))
	pool := fleet.Pool{
		Record:               record,
		Cluster:              read.Spec.ClusterName,
		GroupLabel:           read.Metadata.Labels.NodeGroup,
		Template:             readTemplate(obj),
		Strategy:             strategy,
		SpecReplicas:         read.Spec.Replicas.Int(),
		Deleting:             read.Metadata.Deleting(),
		ReconciliationPaused: read.Metadata.paused(status.newer.Conditions),
		Behind:               read.Metadata.AheadOf(status.ObservedGeneration),
		Manual:               strategy == "OnDelete",
	}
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
		if pool.Marks = fleet.ReadMarks(obj); pool.Marks.Complete(pool.Name) {
			pool.Provisioned, pool.GroupLabel = readProvisioned(obj, pool), pool.Marks.Group
			// The new count lags a change of the template by a moment. The legacy one does not.
			pool.Provisioned.Outdated = report.HasLegacyConditions &&
				ptr.Deref(report.Legacy.UpToDate, 0) < ptr.Deref(report.Current, 0)
		}
		// The legacy count is that of the newest MachineSet.
		if never := status.neverUpToDate(pool.Version); never && report.HasLegacyConditions {
			report.New.UpToDate = ptr.To(max(ptr.Deref(report.New.UpToDate, 0), ptr.Deref(report.Legacy.UpToDate, 0)))
		} else {
			pool.CountedBySets = pool.Version == ""
		}
		pool.Available = fleet.FirstReported(status.newer.Conditions.Get("Available"),
			status.legacy.Conditions.Get("Available"))
	}
	bounds, warnings := read.Metadata.bounds()
	pool.Replicas = report.Replicas(ptr.Deref(pool.SpecReplicas, DefaultReplicas(0, bounds)))
	pool.Replicas.Bounds, pool.Warnings = bounds, warnings
	status.explain(&pool, read.Metadata)
	pool.Changed = pool.ChangesOf(obj)
	return pool
}

var missingTemplate = regexp.MustCompile(`(?s)blocked because.*Template do(es)? not exist`)

// explain adds what holds the pool back, in the controller's words, and since when.
func (s poolStatus) explain(pool *fleet.Pool, metadata metadata) {
	hasClass := metadata.Labels.TopologyOwned != nil
	blocked, _ := slices.Concat(s.newer.Conditions, s.legacy.Conditions).Find(func(c object.Condition) bool {
		return preflight(c.Text(), hasClass) != ""
	})
	pool.Preflight = preflight(blocked.Text(), hasClass)
	// Even a preflight check that only waits has severity Error.
	failing, fails := s.legacy.Conditions.Find(func(c object.Condition) bool {
		return c.Status == "False" && c.Severity == "Error" && preflight(c.Text(), hasClass) == ""
	})
	pool.Failure.Condition = fails
	pool.Failure.ConditionReason = reasonOf(failing, "")
	pool.Failure.Phase = s.Phase == "Failed"

	var unsettled []object.Condition
	for _, name := range []string{"Deleting", "RollingOut", "ScalingUp", "ScalingDown"} {
		// Under a manual strategy a rollout is no sign of work, and may be months old.
		if c := s.newer.Conditions.Get(name); c.Holds() &&
			(name != "RollingOut" || !pool.Manual && !s.neverUpToDate(pool.Version)) {
			unsettled = append(unsettled, c)
		}
	}
	readiness := object.Conditions{s.newer.Conditions.Get("Available"), s.newer.Conditions.Get("MachinesReady")}
	for _, c := range slices.Concat(readiness, s.legacy.Conditions) {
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
