package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// sim is an object of any simulated provider. It has the fields of all their contracts.
type sim struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              simSpec   `json:"spec"`
	Status            simStatus `json:"status"`
}

type simSpec struct {
	Image          string                `json:"image,omitempty"`
	Version        string                `json:"version,omitempty"`
	Replicas       int32                 `json:"replicas,omitempty"`
	ProviderID     string                `json:"providerID,omitempty"`
	ProviderIDList []string              `json:"providerIDList"`
	Endpoint       clusterv1.APIEndpoint `json:"controlPlaneEndpoint,omitzero"`
}

type simStatus struct {
	Initialization  map[string]bool    `json:"initialization,omitempty"`
	Conditions      []metav1.Condition `json:"conditions,omitempty"`
	Ready           bool               `json:"ready,omitempty"`
	DataSecretName  string             `json:"dataSecretName,omitempty"`
	Version         string             `json:"version,omitempty"`
	ExternalManaged bool               `json:"externalManagedControlPlane,omitempty"`
	Replicas        *int32             `json:"replicas,omitempty"`
	ReadyReplicas   *int32             `json:"readyReplicas,omitempty"`
	Available       *int32             `json:"availableReplicas,omitempty"`
	Observed        int64              `json:"observedGeneration,omitempty"`
	UpToDate        *int32             `json:"upToDateReplicas,omitempty"`
}

func (s *sim) set(condition string, holds bool, reason, message string) {
	status := map[bool]metav1.ConditionStatus{true: metav1.ConditionTrue, false: metav1.ConditionFalse}[holds]
	meta.SetStatusCondition(&s.Status.Conditions, metav1.Condition{Type: condition, Status: status, Reason: reason, Message: message})
}

func (s *sim) provisioned() {
	s.Status.Initialization = map[string]bool{"provisioned": true}
	s.set("Ready", true, "Ready", "")
}

// owner reads its owner of that kind. Cluster API makes that the sign to begin.
func (c *Cloud) owner(ctx context.Context, s *sim, kind string, into client.Object) (found bool) {
	i := slices.IndexFunc(s.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == kind })
	return i >= 0 && c.client.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: s.OwnerReferences[i].Name}, into) == nil
}

func (c *Cloud) playProviders(ctx context.Context) error {
	before := c.simMachines
	c.simMachines = map[string]bool{}
	err := errors.Join(c.play(ctx, simMachine, c.playMachine), c.play(ctx, simMachinePool, c.playMachinePool))
	for name := range before {
		if err != nil {
			c.simMachines[name] = true
		} else if !c.simMachines[name] {
			c.destroy(name)
		}
	}
	return errors.Join(err, c.play(ctx, simCluster, playCluster), c.play(ctx, simConfig, playConfig), c.play(ctx, simControlPlane, c.playControlPlane))
}

// play writes what provide has changed of each object of a kind.
func (c *Cloud) play(ctx context.Context, kind schema.GroupVersionKind, provide func(context.Context, *sim)) error {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(kind)
	errs := c.client.List(ctx, &list)
	for _, live := range list.Items {
		var before, after sim
		convert := runtime.DefaultUnstructuredConverter
		if err := errors.Join(convert.FromUnstructured(live.Object, &before), convert.FromUnstructured(live.Object, &after)); err != nil {
			return err
		}
		provide(ctx, &after)
		if !slices.Equal(before.Finalizers, after.Finalizers) {
			errs = errors.Join(errs, client.IgnoreNotFound(c.client.Patch(ctx, &live, merging("metadata", map[string][]string{"finalizers": after.Finalizers}))))
		}
		if !reflect.DeepEqual(before.Spec, after.Spec) {
			errs = errors.Join(errs, client.IgnoreNotFound(c.client.Patch(ctx, &live, merging("spec", after.Spec))))
		}
		if !reflect.DeepEqual(before.Status, after.Status) {
			errs = errors.Join(errs, client.IgnoreNotFound(c.client.Status().Patch(ctx, &live, merging("status", after.Status))))
		}
	}
	return errs
}

func playCluster(_ context.Context, s *sim) {
	s.Spec.Endpoint = clusterv1.APIEndpoint{Host: "127.0.0.1", Port: 6443}
	s.provisioned()
}

