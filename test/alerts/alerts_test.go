package alerts

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/hooktest"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/test/fixture"
)

var (
	group   = fixture.CloudGroup("workers", 1, 9)
	healthy = pool(3, 3, "")
	well    = phase{minutes: 20, objects: healthy}
	failing = `status: {conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate}]}`
)

// pool is an MCM pool with its group, whose alerts must not repeat the pool's.
func pool(desired, ready int, patch string) string {
	return group + fixture.With(fixture.InGroup(fixture.MCMPool("workers-a", desired, ready), "workers"), patch)
}

func counts(desired, current, ready, upToDate int) string {
	return pool(desired, ready, fmt.Sprintf("status: {replicas: %d, updatedReplicas: %d}", current, upToDate))
}

const deletedAtStart = `metadata: {deletionTimestamp: "1970-01-01T00:20:00Z"}`

var (
	stoppedMCM     = fixture.Controller(fixture.Namespace, "machine-controller-manager", 0)
	refusedVM      = fixture.NewMachine("m", "p", "InfrastructureReady=False/InstanceProvisionFailed")
	brokenTopology = fixture.With(fixture.Cluster("TopologyReconciled=False/ReconcileFailed"), "spec: {topology: {classRef: {name: c}, version: v1.34.1}}")
	set            = fixture.MachineSet("set", "workers-a")
	leaving        = set + fixture.With(fixture.Machine("m", "set", "Terminating"), deletedAtStart)
)

func waitingRollout(reason string) map[string]float64 {
	return map[string]float64{
		`node_manager_node_group_rollout_phase{node_group="g",phase="Waiting",reason="` + reason + `"}`: 1,
		`node_manager_node_group_rollout_since_timestamp_seconds{node_group="g"}`:                       0,
	}
}

