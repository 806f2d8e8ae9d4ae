package provision_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/core/engine"
	capiengine "github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/text"
	"github.com/nodemanager/node-manager/test/fixture"
)

var (
	oneZone  = fixture.Cloud(capi, "zones: [a]")
	poolName = fleet.PoolSpec{Group: "web", Zone: "a"}.Name()
)

// withoutRepair is the pool as a release without repair has made it.
func withoutRepair(group string) string {
	pool := engine.Pools(nodegroup.Read(fixture.Parse(group)))[0]
	pool.Repair = fleet.Repair{}
	return built(group, "{metadata: {annotations: {node-manager/repair: null, node-manager/digest: '"+pool.Digest()+"'}}, spec: {remediation: null}}")
}

func ourCheck(pool, version string) string {
	encoded, _ := text.YAML(capiengine.HealthCheck(capiengine.ReadPool(fixture.Parse(pool)), version).Object)
	return fixture.With(string(encoded), "{}")
}

func TestWhichPoolsGetAHealthCheck(t *testing.T) {
	named, off := fixture.With(oneZone, "spec: {repair: {}}"), fixture.With(oneZone, "spec: {repair: {enabled: false}}")
	pool, single := built(oneZone), built(oneZone, "spec: {replicas: 1}")
	foreign := func(labels string) string {
		return fixture.Object(fixture.V1beta2, "MachineHealthCheck", fixture.Namespace, "theirs", "spec: {clusterName: main, selector: {matchLabels: {"+labels+"}}}")
	}
	for name, test := range map[string]struct{ objects, pools, checks, says string }{
		"a new pool":                {oneZone + pool, "", "apply", ""},
		"one that has it":           {oneZone + pool + ourCheck(pool, "v1beta2"), "", "", ""},
		"the same in v1beta1":       {oneZone + pool + ourCheck(pool, "v1beta1"), "", "", ""},
		"an upgrade":                {oneZone + withoutRepair(oneZone), "", "", "nothing replaces a dead machine"},
		"an upgrade, then named":    {named + withoutRepair(oneZone), "apply a", "", ""},
		"a pool that shrinks to 1":  {oneZone + single + ourCheck(pool, "v1beta2"), "", "apply", ""},
		"turned off":                {off + built(off) + ourCheck(pool, "v1beta2"), "", "delete", ""},
		"someone else's selects it": {named + pool + foreign("node-role.kubernetes.io/web: ''"), "", "", "theirs selects pool"},
		"theirs comes later":        {oneZone + pool + foreign("") + ourCheck(pool, "v1beta2"), "", "delete", ""},
		"theirs selects another":    {oneZone + pool + foreign("role: db"), "", "apply", ""},
		"the pool is gone":          {ourCheck(pool, "v1beta2"), "", "delete", ""},
		"no limit on the pool":      {oneZone + built(oneZone, "spec: {remediation: null}") + ourCheck(pool, "v1beta2"), "apply a", "", ""},
	} {
		g, plan := NewWithT(t), decideOn("Delete", test.objects+cluster)
		g.Expect(brief(plan.Writes())).To(Equal(test.pools), name)
		g.Expect(strings.TrimSuffix(brief(plan.CheckWrites()), " n")).To(Equal(test.checks), name)
		g.Expect(strings.Join(plan.Warnings(), "")).To(map[bool]OmegaMatcher{true: BeEmpty(), false: ContainSubstring(test.says)}[test.says == ""], name)
	}
	NewWithT(t).Expect([]string{ourCheck(single, "v1beta1"), ourCheck(pool, "v1beta2")}).To(
		HaveExactElements(ContainSubstring("maxUnhealthy: 1\n"), ContainSubstring("unhealthyLessThanOrEqualTo: 50%")))
}

func TestAGroupSaysWhatBecomesOfItsDeadMachine(t *testing.T) {
	pool := built(oneZone, "status: {readyReplicas: 1}")
	dead := fixture.JoinedMachine("m", poolName, "NodeReady=Unknown/NodeReadyUnknown/Kubelet stopped") + fixture.JoinedMachine("n", poolName)
	check := fixture.With(ourCheck(pool, "v1beta2"), "status: {targets: [m, n]}")
	for says, checks := range map[string]string{
		`it is due to be replaced at \S+Z`:                check,
		"nothing will replace it, since too many":         fixture.With(check, fixture.Conditions("RemediationAllowed=False")),
		"nothing will replace it, since no MachineHealth": fixture.With(check, "status: {targets: [n]}"),
	} {
		reported := fixture.Parse(fixture.With(oneZone, reportOf(outcome("Delete", oneZone+cluster+pool+dead+checks), nil, noon)))
		NewWithT(t).Expect(object.Text(reported, "status", "conditionSummary", "statusMessage")).To(
			MatchRegexp(`^MachinesNotReady: machine m \(node node-of-m\): Unhealthy.*Kubelet stopped.*; ` + says))
		NewWithT(t).Expect(fmt.Sprint(reported.Object["status"])).To(And(ContainSubstring("ready:False"), ContainSubstring("upToDate:1")))
	}
}
