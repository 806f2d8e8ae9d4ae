package provisioning_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/nodemanager/node-manager/test/rig"
)

const manual = "spec: {disruptions: {approvalMode: Manual}}"

// killInSoak lets the image's Nodes join, and then stops them while their zone soaks.
func (g *group) killInSoak(image, zone string) {
	g.t.Helper()
	g.await("Soaking")
	for _, vm := range g.vms(image, zone) {
		g.Expect(product.Cloud.Kill(vm)).To(Succeed())
	}
}

func TestARolloutGoesZoneByZone(t *testing.T) {
	onEngines(t, "Delete", map[string]scenario{
		"a good image": {both, func(s story, engine string) {
			g := s.staged("good", engine)
			g.scale(2)
			next := rig.With(g.manifest, g.images("new", rig.None))
			g.Expect(product.Run(g.ctx, "plan", "-f", g.file(next)).Stdout).To(MatchRegexp(`(?s)zone a is number 1 of 3.*zone c is number 3 of 3`))
			g.edit(g.asking("new"))
			watched := make(chan rig.Result, 1)
			go func() { watched <- g.verb("status", "--watch") }()
			g.Expect(g.follow()).To(Equal(zones))
			result := <-watched
			g.Expect(result.Stdout, result.Err()).To(MatchRegexp(`(?s)zone a is Rolling.*zone b is Rolling.*zone c is Rolling.*revision \w+ is Done\n$`))
			g.Expect(g.kubectl("describe", "ng", g.name)).To(MatchRegexp(`(?s)ZoneRolling.*ZoneSoaking.*ZoneDone.*RolloutDone`))
			g.do("history", "Done      a,b,c")
			g.Eventually(func() string { return g.get(g.oldClass("a"), "metadata.finalizers") }).ShouldNot(ContainSubstring("node-manager"))
		}},
		"a refused image": {both, func(s story, engine string) {
			g := s.staged("refused", engine)
			before := g.now()
			g.edit(g.images("new", rig.Refuse))
			g.Expect(product.Run(g.ctx, "status", "nodegroup/"+g.name, "--wait", "10m").Stderr).To(ContainSubstring("a rollout has failed"))
			g.Expect(g.verb("status", "--watch").Code).To(Equal(1))
			g.Expect(g.now()).To(Equal(before))
			g.expectRevert("a", "vCPU quota", before)
			g.do("history", "vCPU quota")

			g.images("new", rig.None)
			g.do("retry", "is tried again")
			g.Expect(g.follow()).To(Equal(zones))
		}},
	})
}

func TestABadImageCostsOneZone(t *testing.T) {
	failing := func(prefix string, fault rig.Fault, zone, cause string, prepare, meanwhile func(*group), patches ...string) scenario {
		return scenario{both, func(s story, engine string) {
			g := s.staged(prefix, engine, patches...)
			prepare(g)
			before := g.now()
			g.edit(g.images("new", fault))
			meanwhile(g)
			g.expectRevert(zone, cause, before)
		}}
	}
	nothing, twice := func(*group) {}, func(g *group) { g.scale(2) }
	prune := func(g *group) {
		// A pool that has lost its class is not Healthy, and would go first.
		g.Eventually(g.templates).Should(HavePrefix("new"))
		for _, zone := range zones {
			g.Expect(product.Delete(g.ctx, g.oldClass(zone))).To(Succeed())
		}
	}
	const longSoak, dead = "spec: {rollout: {soak: 1h}}", "Kubelet stopped"
	onEngines(t, "Delete", map[string]scenario{
		"its Node never joins":     failing("hung", rig.Hang, "a", "Booting", twice, nothing),
		"its Nodes die":            failing("dying", rig.None, "a", dead, twice, func(g *group) { g.killInSoak("new", "a") }, longSoak),
		"the old class was pruned": failing("pruned", rig.Refuse, "a", "vCPU quota", nothing, prune),
		"pruned, and no old machine is left": failing("lost", rig.None, "a", dead, nothing, func(g *group) {
			prune(g)
			g.killInSoak("new", "a")
		}, longSoak),
		"old machines go first": failing("eager", rig.Hang, "a", "Booting", twice, nothing, cloud("maxUnavailablePerZone: 1")),
		"the only machine goes first": failing("single", rig.Refuse, "a", "vCPU quota", nothing, nothing,
			cloud("maxUnavailablePerZone: 1, maxSurgePerZone: 0")),
		"the first zone is empty": failing("empty", rig.Hang, "b", "Booting", func(g *group) {
			g.edit(cloud("minPerZone: 0"))
			g.ready().patchPool(`{"spec": {"replicas": 0}}`)
			g.Eventually(g.now).Should(HaveLen(2))
			g.ready()
		}, nothing),
		"the count changes": failing("resized", rig.Hang, "a", "Booting", nothing, func(g *group) {
			g.await("Rolling")
			g.patchPool(`{"spec": {"replicas": 3}}`)
			g.Eventually(g.readPool("a", "status.replicas")).Should(Equal("4"))
			g.patchPool(`{"spec": {"replicas": 2}}`)
		}),
	})
}

