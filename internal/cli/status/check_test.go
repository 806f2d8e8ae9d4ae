package status

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
)

func TestAFailedTopologyNeedsAPersonOnlyOnceItsPoolsAreAtRest(t *testing.T) {
	cluster := Item{
		Ref: object.Ref{Namespace: "shop", Name: "prod"}, Verdict: fleet.Verdict{Health: fleet.Failed, Reason: capi.TopologyFailed},
	}
	for _, test := range []struct {
		cluster string
		health  fleet.Health
		want    bool
	}{{"prod", fleet.Progressing, false}, {"prod", fleet.Healthy, true}, {"other", fleet.Progressing, true}} {
		var pool fleet.PoolStatus
		pool.Namespace, pool.Cluster, pool.Health = "shop", test.cluster, test.health
		seen := snapshot{items: []Item{cluster}, looks: []look{{view: View{Fleet: fleet.Fleet{Pools: []fleet.PoolStatus{pool}}}}}}
		NewWithT(t).Expect(needsPerson(seen)).To(Equal(test.want), "%+v", test)
	}
}
