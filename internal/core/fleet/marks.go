package fleet

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemanager/node-manager/internal/core/module"
)

// The labels and annotations of a pool that was made from a NodeGroup.
const (
	GroupLabel       = "node-group"
	ManagerLabel     = "app.kubernetes.io/managed-by"
	ZoneAnnotation   = module.Name + "/zone"
	DigestAnnotation = module.Name + "/digest"
	// DeletedWithAnnotation has the UID of the group that wanted the pool while the policy was Delete.
	// No pool is deleted without it.
	DeletedWithAnnotation = module.Name + "/deleted-with"
)

// Marks are the labels and the annotation by which a pool is known to be ours.
type Marks struct {
	Manager, Group, Zone string
	Adopted              bool
}

// ReadMarks returns nil for a pool that shows no sign of having been ours.
func ReadMarks(pool metav1.Object) *Marks {
	labels, annotations := pool.GetLabels(), pool.GetAnnotations()
	if mark := strings.SplitN(annotations[AdoptedAnnotation], "/", 3); len(mark) == 3 && mark[1] == pool.GetName() {
		return &Marks{Group: mark[0], Zone: mark[2], Adopted: true}
	}
	if labels[ManagerLabel] != module.Name && annotations[DigestAnnotation] == "" && annotations[ZoneAnnotation] == "" {
		return nil
	}
	return &Marks{labels[ManagerLabel], labels[GroupLabel], annotations[ZoneAnnotation], false}
}

// Complete reports whether a pool of that name is ours. A copy has the marks too, but not the name that goes
// with them.
func (m *Marks) Complete(name string) bool {
	return m != nil && (m.Adopted || m.Manager == module.Name && name == PoolSpec{Group: m.Group, Zone: m.Zone}.Name())
}

// Lacking names the marks that a pool must be given in order to be the wanted one.
func (m Marks) Lacking(wanted PoolSpec) (lacking []string) {
	if m.Manager != module.Name {
		lacking = append(lacking, fmt.Sprintf("the label %s=%s", ManagerLabel, module.Name))
	}
	if m.Group != wanted.Group {
		lacking = append(lacking, fmt.Sprintf("the label %s=%s", GroupLabel, wanted.Group))
	}
	if m.Zone != wanted.Zone {
		lacking = append(lacking, fmt.Sprintf("the annotation %s=%s", ZoneAnnotation, wanted.Zone))
	}
	return lacking
}