// outlast wants the first zone to keep the new image for longer than the deadline.
func (g *group) outlast(says string) {
	g.t.Helper()
	g.Eventually(func() string { return g.verb("status").Stdout }).WithPolling(2 * time.Second).Should(ContainSubstring(says))
	g.Consistently(g.templates, deadline+5*time.Second).Should(Equal("new old old"))
}

func TestABlockedDrainRevertsNothing(t *testing.T) {
	onEngines(t, "Delete", map[string]scenario{"drain": {both, func(s story, engine string) {
		g := s.staged("drain", engine)
		unblock, err := product.BlockDrain(g.ctx, g.vms("old", "a")[0])
		g.Expect(err).NotTo(HaveOccurred())
		g.edit(g.images("new", rig.None))
		g.outlast("is being drained")
		g.Expect(unblock()).To(Succeed())
		g.Expect(g.follow()).To(Equal(zones))
	}}})
}

func TestAStoppedControllerOrAPausedClusterRevertsNothing(t *testing.T) {
	s := newStory(t)
	s.operate("Delete")
	capi, mcm := s.staged("stopped", "capi"), s.staged("stopped", "mcm")
	for _, g := range []*group{capi, mcm} {
		g.edit(g.images("new", rig.Hang))
		g.Eventually(g.field("status.rollout.message")).Should(ContainSubstring("it fails at"))
	}
	resume, err := product.StopControllers(s.ctx)
	s.Expect(err).NotTo(HaveOccurred())
	func() {
		defer func() { s.Expect(resume()).To(Succeed()) }()
		capi.outlast("controller is down")
		s.Expect(mcm.verb("status").Stdout).To(ContainSubstring("controller is down"))
		// Cluster API's webhook is down too, so the write fails. That is not the cause to name.
		for _, g := range []*group{capi, mcm} {
			g.edit(cloud("maxPerZone: 7"))
			g.Eventually(g.field("status.observedGeneration")).Should(Equal(g.field("metadata.generation")()))
			g.Consistently(g.field("status.reason"), 5*time.Second).Should(Equal("ControllerDown"))
			g.Expect(product.Run(g.ctx, "status", g.name).Stdout).To(ContainSubstring("(ControllerDown)"))
		}
	}()
	s.Consistently(func() string { return capi.templates() + mcm.templates() }).Should(Equal("new old oldnew old old"))
	mcm.images("new", rig.None)

	pause := func(paused bool) {
		s.kubectl("patch", "cluster", cluster, "--type=merge", "-p", fmt.Sprintf(`{"spec": {"paused": %t}}`, paused))
	}
	func() {
		pause(true)
		defer pause(false)
		capi.outlast("is paused")
	}()
	capi.images("new", rig.None)
	for _, g := range []*group{capi, mcm} {
		g.await("Done")
		g.Expect(g.templates()).To(Equal("new new new"))
	}
}

func TestRestartsOfTheOperatorChangeNoOutcome(t *testing.T) {
	s := newStory(t)
	s.operate("Delete")
	var groups []*group
	before := map[string]map[string][]string{}
	for _, engine := range both {
		groups = append(groups, s.staged("kept", engine), s.staged("undone", engine))
	}
	for i, g := range groups {
		before[g.name] = g.now()
		g.edit(g.images("new", []rig.Fault{rig.None, rig.Hang}[i%2]))
	}
	// The steps are read from the pools, since the operator may be killed before it has reported one.
	seen := map[string]bool{}
	s.Eventually(func() (phases string) {
		fresh := false
		for _, g := range groups {
			for zone, pool := range g.pools() {
				step := g.name + zone + gjson.Get(pool.Get(`metadata.annotations.node-manager/rollout`).Str, "phase").Str + g.imageOf(pool)
				fresh, seen[step] = fresh || !seen[step], true
			}
			phases += g.phases() + ";"
		}
		if fresh {
			s.kill()
		}
		return phases
	}, 5*rig.Patience).Should(MatchRegexp(`^(Done Done Done Done;Failed Failed Waiting Waiting;){2}$`))
	for i, g := range groups {
		if i%2 == 1 {
			g.expectRevert("a", "Booting", before[g.name])
		} else {
			g.Expect(g.verb("history").Stdout).To(MatchRegexp(`^REVISION.*\n.* Done +a,b,c .*\n$`))
		}
	}
}