// faults has, for each alert, a fault that raises it alone, and lasts just long enough.
var faults = map[string]phase{
	"PoolFailed":                 {minutes: 16, objects: pool(3, 0, failing)},
	"PoolHasNoReadyMachines":     {minutes: 26, objects: counts(3, 0, 0, 0)},
	"PoolDegraded":               {minutes: 16, objects: pool(3, 2, "")},
	"PoolMachinesFailing":        {minutes: 21, objects: fixture.Cluster() + fixture.CAPIPool("p", 3, 2) + refusedVM},
	"PoolMachinesBootingTooLong": {minutes: 31, objects: fixture.Cluster() + fixture.CAPIPool("p", 3, 2) + fixture.NewMachine("m", "p")},
	"PoolMachineNotRepaired": {minutes: 16, objects: fixture.Cluster() + fixture.CAPIPool("p", 3, 2) + fixture.JoinedMachine("m", "p", "NodeReady=Unknown") +
		fixture.Object(fixture.V1beta2, "MachineHealthCheck", fixture.Namespace, "other", "")},
	"PoolAtMaximum":        {minutes: 61, objects: fixture.Bounded(fixture.CAPIPool("p", 3, 3), 1, 3)},
	"PoolFrozen":           {minutes: 31, objects: pool(3, 3, `metadata: {labels: {freeze: "True"}}`)},
	"PoolStuckProgressing": {minutes: 62, objects: counts(3, 4, 3, 1)},
	"PoolStuckDeleting":    {minutes: 195, objects: pool(3, 0, deletedAtStart) + leaving},
	"PoolNeverReconciled":  {minutes: 16, objects: pool(3, 0, "status: null")},
	"PoolOrphaned":         {minutes: 61, objects: fixture.With(fixture.MCMPool(fleet.PoolSpec{Group: "gone"}.Name(), 1, 1), "metadata: {labels: {node-group: gone, app.kubernetes.io/managed-by: node-manager}}")},
	"PoolPaused":           {minutes: 24*60 + 1, objects: pool(3, 3, "spec: {paused: true}")},

	"ClusterFailed":           {minutes: 60, objects: fixture.Cluster("RemoteConnectionProbe=False") + fixture.CAPIPool("p", 3, 0), brief: 9},
	"ClusterUnhealthy":        {minutes: 16, objects: brokenTopology + fixture.CAPIPool("p", 3, 3)},
	"ClusterStuckProgressing": {minutes: 121, objects: fixture.Cluster("ControlPlaneMachinesUpToDate=False") + fixture.Preflight("p", "ControlPlaneIsStable")},

	"NodeGroupBelowMinimum":  {minutes: 16, objects: healthy + fixture.With(fixture.CloudGroup("workers", 3, 9), "spec: {cloudInstances: {zones: [a, b]}}")},
	"NodeGroupHasNoPools":    {minutes: 16, objects: group},
	"NodeGroupMisconfigured": {minutes: 16, objects: healthy + fixture.With(group, "status: {error: no such class}")},
	"NodeGroupNodesNotReady": {minutes: 16, objects: healthy + fixture.With(fixture.Group("metal", "Static"), "status: {nodes: 3, ready: 2}")},
	"NodeGroupAtMaximum":     {minutes: 61, objects: pool(9, 9, "")},
	"RolloutFailed": {minutes: 3, brief: 1, gauges: map[string]float64{
		`node_manager_node_group_rollout_phase{node_group="g",phase="Failed",reason="SoakFailed"}`: 1,
		`node_manager_node_group_health{node_group="g",health="Degraded",reason="RolloutFailed"}`:  1,
	}},
	"RolloutWaitingTooLong": {minutes: 24*60 + 16, gauges: waitingRollout("AwaitingApproval")},
	"ClusterClassUnhealthy": {minutes: 16, objects: fixture.Object(fixture.V1beta2, "ClusterClass", "a", "c", "")},

	"MachinesStuckTerminating": {minutes: 192, objects: healthy + leaving},
	"MachinesWithoutOwner":     {minutes: 61, objects: healthy + fixture.Machine("m", "", "Running")},
	"MCMBraked":                {minutes: 31, objects: healthy + stoppedMCM, settings: "mcmEmergencyBrake: true"},
	"ControllerDown":           {minutes: 11, objects: healthy + stoppedMCM},

	"KindUnavailable":   {minutes: 30, objects: healthy, unavailable: []hooktest.Kind{hooktest.MCMMachine}, counter: "addon_operator_module_run_errors_total"},
	"ObjectsUnreadable": {minutes: 16, objects: healthy + set + fixture.With(fixture.Machine("m", "set", ""), "status: 1")},
	"ListOmitted":       {minutes: 11, gauges: map[string]float64{`node_manager_list_omitted{list="pools"}`: 1}},
	"HookFailing":       {minutes: 16, gauges: map[string]float64{`node_manager_hook_failing{hook="fleet.go"}`: 1}},
	"HelmFailing":       {minutes: 17, counter: "addon_operator_module_run_errors_total", gauges: map[string]float64{`node_manager_write_failing{action="apply",object="o"}`: 1}},
	"SettingsInvalid":   {minutes: 11, gauges: map[string]float64{"node_manager_settings_valid": 0}},
	"MCMRemovalRefused": {minutes: 12, gauges: map[string]float64{"node_manager_mcm_removal_refused": 1, "node_manager_settings_valid": 0}},
	"ObjectLeftOver":    {minutes: 11, gauges: map[string]float64{`node_manager_write_failing{action="delete",object="o"}`: 1}},
	"WriteFailing":      {minutes: 11, gauges: map[string]float64{`node_manager_write_failing{action="apply",object="o"}`: 1}},
	"Absent":            {minutes: 11, down: true},
}

func TestEachFaultRaisesOneAlertUnlessItPassesSoon(t *testing.T) {
	for alert, fault := range faults {
		t.Run(alert, func(t *testing.T) {
			t.Parallel()
			expectAlerts(t, []phase{well, fault}, alert)
			expectAlerts(t, []phase{well, fault.lasting(cmp.Or(fault.brief, fault.minutes/3)), well})
		})
	}
}

func TestAControllerThatIsDownSilencesItsOwnPoolsOnly(t *testing.T) {
	stoppedCAPI := fixture.Controller("capi-system", "capi-controller-manager", 0)
	for name, test := range map[string]struct {
		objects string
		alerts  []string
	}{
		"a failed pool":     {pool(3, 0, failing) + leaving + stoppedMCM, []string{"ControllerDown"}},
		"a deleted pool":    {pool(3, 0, deletedAtStart) + leaving + stoppedMCM, []string{"ControllerDown"}},
		"Cluster API's":     {fixture.Cluster() + fixture.CAPIPool("a", 3, 0) + fixture.With(fixture.CAPIPool("b", 1, 1), deletedAtStart) + stoppedCAPI, []string{"ControllerDown"}},
		"the other engine":  {pool(3, 0, deletedAtStart) + stoppedCAPI, []string{"ControllerDown", "PoolStuckDeleting"}},
		"another namespace": {pool(3, 0, deletedAtStart) + fixture.With(stoppedMCM, "metadata: {namespace: other}"), []string{"ControllerDown", "PoolStuckDeleting"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expectAlerts(t, []phase{well, {minutes: 200, objects: test.objects}}, test.alerts...)
		})
	}
}

