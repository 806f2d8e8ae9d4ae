package derive_test

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/test/fixture"
)

var settings = derive.Settings{MachineNamespace: fixture.Namespace}

// seen has the objects, and one kind in that state.
func seen(objects string, kind kinds.Kind, status facts.Status) facts.Facts {
	known := facts.Of(fixture.ParseAll(objects), settings.Feeds())
	known[facts.Feed{Kind: kind}] = facts.Listing{Status: status, Items: known.Kind(kind).Items}
	return known
}

var (
	synced  = facts.Status{State: facts.Synced, Known: true}
	stale   = facts.Status{State: facts.Unavailable, Known: true, Err: errors.New("down")}
	pending = facts.Status{State: facts.Unavailable, Err: errors.New("slow")}
	refused = facts.Status{State: facts.Unavailable, Refused: true, Err: errors.New("forbidden")}
)

func TestTheFleetIsWrittenOnlyOnceEveryKindHasBeenListed(t *testing.T) {
	g := NewWithT(t)
	fleetValues := func(status facts.Status) []derive.Value {
		values, _ := derive.From(seen(fixture.MCMPool("a", 2, 2), kinds.MCMMachine, status), settings, time.Time{}).FleetValues()
		return slices.DeleteFunc(values, func(value derive.Value) bool { return value.Key != "fleet" })
	}
	g.Expect(fleetValues(synced)).To(ConsistOf(HaveField("Content.Totals.Ready", BeEquivalentTo(2))))
	g.Expect(fleetValues(stale)).To(Equal(fleetValues(synced)))
	g.Expect(fleetValues(pending)).To(BeEmpty())
	g.Expect(fleetValues(refused)).To(ConsistOf(derive.Value{Key: "fleet"}))
}

func TestMCMIsNeverSaidToBeNeedlessInDoubt(t *testing.T) {
	g := NewWithT(t)
	values := func(objects string, status facts.Status) []derive.Value {
		return derive.NeedOfMCM(seen(objects, kinds.MCMMachine, status), settings).Values()
	}
	leaving := fixture.Terminating(fixture.Machine("a", "", "Terminating"))
	g.Expect(values(leaving, synced)).To(ConsistOf(derive.Value{Key: derive.MCMEnabled, Content: true}))
	g.Expect(values("", synced)).To(ConsistOf(derive.Value{Key: derive.MCMEnabled}))
	for _, doubt := range []facts.Status{stale, pending, refused} {
		g.Expect(values("", doubt)).To(BeEmpty())
	}
}

func TestAGroupIsNotHealthyWhileAKindOfPoolIsUnread(t *testing.T) {
	g := NewWithT(t)
	objects := fixture.CloudGroup("web", 1, 3) + fixture.InGroup(fixture.MCMPool("a", 2, 2), "web")
	for want, status := range map[fleet.Health]facts.Status{fleet.Healthy: synced, fleet.Unknown: stale} {
		outcome := derive.From(seen(objects, kinds.CAPIMachinePool, status), settings, time.Time{})
		g.Expect(outcome.Doubted().NodeGroups).To(ConsistOf(HaveField("Health", want)))
	}
}

func TestAFilterLeavesOutNothingThatItsOutputShows(t *testing.T) {
	g := NewWithT(t)
	objects := fixture.Cluster() + fixture.InGroup(fixture.CAPIPool("a", 3, 1), "web") + fixture.CloudGroup("web", 1, 3) +
		fixture.JoinedMachine("dead", "a", "NodeReady=Unknown/NodeReadyUnknown/The kubelet is silent") +
		fixture.NewMachine("new", "a", "InfrastructureReady=False/Waiting/Booting") + fixture.Manual("b") +
		fixture.Preflight("c", "KubeadmVersionSkew") + fixture.Backoff("a") + fixture.Node("dead", "Unknown")
	through := func(filter func(facts.Fact) facts.Fact) derive.Outcome {
		known := seen(objects, kinds.Node, synced)
		for _, listing := range known {
			for i, fact := range listing.Items {
				listing.Items[i] = filter(fact)
			}
		}
		configured := settings
		configured.Fleet.ConfigMap = true
		return derive.From(known, configured, time.Time{})
	}
	values := func(outcome derive.Outcome) []byte {
		written, _ := outcome.FleetValues()
		encoded, err := json.Marshal(written)
		g.Expect(err).NotTo(HaveOccurred())
		return encoded
	}
	whole := through(func(fact facts.Fact) facts.Fact { return fact })
	g.Expect(values(through(derive.ForValues))).To(MatchJSON(values(whole)))
	g.Expect(through(derive.ForMetrics).Samples()).To(ConsistOf(whole.Samples()))
	g.Expect(through(derive.ForConfigMap).FleetConfigMap("home").Object).To(Equal(whole.FleetConfigMap("home").Object))
}
