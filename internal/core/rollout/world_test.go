package rollout_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/rollout"
	"github.com/nodemanager/node-manager/test/fixture"
)

// world is a group on a simple engine, which takes one step in each pool every minute. The name of a class says
// what its machines do: those of "refused" fail, those of "hung" boot for ever, and those of "dying" die when young.
type world struct {
	manifest string
	group    nodegroup.Group
	pools    []*pool

	now, watched                  time.Time
	controllerDown, drainsBlocked bool
	operatorDown, unseen          bool
	awaited, gone                 []string
	made                          int
	// written is called for each write, before it is stored.
	written func(*pool, rollout.Step, rollout.Decision)
}

type pool struct {
	spec     fleet.PoolSpec
	record   string
	desired  int64
	behind   bool
	machines []fleet.Machine
	// sets has the template of each MachineSet that it has had.
	sets map[string]fleet.PoolTemplate
}

var saturdayNoon = time.Date(2026, 1, 3, 12, 0, 0, 0, time.UTC)

func newWorld(patch string, counts ...int64) *world {
	w := &world{now: saturdayNoon, written: func(*pool, rollout.Step, rollout.Decision) {}}
	w.manifest = fixture.Cloud(fixture.MCMGroup("web"), "minPerZone: 0, zones: [a, b, c], zoneClasses: null, classReference: {name: first}")
	w.edit(patch)
	for i, spec := range engine.Pools(w.group) {
		w.pools = append(w.pools, &pool{spec: spec, desired: counts[i], sets: map[string]fleet.PoolTemplate{}})
	}
	w.pass(6)
	return w
}

func (w *world) edit(patch string) {
	w.manifest = fixture.With(w.manifest, patch)
	w.group = nodegroup.Read(fixture.Parse(w.manifest))
}

func (w *world) ask(class string) {
	w.edit("spec: {cloudInstances: {classReference: {name: " + class + "}}}")
}

func (w *world) annotate(name, value string) {
	w.edit(fmt.Sprintf("metadata: {annotations: {%s: %q}}", name, value))
}

func (p *pool) set() string { return p.spec.Class.Name + "@" + p.spec.Restart + p.spec.FailureDomain }

func (p *pool) count(matches func(fleet.Machine) bool) *int64 {
	return ptr.To(int64(len(slices.DeleteFunc(slices.Clone(p.machines), func(m fleet.Machine) bool { return !matches(m) }))))
}

func isReady(m fleet.Machine) bool { return m.State == fleet.MachineReady }

// observe judges the pool with the product's own rules of health.
func (w *world) observe(p *pool) rollout.Pool {
	ref := p.spec.Ref(fixture.Namespace)
	live := fleet.Pool{
		Record: object.Record{Ref: ref}, Template: p.spec.Template, Behind: p.behind,
		Provisioned: &fleet.Provisioned{PoolSpec: p.spec, Applied: p.spec.Digest(), Rollout: fleet.ReadRolloutRecord(p.record)},
		Replicas: fleet.Replicas{
			Desired: &p.desired, Current: ptr.To(int64(len(p.machines))), Ready: p.count(isReady), Available: p.count(isReady),
			UpToDate: p.count(func(m fleet.Machine) bool { return m.Owner == p.set() }),
		},
	}
	inventory := fleet.Inventory{Pools: []fleet.Pool{live}, Machines: p.machines}
	for _, machine := range p.machines {
		template := p.sets[machine.Owner]
		set := fleet.MachineSet{Owner: ref.Name, Restart: template.Restart, Template: template.Template}
		set.Ref = object.Ref{Group: ref.Group, Namespace: ref.Namespace, Name: machine.Owner}
		inventory.Sets = append(inventory.Sets, set)
	}
	if w.controllerDown {
		inventory.Controllers = []fleet.Controller{{Record: live.Record, Engine: fleet.MCM, State: fleet.NoAvailableReplica}}
	}
	return rollout.Pool{
		Wanted: engine.Of(ref.Group).Pool(w.group, p.spec.Zone), Live: live, Sets: inventory.Sets, Machines: p.machines,
		Judged: fleet.AssessPools(inventory, ref.Namespace).Pools[0], Unseen: w.unseen,
	}
}

