package plan

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/plan"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
)

func (p *planCommand) readCluster(ctx context.Context, in *plan.Input) error {
	client, err := p.from.Connect(ctx)
	if err != nil {
		return err
	}
	given := command.AboutMachines(in.Files)
	dropNamespaces(client, given)
	if in.Namespace = p.namespace; p.namespace != "" {
		if err := command.Within(given, p.namespace, in.Settings.MachineNamespace); err != nil {
			return err
		}
	}
	state, namespace := p.readFleet(ctx, client)
	counterparts, unread := command.Fetch(ctx, client, command.RefsOf(given))
	p.checkPlaces(counterparts)
	if in.Prune && len(counterparts) == 0 {
		// Only the files' other objects can show which tool applies them.
		counterparts, _ = command.Fetch(ctx, client, slices.DeleteFunc(command.RefsOf(in.Files),
			func(ref object.VersionedRef) bool { return ref.Kind == "Secret" || plan.BearsOnMachines(ref.Ref) }))
	}
	in.Facts, in.Objects, in.Unread = state.Facts, slices.Concat(state.Objects, counterparts), unread
	in.OneNamespace = namespace != ""
	p.readHelm(ctx, client, in, counterparts)
	if in.Prune {
		in.Objects = append(in.Objects, readPrunable(ctx, client, namespace)...)
	}
	// It tells whether Deckhouse makes the pools. Few may read it, and the operator does check.
	if crd, _ := client.ReadCRD(ctx, kinds.NodeGroup.CRDName()); crd != nil {
		maps.Copy(in.Facts, facts.Of([]*unstructured.Unstructured{crd}, []facts.Feed{
			{Kind: kinds.Definition, Name: crd.GetName()},
		}))
	}
	in.Objects = append(in.Objects, command.CRDsOf(ctx, client, given)...)
	if p.infers {
		in.Settings = in.Settings.Inferring(in.Facts)
	}
	readNeeds(ctx, client, in)
	in.Machines = sync.OnceValues(func() ([]*unstructured.Unstructured, error) {
		read := client.Read(ctx, apiserver.Query{
			Namespace: namespace, Whole: func(object.Ref) bool { return true },
			Feeds: []facts.Feed{{Kind: kinds.CAPIMachine}, {Kind: kinds.MCMMachine}, {Kind: kinds.Node}},
		})
		return read.Objects, read.Facts.Require(kinds.CAPIMachine, kinds.MCMMachine)
	})
	return nil
}

// dropNamespaces is for a provider's kinds that have none, which only the cluster can tell.
func dropNamespaces(client *apiserver.Client, objects []*unstructured.Unstructured) {
	for _, obj := range objects {
		if resource, _, err := client.Resource(obj.GroupVersionKind()); err == nil && !resource.Namespaced {
			obj.SetNamespace("")
		}
	}
}

// readFleet also returns the namespace that it kept to, if any. A deploy tool prunes in every namespace, so with
// --prune it reads them all if it may.
func (p *planCommand) readFleet(ctx context.Context, client *apiserver.Client) (apiserver.State, string) {
	all := append(facts.Pools, kinds.NodeGroup, kinds.Cluster, kinds.ClusterClass, kinds.CAPIMachineSet,
		kinds.MCMMachineSet, kinds.CAPIMachine, kinds.MCMMachine, kinds.HealthCheck)
	query := apiserver.Query{Managers: true, Whole: func(ref object.Ref) bool {
		return ref.Kind != kinds.CAPIMachine.Name
	}}
	for _, kind := range all {
		query.Feeds = append(query.Feeds, facts.Feed{Kind: kind})
	}
	if p.prune && p.namespace != "" {
		if state := client.Read(ctx, query); state.Facts.Require(all...) == nil {
			return state, ""
		}
	}
	query.Namespace = p.namespace
	return client.Read(ctx, query), p.namespace
}

// readPrunable lists what acts on machines when it is pruned, although no pool refers to it. Few pipelines may read it
// all, so the plan does without what it cannot.
func readPrunable(ctx context.Context, client *apiserver.Client, namespace string) (all []*unstructured.Unstructured) {
	for _, kind := range append(plan.DrainKinds, kinds.Node.GroupKind()) {
		resource, version, err := client.Resource(kind.WithVersion(""))
		if err != nil {
			continue
		}
		of := apiserver.Collection{
			Kind: kinds.Kind{Group: kind.Group, Name: kind.Kind, Plural: resource.Plural}, Version: version,
		}
		if resource.Namespaced {
			of.Namespace = namespace
		}
		objects, _, _ := apiserver.List(ctx, client, of, withoutStatus)
		all = append(all, objects...)
	}
	return all
}

// withoutStatus saves memory, since that of a Node is large and there may be thousands.
func withoutStatus(obj *unstructured.Unstructured) *unstructured.Unstructured {
	delete(obj.Object, "status")
	return obj
}

// readNeeds goes on until nothing new is needed, since each object may refer to others.
func readNeeds(ctx context.Context, client *apiserver.Client, in *plan.Input) {
	asked, defined := map[object.Ref]bool{}, []*unstructured.Unstructured(nil)
	for {
		needs := slices.DeleteFunc(plan.Needs(*in), func(ref object.VersionedRef) bool { return asked[ref.Ref] })
		for _, ref := range needs {
			asked[ref.Ref] = true
		}
		needed, unread := command.Fetch(ctx, client, needs)
		maps.Copy(in.Unread, unread)
		if len(needed) == 0 {
			break
		}
		in.Objects = append(in.Objects, needed...)
		defined = append(defined, slices.DeleteFunc(needed, func(obj *unstructured.Unstructured) bool {
			return !strings.HasSuffix(obj.GetKind(), "Template")
		})...)
	}
	// A CRD that is pruned takes its objects with it.
	if in.Prune {
		defined = command.AboutMachines(in.Objects)
	}
	in.Objects = append(in.Objects, command.CRDsOf(ctx, client, defined)...)
}

// checkPlaces keeps an edit to an object of another namespace, as in the output of helm template, from passing
// for a new object in the default one.
func (p *planCommand) checkPlaces(live []*unstructured.Unstructured) {
	found := map[object.Ref]bool{}
	for _, obj := range live {
		found[object.RefOf(obj)] = true
	}
	for _, obj := range command.AboutMachines(p.unplaced) {
		if ref := object.RefOf(obj); p.namespace == "" && ref.Namespace != "" && !found[ref] {
			p.warnOfGap("%s %s names no namespace, and is not in %s; give its own with -n",
				ref.Kind, ref.Name, ref.Namespace)
		}
	}
}
