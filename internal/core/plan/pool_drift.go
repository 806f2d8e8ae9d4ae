package plan

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/engine/mcm"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// rolledBack has a change for a pool whose old file has had MCM give it another template than that file's.
func (p *planner) rolledBack(ref object.Ref) []Change {
	if p.Live || p.before[ref] == nil || !p.inFiles(ref) {
		return nil
	}
	if _, asked := mcm.RollbackTo(p.before[ref], nil); !asked {
		return nil
	}
	return p.rowFor(ref).with(Unknown, p.machinesIn(ref), "its old file has spec.rollbackTo, so the files do not "+
		"show which template it has")
}

// resetCount has a change for a null that comes in the place of a count which the old files left to others.
func (p *planner) resetCount(ref object.Ref) []Change {
	old := p.before[ref]
	if p.Live || old == nil || !p.inFiles(ref) || !hasNullCount(p.files[ref]) || hasNullCount(old) ||
		readPool(old).SpecReplicas != nil {
		return nil
	}
	return p.rowFor(ref).with(Unknown, p.machinesIn(ref), "spec.replicas is null, which resets a count that the files "+
		"do not have")
}

func hasNullCount(pool *unstructured.Unstructured) bool {
	count, given, _ := unstructured.NestedFieldNoCopy(pool.Object, "spec", "replicas")
	return given && count == nil
}
