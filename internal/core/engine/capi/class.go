package capi

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

type clusterClass[Spec any] struct {
	Metadata metadata `json:"metadata"`
	Spec     Spec     `json:"spec"`
	Status   struct {
		conditionList      `json:",inline"`
		ObservedGeneration int64                  `json:"observedGeneration"`
		Variables          []class.StatusVariable `json:"variables"`
		Preview            conditionList          `json:"v1beta2"`
		Deprecated         struct {
			V1beta1 conditionList `json:"v1beta1"`
		} `json:"deprecated"`
	} `json:"status"`
}

type conditionList struct {
	Conditions object.Conditions `json:"conditions"`
}

// ReadClass reads a ClusterClass. If it is unreadable, the definition still has
// every field that did fit.
func ReadClass(obj *unstructured.Unstructured) class.Definition {
	if isV1beta1(obj) {
		var read clusterClass[v1beta1ClassSpec]
		record := object.Read(obj, kinds.ClusterClass.Versions(), &read)
		return class.Definition{
			Record: record, Spec: read.Spec.convert(),
			Status: read.status(read.Status.Preview, read.Status.conditionList),
		}
	}
	var read clusterClass[class.Spec]
	record := object.Read(obj, kinds.ClusterClass.Versions(), &read)
	return class.Definition{
		Record: record, Spec: read.Spec, Status: read.status(read.Status.conditionList, read.Status.Deprecated.V1beta1),
	}
}

func (c clusterClass[Spec]) status(newer, legacy conditionList) class.Status {
	return class.Status{
		Deleting: c.Metadata.Deleting(),
		Paused:   c.Metadata.paused(newer.Conditions),
		Observed: c.Status.ObservedGeneration > 0,
		Behind:   c.Metadata.AheadOf(c.Status.ObservedGeneration),
		VariablesReady: cmp.Or(newer.Conditions.Get("VariablesReady"),
			legacy.Conditions.Get("VariablesReconciled")),
		RefVersionsUpToDate: cmp.Or(newer.Conditions.Get("RefVersionsUpToDate"),
			legacy.Conditions.Get("RefVersionsUpToDate")),
		Variables: c.Status.Variables,
	}
}

// ClassMisfits returns every field of a ClusterClass that has the wrong type, and
// every field that its version does not have, outside its metadata and status.
func ClassMisfits(obj *unstructured.Unstructured) []object.Misfit {
	if isV1beta1(obj) {
		return misfits[clusterClass[v1beta1ClassSpec]](obj)
	}
	return misfits[clusterClass[class.Spec]](obj)
}

func misfits[Object any](obj *unstructured.Unstructured) []object.Misfit {
	// The error is about a field that is among the misfits.
	all, _ := object.Fit(obj.Object, new(Object))
	// A reader declares only the parts of these that it uses.
	return slices.DeleteFunc(all, func(m object.Misfit) bool {
		return m.Unknown() && slices.ContainsFunc([]string{"apiVersion", "kind", "metadata", "status"},
			func(partial string) bool { return object.Within(m.Path, partial) })
	})
}

// ReadSummary cuts a ClusterClass down to what the values show.
func ReadSummary(obj *unstructured.Unstructured) class.Summary { return ReadClass(obj).Summarize() }