func playConfig(_ context.Context, s *sim) {
	s.Status.Initialization, s.Status.DataSecretName = map[string]bool{"dataSecretCreated": true}, s.Name
}

func (c *Cloud) playMachine(ctx context.Context, s *sim) {
	c.simMachines[s.Name] = true
	// A VM takes time to shut down, and its kubelet goes silent first.
	if began := s.DeletionTimestamp; began != nil {
		if c.Kill(s.Name) != nil || time.Since(began.Time) > 3*bootTime {
			s.Finalizers = nil
		}
		return
	}
	var machine clusterv1.Machine
	if s.Spec.ProviderID != "" || !c.owner(ctx, s, "Machine", &machine) {
		return
	}
	if err := c.create(s.Name, s.Spec.Image, cmp.Or(machine.Spec.Version, Version)); err != nil {
		s.set("Ready", false, "InstanceProvisionFailed", err.Error())
		return
	}
	s.Spec.ProviderID, s.Finalizers = providerID(s.Name), []string{simMachine.Group + "/vm"}
	s.provisioned()
}

// playMachinePool gives it no Machines, and replaces all its instances at once.
func (c *Cloud) playMachinePool(ctx context.Context, s *sim) {
	var pool clusterv1.MachinePool
	if c.owner(ctx, s, "MachinePool", &pool) && c.fault(s.Spec.Image) != Hang {
		version := pool.Spec.Template.Spec.Version
		s.Spec.ProviderIDList = nil
		for i := range ptr.Deref(pool.Spec.Replicas, 0) {
			if name := fmt.Sprintf("%s-%s-%d", s.Name, strings.ReplaceAll(version, ".", "-"), i); c.create(name, s.Spec.Image, version) == nil {
				s.Spec.ProviderIDList = append(s.Spec.ProviderIDList, providerID(name))
			}
		}
		s.Status.Ready, s.Status.Replicas = true, ptr.To(int32(len(s.Spec.ProviderIDList)))
		s.provisioned()
	}
	for _, id := range s.Spec.ProviderIDList {
		c.simMachines[strings.TrimPrefix(id, providerID(""))] = true
	}
}

// playControlPlane has counts of machines, and no Machines.
func (c *Cloud) playControlPlane(ctx context.Context, s *sim) {
	var cluster clusterv1.Cluster
	if s.Status.Version == "" {
		if !c.owner(ctx, s, "Cluster", &cluster) || c.publishKubeconfig(ctx, &cluster) != nil {
			return
		}
		s.Status.Version, s.Status.ExternalManaged, s.Status.Initialization = s.Spec.Version, true, map[string]bool{"controlPlaneInitialized": true}
	}
	fault, key := c.fault(s.Spec.Image), string(s.UID)
	if s.Status.Version == s.Spec.Version {
		c.upgrades[key] = time.Now()
	} else if fault != Hang && time.Since(c.upgrades[key]) > 2*bootTime {
		s.Status.Version = s.Spec.Version
	}
	ready, upToDate, upgrading := s.Spec.Replicas, s.Spec.Replicas, s.Status.Version != s.Spec.Version
	if upgrading {
		upToDate = 0
	}
	s.set("RollingOut", upgrading, "Rollout", "")
	if fault == NoQuorum {
		ready = s.Spec.Replicas / 2
		s.set("Available", false, "NotAvailable", fmt.Sprintf("%d of %d etcd members is healthy, too few for a quorum", ready, s.Spec.Replicas))
	} else {
		s.set("Available", true, "Available", "")
	}
	s.Status.Observed = s.Generation
	s.Status.Replicas, s.Status.ReadyReplicas, s.Status.Available, s.Status.UpToDate = ptr.To(s.Spec.Replicas), &ready, &ready, &upToDate
}

func (c *Cloud) publishKubeconfig(ctx context.Context, cluster *clusterv1.Cluster) error {
	return client.IgnoreAlreadyExists(c.client.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: cluster.Name + "-kubeconfig", Labels: map[string]string{clusterv1.ClusterNameLabel: cluster.Name}},
		Data:       map[string][]byte{"value": c.kubeconfig},
	}))
}
