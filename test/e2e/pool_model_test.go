package e2e

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodemanager/node-manager/test/fixture"
)

// poolModel adds to the model a group that is provisioned, beside a Machine that stays.
// Its classes are numbered in the order in which the group asks for them.
type poolModel struct {
	*model
	group string

	// The rest is under the model's lock.
	newest int
	// applied has the class that each pool was last given.
	applied map[string]int
	// mayDelete is set once the settings have said so, and doomed has the zones that the group has given up.
	mayDelete bool
	doomed    map[string]bool
	writes    map[string]int
}

func TestNoPoolIsDeletedOrRolledWithoutItsCause(t *testing.T) {
	t.Parallel()
	for seed := *modelSeed; seed < *modelSeed+*modelRuns; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t, fixture.NamespaceObject(otherNamespace)+settingsMap("{}")+machine+fixture.MachineClassCRD()+fixture.MachineClasses(fixture.Namespace, "class-0"))
			m := &poolModel{applied: map[string]int{}, doomed: map[string]bool{}, writes: map[string]int{}, model: &model{
				world: w, random: rand.New(rand.NewPCG(seed, 1)), proxy: w.proxy(w.Kubeconfig), resume: func() {},
				occupied: map[string]time.Time{fixture.Namespace: time.Now()}, listed: map[string]time.Time{},
			}}
			m.proxy.Intercept(m.intercept)
			m.op = w.launch(m.proxy.Kubeconfig)
			m.play(m.recover, m.restart, m.editSettings, m.loseRecords, m.breakTheAPI, m.lagAWatch, m.heal, m.heal, m.editGroup, m.editGroup, m.editGroup, m.deleteGroup, m.deleteCRD)
			m.locked(func() { t.Logf("writes to pools: %v", m.writes) })
		})
	}
}

func (m *poolModel) intercept(response http.ResponseWriter, request *http.Request) bool {
	if name := path.Base(request.URL.Path); request.Method != http.MethodGet && strings.Contains(request.URL.Path, "/machinedeployments/") {
		body, _ := io.ReadAll(request.Body)
		request.Body = io.NopCloser(bytes.NewReader(body))
		m.locked(func() {
			if m.writes[request.Method]++; !m.hasCause(request, name, gjson.GetBytes(body, "spec.template")) {
				m.violations = append(m.violations, fmt.Sprint(request.Method, " ", request.URL.Path, " ", string(body)))
			}
		})
	}
	return m.model.intercept(response, request)
}

// hasCause lets a template differ in nothing that MCM rolls for but the class, and never go back to an earlier one.
func (m *poolModel) hasCause(request *http.Request, pool string, template gjson.Result) bool {
	switch {
	case !strings.Contains(request.URL.Path, fixture.Namespace):
		return false
	case request.Method == http.MethodDelete:
		// The pool of a group that named no zone is given up as soon as it names some.
		zone := strings.Split(pool, "-")[1]
		return m.mayDelete && (m.doomed[zone] || len(zone) > 1)
	case !template.Exists():
		return true
	}
	var class int
	_, err := fmt.Sscanf(template.Get("spec.class.name").Str, "class-%d", &class)
	last := m.applied[pool]
	m.applied[pool] = class
	return err == nil && last <= class && class <= m.newest && template.Get("metadata").Raw == `{"labels":{"name":"`+pool+`"}}`
}

func (m *poolModel) editSettings() string {
	policy := pick(m.model, "Orphan", "Delete")
	valid := fmt.Sprintf("{machineNamespace: %s, provisioning: {enabled: %t, deletionPolicy: %s}}", pick(m.model, fixture.Namespace, fixture.Namespace, otherNamespace), pick(m.model, true, true, false), policy)
	keys := pick(m.model, fmt.Sprintf("nodeManager: %q", valid), fmt.Sprintf("nodeManager: %q", valid), fmt.Sprintf("nodemanager: %q", valid), `nodeManagerEnabled: "false"`, "", "deleted")
	m.locked(func() { m.mayDelete = m.mayDelete || policy == "Delete" && strings.HasPrefix(keys, "nodeManager:") })
	m.replaceSettings(keys)
	return "settings: " + keys
}