func TestWhatSteersARollout(t *testing.T) {
	waits := func(g *group, reason, templates string) {
		g.t.Helper()
		g.Eventually(g.field("status.rollout.reason")).Should(Equal(reason))
		g.Consistently(g.templates).Should(Equal(templates))
	}
	onEngines(t, "Delete", map[string]scenario{
		"approve, pause, resume and abort": {both, func(s story, engine string) {
			g := s.staged("verbs", engine, manual)
			g.edit(g.images("other", rig.None))
			g.do("pause", "paused")
			g.do("approve", "is approved")
			g.edit(g.images("new", rig.None))
			g.do("resume", "resumed")
			waits(g, "AwaitingApproval", "old old old")
			g.Expect(product.Run(g.ctx, "status", "nodegroup/"+g.name, "--check", "--stuck-after", "1s").Err()).To(Succeed())
			g.edit("spec: {rollout: {soak: 15s}}")
			g.do("approve", "is approved")
			g.await("Rolling Done Rolling")
			g.do("pause", "paused")
			waits(g, "Paused", "new new old")
			untouched := g.vms("old", "c")
			g.do("abort", "is aborted")
			g.Eventually(g.templates).Should(Equal("new old old"))
			g.await("Failed Failed Failed Waiting")
			g.Expect(g.templates()).To(Equal("old old old"))
			g.Expect([][]string{g.vms("old", "a"), g.vms("old", "b"), g.vms("old", "c")}).To(HaveExactElements(HaveLen(1), HaveLen(1), untouched))
			g.edit(g.asking("old"))
			g.ready()
		}},
		"a window, and skip": {both, func(s story, engine string) {
			// Both windows go across midnight at some hours of the day, and the open one at all but two.
			window := func(from, to time.Duration) string {
				now := time.Now().UTC()
				return fmt.Sprintf(`spec: {disruptions: {automatic: {windows: [{from: %q, to: %q}]}}}`, now.Add(from).Format("15:04"), now.Add(to).Format("15:04"))
			}
			g := s.staged("window", engine, window(time.Hour, -time.Hour))
			g.edit(g.images("new", rig.None))
			waits(g, "AwaitingWindow", "old old old")
			g.Expect(g.verb("skip", "x").Stderr).To(ContainSubstring("its zones are a, b, c"))
			g.do("skip", "zone b is skipped", "b")
			g.edit(window(-time.Hour, -2*time.Hour))
			waits(g, "ZonesSkipped", "new old new")
			g.do("retry", "no longer skipped")
			g.await("Done Done Done Done")
		}},
		"after, and restart": {both, func(s story, engine string) {
			first := s.staged("first", engine, manual, cloud("zones: [a], zoneClasses: {b: null, c: null}"))
			g := s.staged("second", engine, "spec: {rollout: {after: ["+first.name+"]}}")
			old := g.now()
			g.apply(strings.Replace(g.oldClass("a"), "image: ", "disk: 9, image: ", 1))
			g.Eventually(g.field("status.warnings")).Should(ContainSubstring("rollout restart " + g.name))
			first.do("restart", "zone by zone")
			g.do("restart", "zone by zone")
			g.Eventually(g.field("status.rollout.message")).Should(ContainSubstring("the rollout of group " + first.name))
			g.Consistently(g.now, "12s").Should(Equal(old))
			first.do("approve", "is approved")
			g.await("Done")
			g.Expect(rig.Replaced(old, g.now())).To(HaveLen(3))
			g.Expect(g.field("status.warnings")()).To(BeEmpty())
			restarted := g.now()
			g.kubectl("annotate", "ng", g.name, "node-manager/rollout-restart-")
			g.keeps(restarted)
		}},
	})
}

func TestAnUpgradeInMidRolloutReplacesNoExtraMachine(t *testing.T) {
	released, today := os.Getenv("NODE_MANAGER_RELEASED"), product.Program
	if released == "" {
		t.Skip("make test-upgrade builds the last release, and runs this")
	}
	s := newStory(t)
	t.Cleanup(func() { product.Program = today })
	product.Program = released
	s.operate("Delete")
	s.clearAfterwards()
	var groups []*group
	for _, engine := range both {
		g := s.newGroup("midway", engine, cloud("zones: [a, b, c]")).ready()
		g.edit(g.images("new", rig.Hang))
		g.Eventually(g.now).Should(And(HaveLen(3), HaveEach(HaveLen(2))))
		groups = append(groups, g)
	}
	midway := s.machines("midway")
	product.Program = today
	s.restart()
	for _, g := range groups {
		g.await("Rolling Rolling Rolling Rolling")
		g.Eventually(g.field("status.warnings")).Should(ContainSubstring("cannot put its finalizer"))
		g.images("new", rig.None)
	}
	for _, g := range groups {
		g.await("Done")
		for pool, machines := range g.now() {
			g.Expect(machines).To(ConsistOf(BeElementOf(midway[pool])))
		}
	}
}
