package plan

import (
	"fmt"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// recreations has a change for each owner of machines whose file has a tool, or the garbage collector, delete it.
func (p *planner) recreations() (changes []Change) {
	for ref, file := range p.files {
		ways := remakes(file, p.edited(ref))
		if p.before[ref] != nil {
			ways = append(ways, newOwners(p.before[ref], file)...)
		}
		if len(ways) > 0 && p.takesMachines(ref) {
			changes = append(changes, p.rowFor(ref).withAny(ways, Unknown, p.machinesIn(ref), "%s")...)
		}
	}
	return changes
}

func newOwners(old, file *unstructured.Unstructured) (ways []string) {
	for _, owner := range file.GetOwnerReferences() {
		if !slices.ContainsFunc(old.GetOwnerReferences(), func(had metav1.OwnerReference) bool {
			return had.Kind == owner.Kind && had.Name == owner.Name && had.UID == owner.UID
		}) {
			ways = append(ways, fmt.Sprintf("it gains the owner %s %s, and is deleted if that does not have the UID %s",
				owner.Kind, owner.Name, owner.UID))
		}
	}
	return ways
}

// takesMachines reports whether machines may go with an object of the files that is deleted.
func (p *planner) takesMachines(ref object.Ref) bool {
	switch {
	case ref.Kind == "Namespace":
		return p.holds(ref, isUser)
	case ref.GroupKind() == kinds.Definition.GroupKind():
		return definesMachines(p.files[ref])
	default:
		return p.before[ref] != nil && (isUser(ref) || isGroup(ref) || isMachine(ref) ||
			ofProvider(ref) && !isTemplate(ref) || ref.GroupKind() == kinds.Node.GroupKind())
	}
}

// remakes names the annotations for which a deploy tool deletes an object and makes it anew.
func remakes(file *unstructured.Unstructured, changed bool) (ways []string) {
	annotations := file.GetAnnotations()
	for _, mark := range []struct {
		key, value string
		// always is set if the object need not change for that.
		always bool
	}{
		{"helm.sh/hook", "upgrade|rollback|test", true},
		{"helm.sh/hook", ".", false},
		{"argocd.argoproj.io/hook", "Sync|Delete", true},
		{"argocd.argoproj.io/sync-options", "Force=true", true},
		{"kapp.k14s.io/update-strategy", "replace", false},
	} {
		if value := annotations[mark.key]; value != "" && (changed || mark.always) &&
			regexp.MustCompile(mark.value).MatchString(value) {
			ways = append(ways, "for its annotation "+mark.key+", its deploy tool may delete it and make it anew")
		}
	}
	return slices.Compact(ways)
}
