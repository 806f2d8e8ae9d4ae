package hooks_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/hooktest"
	"github.com/nodemanager/node-manager/test/fixture"
)

// series returns a metric's values, each under the values of the given labels.
func series(result hooktest.Result, name string, by ...string) map[string]float64 {
	GinkgoHelper()
	values := map[string]float64{}
	for _, each := range result.Metric("node_manager_"+name, nil) {
		var key []string
		for _, label := range by {
			key = append(key, each.Labels[label])
		}
		Expect(values).NotTo(HaveKey(strings.Join(key, " ")))
		values[strings.Join(key, " ")] = each.Value
	}
	return values
}

type values = map[string]float64

var _ = Describe("metrics", func() {
	It("cover a pool and its group, with fleet.detail Summary too", func() {
		result := cluster.Settings("fleet: {detail: Summary}").Apply(cloudGroup + degradedPool).Run()
		Expect(series(result, "pool_health", "pool_namespace", "pool", "engine", "kind", "health", "reason")).
			To(Equal(values{"d8-cloud-instance-manager workers-a CAPI MachineDeployment Degraded MachinesNotReady": 1}))
		Expect(series(result, "pool_info", "pool", "pool_cluster", "node_group")).To(Equal(values{"workers-a main workers": 1}))
		Expect(series(result, "node_group_health", "node_group", "health")).To(Equal(values{"workers Degraded": 1}))
		for _, prefix := range []string{"pool_", "node_group_"} {
			Expect(series(result, prefix+"replicas", "state")).To(Equal(values{"desired": 3, "current": 3, "ready": 2, "available": 2, "up_to_date": 3}))
			Expect(series(result, prefix+"min_replicas")).To(Equal(values{"": 1}))
			Expect(series(result, prefix+"max_replicas")).To(Equal(values{"": 3}))
			Expect(series(result, prefix+"condition", "condition")).To(And(HaveLen(7), HaveKeyWithValue("Ready", 0.0)))
		}
		Expect(series(result, "list_omitted", "list")).To(Equal(values{"pools": 0, "clusterClasses": 0}))
	})

	It("have no series for what is unknown", func() {
		result := cluster.Apply(fixture.With(degradedPool, "status: null")).Run()
		Expect(series(result, "pool_replicas", "state")).To(Equal(values{"desired": 3}))
		Expect(series(result, "pool_condition", "condition")).To(Equal(values{"Paused": 0, "Failed": 0}))
		Expect(series(result, "pool_min_replicas")).To(BeEmpty())
	})

	It("go with their object, the last one too", func() {
		objects := cloudGroup + degradedPool + machine + validClass("v1beta2")
		Expect(series(cluster.Apply(objects).Run(), "cluster_class_health", "class_namespace", "class", "health")).To(Equal(values{"team full Unknown": 1}))
		result := cluster.Delete(objects).Run()
		for _, name := range []string{"pool_health", "pool_replicas", "node_group_health", "mcm_machines", "cluster_class_health"} {
			Expect(series(result, name)).To(BeEmpty(), name)
		}
	})

	It("count Machines by pool and phase", func() {
		result := cluster.Apply(fixture.MachineSet("s", "p") + fixture.Machine("a", "s", "Running") + fixture.Machine("b", "s", "Running") +
			fixture.Machine("c", "s", "") + fixture.Terminating(fixture.Machine("d", "s", "Terminating")) +
			fixture.Machine("orphan", "", "Running") + fixture.Machine("bereft", "gone", "Running") + fixture.With(fixture.Machine("bad", "s", ""), "status: 1")).Run()
		Expect(series(result, "mcm_machines", "pool", "phase")).To(Equal(values{"p Running": 2, "p New": 1, "p Terminating": 1, " Running": 2}))
		Expect(series(result, "mcm_machines_terminating", "pool")).To(Equal(values{"p": 1, "": 0}))
		Expect(series(result, "mcm_oldest_deletion_timestamp_seconds", "pool")).To(Equal(values{"p": 1767225600}))
		Expect(series(result, "mcm_machines_without_owner", "pool_namespace")).To(Equal(values{fixture.Namespace: 2}))
		Expect(series(result, "unreadable_objects", "kind")).To(And(HaveLen(7), HaveKeyWithValue(string(hooktest.MCMMachine), 1.0)))
	})

	It("say which controllers are needed, and whether the brake is on", func() {
		result := cluster.Apply(machine).Settings("mcmEmergencyBrake: true").Run()
		Expect(series(result, "controller_needed", "engine")).To(Equal(values{"MCM": 1, "CAPI": 0}))
		Expect(series(result, "mcm_emergency_brake")).To(Equal(values{"": 1}))
	})

	It("drop what rests on an unavailable kind, and name the kind", func() {
		cluster.Apply(cloudGroup + degradedPool + fixture.MCMPool("mcm", 1, 1)).Run()
		result := cluster.MarkUnavailable(hooktest.CAPIMachineDeployment).MarkNotInstalled(hooktest.ClusterClass).Run()
		Expect(series(result, "pool_health", "pool")).To(Equal(values{"mcm": 1}))
		Expect(series(result, "node_group_health")).To(BeEmpty())
		Expect(series(result, "kind_state", "kind", "state")).To(And(HaveLen(7),
			HaveKey("MachineDeployment.cluster.x-k8s.io Unavailable"), HaveKey("ClusterClass.cluster.x-k8s.io NotInstalled"), HaveKey("NodeGroup.deckhouse.io Synced")))
	})

	It("put no message into a label", func() {
		result := cluster.Apply(fixture.With(fixture.MCMPool("p", 1, 1), `status: {conditions: [{type: Progressing, status: "False", reason: "quota 17 of 16"}]}`)).Run()
		Expect(series(result, "pool_health", "reason")).To(Equal(values{"Failed": 1}))
	})
})

var _ = Describe("the monitoring manifests", func() {
	crd := func(plural string) string {
		return fixture.Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", plural+".monitoring.coreos.com", "")
	}
	DescribeTable("follow the setting and the CRDs",
		func(enabled, crds string, rule, monitor bool) {
			result := cluster.Apply(crds).Settings("monitoring: {enabled: " + enabled + "}").Run()
			Expect(result.Manifest("PrometheusRule", "node-manager").Get("spec.groups.0.rules.0.alert").Exists()).To(Equal(rule))
			Expect(result.Manifest("PodMonitor", "node-manager").Exists()).To(Equal(monitor))
			Expect(result.Manifest("ConfigMap", "node-manager-dashboard").Get("metadata.labels.grafana_dashboard").Exists()).To(Equal(monitor))
		},
		Entry(nil, "Auto", "", false, false),
		Entry(nil, "Auto", crd("prometheusrules"), true, false),
		Entry(nil, "Auto", crd("prometheusrules")+crd("podmonitors"), true, true),
		Entry(nil, "Auto", fixture.Terminating(crd("podmonitors")), false, false),
		Entry(nil, "Always", "", true, true),
		Entry(nil, "Never", crd("prometheusrules")+crd("podmonitors"), false, false),
	)

	It("take labels, as text", func() {
		result := cluster.Settings(`monitoring: {enabled: Always, labels: {release: "true"}}`).Run()
		Expect(result.Manifest("PodMonitor", "node-manager").Get("metadata.labels.release").Raw).To(Equal(`"true"`))
	})
})
