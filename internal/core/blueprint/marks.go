package blueprint

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodemanager/node-manager/internal/core/module"
)

const (
	groupLabel, markLabel            = "node-group", "app.kubernetes.io/managed-by"
	zoneAnnotation, digestAnnotation = module.Name + "/zone", module.Name + "/digest"

	// DeletedWithAnnotation has the UID of the group that wanted the pool while the policy was Delete.
	// No pool is deleted without it.
	DeletedWithAnnotation = module.Name + "/deleted-with"
)

// Marks are the labels and the annotation by which a pool is known to be ours.
type Marks struct{ Manager, Group, Zone string }

// ReadMarks returns nil for a pool that shows no sign of having been ours.
func ReadMarks(pool metav1.Object) *Marks {
	labels, annotations := pool.GetLabels(), pool.GetAnnotations()
	if labels[markLabel] != module.Name && annotations[digestAnnotation] == "" && annotations[zoneAnnotation] == "" {
		return nil
	}
	return &Marks{labels[markLabel], labels[groupLabel], annotations[zoneAnnotation]}
}

// IsOurs reports whether a pool has our marks. A copy has them too, but not the name that goes with them.
func IsOurs(pool metav1.Object) bool {
	marks := ReadMarks(pool)
	return marks != nil && marks.Manager == module.Name && pool.GetName() == Pool{Group: marks.Group, Zone: marks.Zone}.Name()
}

// Lacking names the marks that a pool must be given in order to be the wanted one.
func (m Marks) Lacking(wanted Pool) (lacking []string) {
	if m.Manager != module.Name {
		lacking = append(lacking, fmt.Sprintf("the label %s=%s", markLabel, module.Name))
	}
	if m.Group != wanted.Group {
		lacking = append(lacking, fmt.Sprintf("the label %s=%s", groupLabel, wanted.Group))
	}
	if m.Zone != wanted.Zone {
		lacking = append(lacking, fmt.Sprintf("the annotation %s=%s", zoneAnnotation, wanted.Zone))
	}
	return lacking
}
