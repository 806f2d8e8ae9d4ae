package nodegroup

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// deckhouseKeys are the keys of Deckhouse's NodeGroup that have no effect on a pool, each with the keys
// directly below it. Deeper keys are not checked.
var deckhouseKeys = map[string][]string{
	"spec.chaos":           {"mode", "period"},
	"spec.cri":             {"containerd", "containerdV2", "docker", "notManaged", "type"},
	"spec.fencing":         {"mode", "watchdog"},
	"spec.gpu":             {"exclusive", "mig", "sharing", "timeSlicing"},
	"spec.operatingSystem": {"manageKernel"},
	"spec.systemType":      nil,
	"spec.update":          {"maxConcurrent"},
	"spec.kubelet": {
		"containerLogMaxFiles", "containerLogMaxSize", "maxPods", "memorySwap", "resourceReservation", "rootDir",
		"seccompDefault", "topologyManager",
	},
	cloud + "quickShutdown": nil,
	cloud + "standby":       nil,
	cloud + "standbyHolder": {"notHeldResources", "overprovisioningRate"},
}

// UnknownKey is a key below spec that is neither ours nor Deckhouse's.
type UnknownKey struct {
	Path string
	// Nearest is the known key that is most like it, or the whole path of one that belongs elsewhere.
	Nearest string
	// Alike is set if it is so much like Nearest that it must be a slip.
	Alike bool
}

func (k UnknownKey) Error() string {
	return fmt.Sprintf("%s: a NodeGroup has no such key; the nearest is %s", k.Path, k.Nearest)
}

// noteKey sorts a key that makes no pool into Deckhouse's and the unknown ones.
func (g *Group) noteKey(key object.Misfit) {
	below, ofDeckhouse := deckhouseKeys[key.Path]
	if !ofDeckhouse {
		parent, beside := strings.TrimSuffix(key.Path, key.Field), key.Known
		for _, path := range slices.Sorted(maps.Keys(deckhouseKeys)) {
			if name, found := strings.CutPrefix(path, parent); found && !strings.Contains(name, ".") {
				beside = append(beside, name)
			}
		}
		g.Unknown = append(g.Unknown, unknownKey(parent, key.Field, beside))
		return
	}
	g.Unread = append(g.Unread, key.Path)
	fields, _ := key.Value.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if len(below) > 0 && !slices.Contains(below, name) {
			g.Unknown = append(g.Unknown, unknownKey(key.Path+".", name, below))
		}
	}
}

// noteMisplacedKeys finds the keys of a spec that have slipped out of it, to the top of the object.
func (g *Group) noteMisplacedKeys(top map[string]any) {
	for _, name := range slices.Sorted(maps.Keys(top)) {
		if path := pathOf(name); path != "" {
			g.Unknown = append(g.Unknown, UnknownKey{name, path, true})
		}
	}
}

func unknownKey(parent, name string, beside []string) UnknownKey {
	if meant := cmp.Or(text.Meant(name, beside), pathOf(name)); meant != "" {
		return UnknownKey{parent + name, meant, true}
	}
	return UnknownKey{parent + name, text.Nearest(name, beside), false}
}

// pathOf says where a key of that name belongs, for a line that has the wrong indent. It is empty for any other name.
func pathOf(name string) string {
	for _, level := range []struct {
		path string
		keys []string
	}{
		{"spec.", object.FieldsOf[Spec]()}, {cloud, object.FieldsOf[CloudInstances]()},
		{cloud + "capi.", object.FieldsOf[ClusterAPI]()}, {"spec.nodeTemplate.", object.FieldsOf[fleet.NodeTemplate]()},
		{"spec.rollout.", object.FieldsOf[Rollout]()}, {"spec.disruptions.", object.FieldsOf[Disruptions]()},
		{"spec.repair.", object.FieldsOf[Repair]()},
	} {
		if slices.Contains(level.keys, name) {
			return level.path + name
		}
	}
	return ""
}
