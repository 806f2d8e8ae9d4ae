package facts

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/engine/mcm"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/readers"
)

// table has a line for each kind that the module reads. Watches, rights, bindings,
// metrics and commands all follow from it.
var table = []line{
	reads(kinds.NodeGroup, member, nodegroup.Read),
	reads(kinds.MCMMachineDeployment, pool, mcm.ReadPool),
	reads(kinds.CAPIMachineDeployment, pool, capi.ReadPool),
	reads(kinds.CAPIMachinePool, pool, capi.ReadPool),
	reads(kinds.MCMMachineSet, member, mcm.ReadSet),
	reads(kinds.MCMMachine, member, mcm.ReadMachine),
	reads(kinds.ClusterClass, apart, capi.ReadSummary),
	reads(kinds.CAPIMachineSet, evidence, capi.ReadSet),
	reads(kinds.CAPIMachine, evidence, capi.ReadMachine),
	reads(kinds.HealthCheck, evidence, capi.ReadHealthCheck),
	reads(kinds.Cluster, evidence, capi.ReadCluster),
	reads(kinds.Node, evidence, readers.ReadNode),
	reads(kinds.ConfigMap, evidence, readers.ReadAutoscaler),
	reads(kinds.Deployment, evidence, readers.ReadController),
	reads(kinds.Definition, evidence, nodegroup.ReadDefinition),
}

// role says what rests on a kind.
type role int

const (
	pool role = iota
	// member is any other kind that the fleet is not known without.
	member
	// apart is a kind that is judged on its own.
	apart
	// evidence sharpens verdicts, and they are reached without it if need be.
	evidence
)

var (
	// Pools lists the kinds of pool.
	Pools = kindsIn(pool)
	// Fleet lists the kinds that the health of pools and groups rests on.
	Fleet = kindsIn(pool, member)
	// Watched lists every kind but the evidence.
	Watched = kindsIn(pool, member, apart)
	// Evidence lists the kinds that pools can be judged without.
	Evidence = kindsIn(evidence)
)

type line struct {
	kind kinds.Kind
	role role
	read func(*unstructured.Unstructured) Fact
}

// reads turns a reader's panic into an unreadable object, which hides no other.
func reads[T Fact, P interface {
	*T
	SetRecord(object.Record)
}](kind kinds.Kind, role role, read func(*unstructured.Unstructured) T) line {
	return line{kind, role, func(obj *unstructured.Unstructured) (fact Fact) {
		defer func() {
			if cause := recover(); cause != nil {
				var unreadable T
				P(&unreadable).SetRecord(object.Record{
					Ref: object.RefOf(obj), Problem: fmt.Sprint("panic in its reader: ", cause),
				})
				fact = unreadable
			}
		}()
		return read(obj)
	}}
}

func kindsIn(roles ...role) (matching []kinds.Kind) {
	for _, line := range table {
		if slices.Contains(roles, line.role) {
			matching = append(matching, line.kind)
		}
	}
	return slices.Clip(matching)
}

// Find returns the watched kind of that group and name.
func Find(gk schema.GroupKind) (kinds.Kind, bool) {
	if i := slices.IndexFunc(Watched, func(kind kinds.Kind) bool { return kind.GroupKind() == gk }); i >= 0 {
		return Watched[i], true
	}
	return kinds.Kind{}, false
}

// Read cuts an object of the feed down to its fact.
func (f Feed) Read(obj *unstructured.Unstructured) Fact {
	return table[slices.IndexFunc(table, func(l line) bool { return l.kind == f.Kind })].read(obj)
}

// Reads reports whether the table has the kind.
func Reads(gk schema.GroupKind) bool {
	return slices.ContainsFunc(table, func(l line) bool { return l.kind.GroupKind() == gk })
}
