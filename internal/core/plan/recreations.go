package plan

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// recreations has a change for each owner of machines whose file newly lets a tool, or the garbage collector,
// delete it.
func (p *planner) recreations() (changes []Change) {
	for _, file := range p.Files {
		ref := object.RefOf(file)
		if p.before[ref] == nil || !isUser(ref) && !isGroup(ref) {
			continue
		}
		for _, way := range waysToGo(file) {
			if !slices.Contains(waysToGo(p.before[ref]), way) {
				changes = append(changes, p.rowFor(ref).with(Unknown, p.machinesIn(ref), "%s", way)...)
			}
		}
	}
	return changes
}

func waysToGo(obj *unstructured.Unstructured) (ways []string) {
	annotations := obj.GetAnnotations()
	for _, hook := range []string{"helm.sh/hook", "argocd.argoproj.io/hook"} {
		if annotations[hook] != "" && annotations[hook] != "Skip" {
			ways = append(ways, "it gains the annotation "+hook+", and a hook is deleted and made anew")
		}
	}
	if strings.Contains(annotations["argocd.argoproj.io/sync-options"], "Force=true") {
		ways = append(ways, "it gains the sync option Force=true, with which Argo CD deletes it and makes it anew")
	}
	for _, owner := range obj.GetOwnerReferences() {
		ways = append(ways, describeOwner(owner))
	}
	return ways
}

func describeOwner(owner metav1.OwnerReference) string {
	return fmt.Sprintf("it gains the owner %s %s, and is deleted if that does not have the UID %s",
		owner.Kind, owner.Name, owner.UID)
}
