package plan

import (
	"cmp"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/provision"
)

// comesToServe reports whether the files' settings have the operator carry out a group where it did not before.
func (p *planner) comesToServe(group nodegroup.Group) bool {
	served := func(settings derive.Settings) string {
		namespace := cmp.Or(group.Namespace, settings.MachineNamespace)
		if !settings.Provisioning.Enabled ||
			namespace != settings.MachineNamespace && !slices.Contains(settings.Provisioning.Namespaces, namespace) {
			return ""
		}
		return namespace
	}
	return p.Former != nil && served(p.Settings) != "" && served(p.Settings) != served(*p.Former)
}

// unseenRelease says why a group may carry out a change that its old file had asked for in vain. Files do not
// show what its pools have.
func (p *planner) unseenRelease(former, next provision.Plan, group nodegroup.Group) string {
	const unseen = ", and files do not show whether a rollout is waiting"
	switch hold := former.Moves[group.Name].Hold; {
	case p.Live || p.before[group.Ref] == nil || !former.Enabled:
		return ""
	case hold.Health == fleet.Failed && (p.edited(group.Ref) || !next.Moves[group.Name].Held()):
		return "the old files had it held, so they show neither its pools nor whether a rollout is waiting"
	case !group.Ephemeral():
		return ""
	case p.comesToServe(group):
		return "the old settings did not have it carried out" + unseen
	case !p.edited(group.Ref):
		return ""
	}
	old := nodegroup.Read(p.before[group.Ref])
	was, is := old.Requests, group.Requests
	// A longer soak starts nothing.
	if group.Spec.Rollout.SoakTime() >= old.Spec.Rollout.SoakTime() {
		old.Spec.Rollout.Soak = group.Spec.Rollout.Soak
	}
	switch {
	case !old.Ephemeral():
		return "it becomes CloudEphemeral, and files do not show whether it takes back pools that it had before"
	case startsRepair(p.before[group.Ref], p.after[group.Ref]):
		return "its repair is turned on " + unseenReadiness.String()
	case was.Paused() && !is.Paused():
		return "its pause ends" + unseen
	case old.Spec.Disruptions.Manual() &&
		(!group.Spec.Disruptions.Manual() || is.Approved != "" && is.Approved != was.Approved):
		return "it no longer waits for an approval" + unseen
	case is.Abort != was.Abort || is.Retry != "" && is.Retry != was.Retry ||
		!sets.New(was.Skipped()...).Equal(sets.New(is.Skipped()...)):
		return "an annotation that steers its rollout changes" + unseen
	case !reflect.DeepEqual(old.Spec.Rollout, group.Spec.Rollout) ||
		!reflect.DeepEqual(old.Spec.Disruptions.Automatic, group.Spec.Disruptions.Automatic):
		return "spec.rollout or its windows change" + unseen
	default:
		return ""
	}
}

// startsRepair knows that a pool of Cluster API may have no health check until its group has the field.
func startsRepair(before, after *unstructured.Unstructured) bool {
	state := func(group *unstructured.Unstructured) (named, off bool) {
		repair, named, _ := unstructured.NestedMap(group.Object, "spec", "repair")
		return named, repair["enabled"] == false
	}
	wasNamed, wasOff := state(before)
	named, off := state(after)
	ofCAPI := object.Text(after, "spec", "cloudInstances", "capi", "clusterName") != ""
	return !off && (wasOff || ofCAPI && named && !wasNamed)
}
