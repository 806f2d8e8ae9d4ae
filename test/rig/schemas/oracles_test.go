package schemas_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine"
	mcmv1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/apis/machine/validation"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	kubeadmv1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	kubeadm "sigs.k8s.io/cluster-api/controlplane/kubeadm/pkg"
	"sigs.k8s.io/cluster-api/controlplane/kubeadm/pkg/desiredstate"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// machines has the machines of each pool that are not being deleted.
type machines map[string][]string

// went counts, for each pool, those of the earlier machines that it no longer has.
func (m machines) went(earlier machines) map[string]int {
	counts := map[string]int{}
	for pool, names := range earlier {
		for _, name := range names {
			if !slices.Contains(m[pool], name) {
				counts[pool]++
			}
		}
	}
	return counts
}

// observe returns the machines of an object, and an error while its controllers still have a machine to delete.
// With ready, it also wants every machine to be ready.
func observe(ctx context.Context, crd string, key client.ObjectKey, ready bool) (machines, error) {
	switch crd {
	case capiPools:
		var pool clusterv1.MachineDeployment
		if err := product.Client.Get(ctx, key, &pool); err != nil {
			return nil, err
		}
		names, err := observeCAPIPool(ctx, pool, ready)
		return machines{key.Name: names}, err
	case mcmPools:
		names, err := observeMCMPool(ctx, key, ready)
		return machines{key.Name: names}, err
	default:
		return observeCluster(ctx, key, ready)
	}
}

// set is a MachineSet of either engine.
type set struct {
	revision    string
	wanted, has int32
}

// rolledOut is nil once the newest set wants all the pool's machines, and no set has more than it wants.
func rolledOut(sets []set, replicas int32) error {
	revision := func(s set) int { n, _ := strconv.Atoi(s.revision); return n }
	slices.SortFunc(sets, func(a, b set) int { return revision(b) - revision(a) })
	for i, s := range sets {
		if i == 0 && s.wanted != replicas || i > 0 && s.wanted > 0 || s.has > s.wanted {
			return fmt.Errorf("its sets are %+v, and it wants %d", sets, replicas)
		}
	}
	return nil
}

func observeCAPIPool(ctx context.Context, pool clusterv1.MachineDeployment, ready bool) (names []string, err error) {
	// Cluster API admits such a selector, or such a reference in v1beta1. It then fails before it does anything.
	_, selectorErr := metav1.LabelSelectorAsMap(&pool.Spec.Selector)
	incomplete := func(ref clusterv1.ContractVersionedObjectReference) bool {
		return ref.APIGroup == "" || ref.Kind == "" || ref.Name == ""
	}
	machine := pool.Spec.Template.Spec
	unusable := selectorErr != nil || incomplete(machine.InfrastructureRef) || machine.Bootstrap.ConfigRef.IsDefined() && incomplete(machine.Bootstrap.ConfigRef)
	if pool.Status.ObservedGeneration != pool.Generation && !unusable {
		return nil, fmt.Errorf("pool %s is not observed", pool.Name)
	}
	var sets clusterv1.MachineSetList
	var all clusterv1.MachineList
	for _, list := range []client.ObjectList{&sets, &all} {
		if err := product.Client.List(ctx, list, client.InNamespace(pool.Namespace), client.MatchingLabels{clusterv1.MachineDeploymentNameLabel: pool.Name}); err != nil {
			return nil, err
		}
	}
	var counted []set
	for _, each := range sets.Items {
		s := set{revision: each.Annotations[clusterv1.RevisionAnnotation], wanted: *each.Spec.Replicas}
		for _, m := range all.Items {
			if metav1.IsControlledBy(&m, &each) && m.DeletionTimestamp == nil {
				s.has, names = s.has+1, append(names, m.Name)
			}
		}
		counted = append(counted, s)
	}
	if unusable {
		return names, nil
	}
	status, replicas := pool.Status, *pool.Spec.Replicas
	if ready && (len(names) != int(replicas) || len(all.Items) != len(names) || ptr.Deref(status.Replicas, 0) != replicas ||
		ptr.Deref(status.ReadyReplicas, 0) != replicas || status.Deprecated == nil || status.Deprecated.V1Beta1.ReadyReplicas != replicas) { //nolint:staticcheck // plan takes the lower of both counts.
		return nil, fmt.Errorf("pool %s is not ready", pool.Name)
	}
	return names, rolledOut(counted, replicas)
}