func TestAFaultThatShowsInSeveralPlacesStillRaisesOneAlert(t *testing.T) {
	short := fixture.Cluster() + fixture.CAPIPool("p", 3, 2)
	replaced := []phase{{minutes: 11, objects: short + fixture.NewMachine("m", "p")}, {minutes: 1, objects: short + fixture.NewMachine("m", "p", "HealthCheckSucceeded=False")}}
	class := fixture.With(fixture.Object(fixture.V1beta2, "ClusterClass", fixture.Namespace, "c", ""), fixture.Conditions("RefVersionsUpToDate=Unknown"))
	byHand := fixture.With(fixture.Node("first", "Unknown"), "metadata: {labels: {node.deckhouse.io/group: master}}")
	hung := fixture.With(fixture.NewMachine("m", "p"), `metadata: {creationTimestamp: "1970-01-01T00:00:00Z"}`)
	hours := func(objects string) []phase { return []phase{{minutes: 150, objects: objects}} }
	for name, test := range map[string]struct {
		story []phase
		alert string
	}{
		"machines that never join":            {slices.Repeat(replaced, 10), "PoolMachinesFailing"},
		"a VM that is refused":                {hours(short + refusedVM), "PoolMachinesFailing"},
		"every VM refused":                    {hours(fixture.Cluster() + fixture.CAPIPool("p", 1, 0) + refusedVM), "PoolFailed"},
		"a boot that hangs":                   {hours(short + fixture.NewMachine("m", "p")), "PoolMachinesBootingTooLong"},
		"a boot that hangs as the pool grows": {slices.Repeat([]phase{{minutes: 25, objects: short + hung}, {minutes: 25, objects: fixture.CAPIPool("p", 4, 3) + hung}}, 3), "PoolMachinesBootingTooLong"},
		"an upgrade that a hook blocks":       {hours(fixture.Cluster("TopologyReconciled=False/ClusterUpgrading") + fixture.CAPIPool("p", 3, 3)), "ClusterStuckProgressing"},
		"a node that never came up":           {hours(fixture.Group("master", "Static") + fixture.With(byHand, "status: null")), "NodeGroupNodesNotReady"},
		"a class and its cluster":             {hours(brokenTopology + class), "ClusterClassUnhealthy"},
		"a cluster that is not seen":          {hours(fixture.Preflight("p", "ControlPlaneIsStable")), "PoolStuckProgressing"},
		"a scale-up given up":                 {hours(fixture.Cluster() + fixture.CAPIPool("p", 3, 3) + fixture.Backoff("p")), "PoolDegraded"},
		"a node beside a pool":                {hours(fixture.Group("master", "Static") + fixture.InGroup(fixture.CAPIPool("p", 1, 1), "master") + byHand), "NodeGroupNodesNotReady"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expectAlerts(t, test.story, test.alert)
		})
	}
}

func TestOrdinaryLifeRaisesNone(t *testing.T) {
	rollout := []phase{well}
	for replaced := range 8 {
		rollout = append(rollout, phase{minutes: 10, objects: counts(8, 9, 8, replaced+1)}, phase{minutes: 10, objects: counts(8, 9, 9, replaced+1)})
	}
	booting := set + fixture.Copies(fixture.Machine("m", "set", "Pending"), 3)
	mended := []phase{{minutes: 8, objects: fixture.With(fixture.CAPIPool("p", 9, 8), "{spec: {replicas: 8}, status: {upToDateReplicas: 1}}") + refusedVM}}
	for replaced := range 7 {
		mended = append(mended, phase{minutes: 5, objects: fixture.With(fixture.CAPIPool("p", 9, 9), fmt.Sprintf("{spec: {replicas: 8}, status: {upToDateReplicas: %d}}", replaced+1))})
	}
	zero := fixture.CloudGroup("workers", 0, 9)
	for name, story := range map[string][]phase{
		"a rollout of hours":           append(rollout, well),
		"a scale-up":                   {well, {minutes: 1, objects: counts(6, 3, 3, 3)}, {minutes: 19, objects: pool(6, 3, "") + booting}, {minutes: 60, objects: pool(6, 6, "")}},
		"a pool at zero, then from it": {{minutes: 300, objects: pool(0, 0, "") + zero}, {minutes: 19, objects: pool(3, 0, "") + booting + zero}, well},
		"a rollout that was mended":    mended,
		"a wait for a window":          {{minutes: 48 * 60, gauges: waitingRollout("AwaitingWindow")}},
		"a manual rollout":             {{minutes: 600, objects: fixture.Cluster() + fixture.Manual("p")}},
		"a control plane's upgrade":    {{minutes: 90, objects: faults["ClusterStuckProgressing"].objects}, well},
		"a group of a fixed size":      {{minutes: 120, objects: healthy + fixture.CloudGroup("workers", 3, 3)}},
		"the brake, with no machines":  {{minutes: 120, settings: "mcmEmergencyBrake: true"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expectAlerts(t, story)
		})
	}
}

