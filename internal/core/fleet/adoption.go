package fleet

import (
	"strings"
	"time"

	"github.com/nodemanager/node-manager/internal/core/module"
)

const (
	// AdoptedAnnotation is the one mark of an adopted pool, and has GROUP/POOL/ZONE. A label would not do, since
	// whoever still applies the pool may set that back.
	AdoptedAnnotation = module.Name + "/adopted"
	// AppliedByAnnotation says who has last applied an adopted pool, as "MANAGER at TIME".
	AppliedByAnnotation = module.Name + "/applied-by"
)

// AdoptedMark is the value of AdoptedAnnotation.
func (p PoolSpec) AdoptedMark() string {
	return strings.Join([]string{p.Group, p.Adopted, p.Zone}, "/")
}

// Adoption says how far a pool has been taken over from those who used to apply it.
type Adoption struct {
	// Pending is set for a pool that does not have its mark yet.
	Pending bool
	// Claimed is set while others could still remove a field of the pool, or keep us from removing one.
	Claimed bool
	// Prunable is set while its labels and annotations let a deploy tool delete it.
	Prunable bool
	// Applier is a field manager that has set its template since the claims were last taken over.
	Applier string
	// AppliedBy and AppliedAt are from AppliedByAnnotation.
	AppliedBy string
	AppliedAt time.Time
}

// Candidate is a pool that a group may take over.
type Candidate struct {
	// Pool is as it would be read with the mark. Its bounds are -1 if it has none.
	Pool Pool
	// Refusal says why no group can have it, and opens with the field's path.
	Refusal string
	// Selector has the labels by which it finds its machines.
	Selector map[string]string
	// Autoscaled is set if an autoscaler has set its count.
	Autoscaled bool
}