func (m *poolModel) lagAWatch() string {
	m.resume()
	resource := pick(m.model, "nodegroups", "machinedeployments", "customresourcedefinitions")
	m.resume = m.proxy.StallWatches(resource)
	m.t.Cleanup(m.resume)
	return "hold back the events of " + resource
}

func (m *poolModel) editGroup() string {
	// The last three are mistakes, which must cost no pool although they name fewer zones.
	patch := pick(m.model, "class", "class", "zones: [a]", "zones: [a, b]", "maxPerZone: 5", "zones: [a], minPerZone: 9", "zones: null", "zones: [a], classReference: {kind: Other}")
	edited := m.group
	m.locked(func() {
		if patch == "class" {
			m.newest++
			patch = fmt.Sprintf("classReference: {name: class-%d}", m.newest)
		}
		m.doomed["b"] = m.doomed["b"] || patch == "zones: [a]"
		if edited = fixture.Cloud(m.group, patch); !strings.Contains(patch, "], ") && !strings.Contains(patch, "null") {
			m.group = edited
		}
	})
	m.apply(fixture.MachineClasses(fixture.Namespace, fmt.Sprint("class-", m.newest)))
	// No controller runs, and a zone's pool is deleted only while the others are Healthy.
	_, _ = m.Resource(fixture.Parse(webPool("a"))).Patch(m.ctx, fixture.Parse(webPool("a")).GetName(), types.MergePatchType,
		[]byte(`{"status": {"replicas": 1, "readyReplicas": 1}}`), metav1.PatchOptions{}, "status")
	// Its CRD may be gone.
	return fmt.Sprint("group: ", patch, " ", m.Apply(m.ctx, edited))
}

func (m *poolModel) deleteGroup() string {
	m.locked(func() { m.doomed["a"], m.doomed["b"] = true, true })
	return fmt.Sprint("delete the group ", m.Delete(m.ctx, m.group))
}

func (m *poolModel) deleteCRD() string {
	return fmt.Sprint("delete the CRD ", m.Delete(m.ctx, groupCRD))
}

// recover ends every accident, and expects the group's two pools as it asks for them.
func (m *poolModel) recover(int) {
	m.heal()
	policy := pick(m.model, "Orphan", "Delete", "Delete")
	m.locked(func() { m.mayDelete = m.mayDelete || policy == "Delete" })
	m.replaceSettings(`nodeManager: "provisioning: {enabled: true, deletionPolicy: ` + policy + `}"`)
	// No controller runs, so no zone would ever let the next one start.
	m.group = fixture.Cloud(fixture.With(webGroup, "spec: {rollout: {zonesAtOnce: 100%}}"), fmt.Sprintf("zoneClasses: null, classReference: {name: class-%d}", m.newest))
	m.Eventually(func(g Gomega) {
		g.Expect(m.read(groupCRD, "metadata.deletionTimestamp")() + m.read(m.group, "metadata.deletionTimestamp")()).To(BeEmpty())
		g.Expect(m.Apply(m.ctx, groupCRD+m.group)).To(Succeed())
		g.Expect(m.read(m.group, "metadata.finalizers.0")() != "").To(Equal(policy == "Delete"))
		g.Expect(m.read(m.group, "status.observedGeneration")()).To(Equal(m.read(m.group, "metadata.generation")()))
		for _, zone := range []string{"a", "b"} {
			g.Expect(m.read(webPool(zone), "spec.[replicas,template.spec.class.name]")()).To(Equal(fmt.Sprintf(`[1,"class-%d"]`, m.newest)))
		}
	}).Should(Succeed())
	m.op.ready().idle()
	m.locked(func() { m.mayDelete, m.doomed = policy == "Delete", map[string]bool{} })
	m.t.Logf("recovered, under %s", policy)
}