func observeMCMPool(ctx context.Context, key client.ObjectKey, ready bool) (names []string, err error) {
	var pool mcmv1.MachineDeployment
	var internal machine.MachineDeployment
	var sets mcmv1.MachineSetList
	var all mcmv1.MachineList
	if err := product.Client.Get(ctx, key, &pool); err != nil {
		return nil, err
	}
	for _, list := range []client.ObjectList{&sets, &all} {
		if err := product.Client.List(ctx, list, client.InNamespace(key.Namespace), client.MatchingLabels{"pool": key.Name}); err != nil {
			return nil, err
		}
	}
	var counted []set
	for _, each := range sets.Items {
		s := set{revision: each.Annotations["deployment.kubernetes.io/revision"], wanted: each.Spec.Replicas}
		for _, m := range all.Items {
			if metav1.IsControlledBy(&m, &each) && m.DeletionTimestamp == nil {
				s.has, names = s.has+1, append(names, m.Name)
			}
		}
		counted = append(counted, s)
	}
	// MCM passes over a pool that fails its validation, or whose selector is invalid, and says so only in its log.
	if _, invalid := metav1.LabelSelectorAsSelector(pool.Spec.Selector); invalid != nil {
		return names, nil //nolint:nilerr // No machine goes.
	}
	if err := mcmv1.Convert_v1alpha1_MachineDeployment_To_machine_MachineDeployment(&pool, &internal, nil); err != nil ||
		len(validation.ValidateMachineDeployment(&internal)) > 0 {
		return names, err
	}
	switch replicas := pool.Spec.Replicas; {
	case pool.Status.ObservedGeneration != pool.Generation || pool.Spec.RollbackTo != nil:
		return nil, fmt.Errorf("pool %s is not observed", pool.Name)
	case ready && (len(names) != int(replicas) || len(all.Items) != len(names) || pool.Status.ReadyReplicas != replicas || pool.Status.Replicas != replicas):
		return nil, fmt.Errorf("pool %s is not ready", pool.Name)
	default:
		return names, rolledOut(counted, replicas)
	}
}

func observeCluster(ctx context.Context, key client.ObjectKey, ready bool) (machines, error) {
	var cluster clusterv1.Cluster
	var deployments clusterv1.MachineDeploymentList
	var pools clusterv1.MachinePoolList
	if err := product.Client.Get(ctx, key, &cluster); err != nil {
		return nil, err
	}
	reconciled := meta.FindStatusCondition(cluster.Status.Conditions, clusterv1.ClusterTopologyReconciledCondition)
	// The Cluster may be admitted and what the topology makes of it refused, as a MachinePool's taints are.
	ended := reconciled != nil && (reconciled.Status == metav1.ConditionTrue ||
		strings.Contains(reconciled.Message, "denied the request") || strings.Contains(reconciled.Message, " is invalid: "))
	if !ptr.Deref(cluster.Spec.Paused, false) && (!ended || reconciled.ObservedGeneration != cluster.Generation) {
		return nil, fmt.Errorf("its topology is not reconciled: %+v", reconciled)
	}
	for _, list := range []client.ObjectList{&deployments, &pools} {
		if err := product.Client.List(ctx, list, client.InNamespace(key.Namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: key.Name}); err != nil {
			return nil, err
		}
	}
	// The topology is reconciled before its workers are made.
	if workers := cluster.Spec.Topology.Workers; ready && (len(deployments.Items) != len(workers.MachineDeployments) || len(pools.Items) != len(workers.MachinePools)) {
		return nil, fmt.Errorf("it has %d and %d pools", len(deployments.Items), len(pools.Items))
	}
	found := machines{}
	for _, pool := range deployments.Items {
		if pool.DeletionTimestamp != nil {
			continue
		}
		names, err := observeCAPIPool(ctx, pool, ready)
		if found[pool.Name] = names; err != nil {
			return nil, err
		}
	}
	for _, pool := range pools.Items {
		version := strings.ReplaceAll(pool.Spec.Template.Spec.Version, ".", "-")
		if pool.DeletionTimestamp != nil {
			continue
		}
		if found[pool.Name] = pool.Spec.ProviderIDList; len(found[pool.Name]) != int(*pool.Spec.Replicas) ||
			slices.ContainsFunc(found[pool.Name], func(id string) bool { return !strings.Contains(id, version) }) {
			return nil, fmt.Errorf("pool %s has %v", pool.Name, found[pool.Name])
		}
	}
	return found, nil
}

// outdated makes a first machine and a joined one from a control plane, as its controller would. It counts those
// that the controller's own UpToDate would replace for the control plane's next state.
func outdated(ctx context.Context, from, to *kubeadmv1.KubeadmControlPlane) (count int, err error) {
	cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: from.Namespace, Name: "main"}}
	later := metav1.NewTime(time.Now().Add(time.Hour))
	for _, joined := range []bool{false, true} {
		m, err := desiredstate.ComputeDesiredMachine(from, cluster, "", nil)
		if err != nil {
			return 0, err
		}
		m.CreationTimestamp = metav1.NewTime(from.CreationTimestamp.Add(-time.Second))
		m.Spec.Bootstrap.ConfigRef = clusterv1.ContractVersionedObjectReference{Kind: "KubeadmConfig", Name: m.Name}
		config, err := desiredstate.ComputeDesiredKubeadmConfig(from, cluster, joined, m.Name, nil)
		if err != nil {
			return 0, err
		}
		infrastructure, err := desiredstate.ComputeDesiredInfraMachine(ctx, product.Client, from, cluster, m.Name, nil)
		if err != nil {
			return 0, err
		}
		upToDate, _, err := kubeadm.UpToDate(ctx, product.Client, cluster, m, to, &later,
			map[string]*unstructured.Unstructured{m.Name: infrastructure}, map[string]*bootstrapv1.KubeadmConfig{m.Name: config})
		if err != nil {
			return 0, err
		}
		if !upToDate {
			count++
		}
	}
	return count, nil
}