func (w *world) decide() rollout.Decision {
	in := rollout.Input{Group: w.group, Awaited: w.awaited, Watched: w.watched}
	in.Gone = func(_ rollout.Pool, template fleet.PoolTemplate) bool {
		return slices.Contains(w.gone, template.Class.Name)
	}
	for _, p := range w.pools {
		in.Pools = append(in.Pools, w.observe(p))
	}
	return rollout.Decide(in, w.now)
}

// operate writes until there is nothing left to write. To go on for ever would be to flap.
func (w *world) operate() {
	for round := 0; !w.operatorDown; round++ {
		decision, wrote := w.decide(), false
		for i, step := range decision.Steps {
			if p := w.pools[i]; step.Changed || step.Spec.Digest() != p.spec.Digest() {
				w.written(p, step, decision)
				step.Record.Applied = step.Spec.Digest()
				p.behind = p.behind || step.Spec.Digest() != p.spec.Digest()
				p.spec, p.record, wrote = step.Spec, step.Record.String(), true
			}
		}
		if !wrote {
			return
		} else if round > 12 {
			panic(fmt.Sprintf("the decision does not come to rest: %+v", decision))
		}
	}
}

// pass lets minutes go by.
func (w *world) pass(minutes int) {
	for range minutes {
		w.operate()
		w.now = w.now.Add(time.Minute)
		for _, p := range w.pools {
			if !w.controllerDown {
				w.reconcile(p)
			}
		}
	}
	w.operate()
}

func (w *world) reconcile(p *pool) {
	p.behind = false
	p.machines = slices.DeleteFunc(p.machines, func(m fleet.Machine) bool { return m.State == fleet.MachineDeleting && !w.drainsBlocked })
	for i := range p.machines {
		w.age(&p.machines[i])
	}
	stays := func(m fleet.Machine) bool { return m.State != fleet.MachineDeleting }
	isNew := func(m fleet.Machine) bool { return stays(m) && m.Owner == p.set() }
	spare := *p.count(isReady) > p.desired
	if i := slices.IndexFunc(p.machines, func(m fleet.Machine) bool {
		return stays(m) && !isNew(m) && (spare || !isReady(m)) || isNew(m) && *p.count(isNew) > p.desired
	}); i >= 0 {
		p.machines[i].Diagnosis = fleet.Diagnose(fleet.MachineDeleting, "Draining", object.Cause{})
	}
	if *p.count(isNew) < p.desired && int64(len(p.machines)) <= p.desired {
		w.made++
		machine := fleet.Machine{Owner: p.set(), Created: w.now, Diagnosis: fleet.Diagnose(fleet.MachineBooting, "Pending", object.Cause{})}
		machine.Ref = object.Ref{Group: p.spec.API, Namespace: fixture.Namespace, Name: fmt.Sprint("m", w.made)}
		p.sets[machine.Owner] = p.spec.PoolTemplate()
		p.machines = append(p.machines, machine)
	}
}

func (w *world) age(m *fleet.Machine) {
	switch {
	case m.State == fleet.MachineBooting && strings.HasPrefix(m.Owner, "refused"):
		m.Diagnosis = fleet.Diagnose(fleet.MachineFailing, "Quota", object.Cause{Message: "no such image"})
	case m.State == fleet.MachineBooting && !strings.HasPrefix(m.Owner, "hung"):
		m.Diagnosis = fleet.Diagnosis{State: fleet.MachineReady}
	case isReady(*m) && strings.HasPrefix(m.Owner, "dying") && w.now.Sub(m.Created) > 4*time.Minute:
		m.Diagnosis = fleet.Diagnose(fleet.MachineUnhealthy, "NodeNotReady", object.Cause{Message: "the kubelet is silent"})
	}
}

// String has the group's phase, and then each zone's phase and class.
func (w *world) String() string {
	status := w.decide().Status
	said := string(status.Phase) + ":"
	for i, zone := range status.Zones {
		said += fmt.Sprintf(" %s/%s", zone.Phase, w.pools[i].spec.Class.Name)
	}
	return said
}

// story lets time pass, and lists each state that the group goes through.
func (w *world) story(minutes int) (states []string) {
	for range minutes {
		w.pass(1)
		states = append(states, w.String())
	}
	return slices.Compact(states)
}
