package fleet

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"
)

// RunsOtherVersion ignores the suffixes that kubelets add. A wanted patch of 0
// stands for any: managed pools are asked for a minor, and get its latest patch.
func RunsOtherVersion(wanted string, running []string) bool {
	want, err := version.ParseGeneric(wanted)
	return err == nil && slices.ContainsFunc(running, func(each string) bool {
		has, err := version.ParseGeneric(each)
		return err == nil && (has.Major() != want.Major() || has.Minor() != want.Minor() ||
			want.Patch() != 0 && has.Patch() != want.Patch())
	})
}

func newestVersion(versions []string) (newest string) {
	var highest *version.Version
	for _, each := range slices.Sorted(slices.Values(versions)) {
		if parsed, err := version.ParseGeneric(each); err == nil && (highest == nil || parsed.GreaterThan(highest)) {
			highest, newest = parsed, each
		}
	}
	return newest
}

func oldestVersion(versions []string) (oldest string) {
	for _, each := range versions {
		oldest = OlderVersion(oldest, each)
	}
	return oldest
}

// OlderVersion returns the older of two versions. One that cannot be read does not count.
func OlderVersion(a, b string) string {
	first, firstErr := version.ParseGeneric(a)
	second, secondErr := version.ParseGeneric(b)
	if secondErr == nil && (firstErr != nil || second.LessThan(first)) {
		return b
	}
	return a
}

// MostBehind is how many minor versions a kubelet may be older than its control plane.
const MostBehind = 3

// Skew says why a kubelet of that version may not join the control plane, or is empty. Kubernetes'
// rule is about minor versions only, and managed control planes do not report a true patch version.
func Skew(kubelet, controlPlane string) string {
	worker, workerErr := version.ParseGeneric(kubelet)
	plane, planeErr := version.ParseGeneric(controlPlane)
	switch {
	case workerErr != nil || planeErr != nil:
		return ""
	case worker.Major() > plane.Major() || worker.Major() == plane.Major() && worker.Minor() > plane.Minor():
		return fmt.Sprintf("%s is newer than the control plane's %s", kubelet, controlPlane)
	case worker.Major() < plane.Major() || worker.Minor()+MostBehind < plane.Minor():
		return fmt.Sprintf("%s is more than %d minor versions older than the control plane's %s", kubelet, MostBehind,
			controlPlane)
	default:
		return ""
	}
}

// NewerPatch is Skew for a kubelet that is newer than the control plane within one minor version. A control
// plane whose patch is 0 is let pass, because managed ones report that whatever they run.
func NewerPatch(kubelet, controlPlane string) string {
	worker, workerErr := version.ParseGeneric(kubelet)
	plane, planeErr := version.ParseGeneric(controlPlane)
	if workerErr != nil || planeErr != nil || plane.Patch() == 0 || !plane.LessThan(worker) {
		return ""
	}
	return fmt.Sprintf("%s is newer than the control plane's %s", kubelet, controlPlane)
}