func TestANewReasonDoesNotResetFor(t *testing.T) {
	failed := phase{minutes: 4, objects: pool(3, 2, failing)}
	otherwise := phase{minutes: 4, objects: pool(3, 2, strings.Replace(failing, "FailedCreate", "FailedDelete", 1))}
	expectAlerts(t, []phase{failed, otherwise, failed, otherwise}, "PoolFailed")
	expectAlerts(t, []phase{failed, {minutes: 4, objects: pool(3, 2, "")}, otherwise, failed}, "PoolFailed")

	capi := fixture.CAPIPool("p", 3, 3)
	expectAlerts(t, []phase{{minutes: 8, objects: fixture.CAPIPool("p", 3, 2)}, {minutes: 8, objects: fixture.With(capi, "status: {phase: Failed}")}}, "PoolDegraded")
}

func TestAnAlertGivesACommandThatPicksItsPool(t *testing.T) {
	promtoolTest(t, []phase{faults["PoolFailed"]}, `alert_rule_test: [{alertname: NodeManagerPoolFailed, eval_time: END, exp_alerts: [{
  exp_labels: {severity: critical, namespace: d8-cloud-instance-manager, pool_namespace: d8-cloud-instance-manager, pool: workers-a, engine: MCM, kind: MachineDeployment},
  exp_annotations: {
    runbook_url: "https://example.com/runbook#nodemanagerpoolfailed",
    summary: MCM MachineDeployment d8-cloud-instance-manager/workers-a has failed.,
    description: "Its controller reports a failure, or it has no ready machine and cannot make one. The cause is usually a quota, credentials, or a missing class or template. Run `+"`node-manager status MachineDeployment.machine.sapcloud.io/workers-a -n d8-cloud-instance-manager`"+`."}}]}]`)
}

func TestAnAlertIsRoutedToTheNamespaceAndClusterThatItIsAbout(t *testing.T) {
	const machines = `namespace="d8-cloud-instance-manager"`
	for alert, want := range map[string]string{
		"PoolMachinesFailing":   machines + `, pool_cluster="main"`,
		"ClusterUnhealthy":      machines + `, pool_cluster="main"`,
		"NodeGroupHasNoPools":   machines,
		"ControllerDown":        machines,
		"MachinesWithoutOwner":  machines,
		"ClusterClassUnhealthy": `namespace="a"`,
		"Absent":                `namespace="node-manager"`,
	} {
		promtoolTest(t, []phase{well, faults[alert]},
			`promql_expr_test: [{expr: 'count by (namespace, pool_cluster) (ALERTS{alertstate="firing"})', eval_time: END, exp_samples: [{labels: '{`+want+`}', value: 1}]}]`)
	}
}

func TestEveryAlertIsValidTestedAndDocumented(t *testing.T) {
	g := NewWithT(t)
	rendered, file := rules(t, `runbookURL: ""`)
	promtool(t, "check", "rules", file)
	runbook, err := os.ReadFile("../../docs/alerts.md")
	g.Expect(err).NotTo(HaveOccurred())

	alerts := rendered.Get("groups.#.rules|@flatten").Array()
	g.Expect(alerts).To(HaveLen(len(faults)))
	for _, alert := range alerts {
		name := strings.TrimPrefix(alert.Get("alert").Str, "NodeManager")
		g.Expect(faults).To(HaveKey(name))
		g.Expect(alert.Get("annotations.summary").Str).NotTo(BeEmpty(), name)
		g.Expect(alert.Get("annotations.description").Str).To(MatchRegexp("Run `(node-manager|kubectl) "), name)
		g.Expect(alert.Get("annotations.runbook_url").Exists()).To(BeFalse(), name)
		// The heading is the anchor that runbook_url points at.
		section := fmt.Sprintf("### %s\n\n*%s, after %s.*", alert.Get("alert"), alert.Get("labels.severity"), alert.Get("for"))
		g.Expect(strings.Contains(string(runbook), section)).To(BeTrue(), "docs/alerts.md lacks %s", section)
	}
}
