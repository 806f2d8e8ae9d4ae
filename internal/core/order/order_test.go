package order_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/order"
	"github.com/nodemanager/node-manager/test/fixture"
)

type objects = []*unstructured.Unstructured

func named(apiVersion, kind, namespace, name string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetAPIVersion(apiVersion)
	obj.SetKind(kind)
	obj.SetNamespace(namespace)
	obj.SetName(name)
	return obj
}

// inApplyOrder has one kind of each rank, and a second where the ties matter.
var inApplyOrder = [][2]string{
	{"v1", "Namespace"}, {"apiextensions.k8s.io/v1", "CustomResourceDefinition"}, {"v1", "LimitRange"}, {"v1", "ServiceAccount"},
	{"rbac.authorization.k8s.io/v1", "Role"}, {"rbac.authorization.k8s.io/v1", "RoleBinding"}, {"v1", "Secret"},
	{"storage.k8s.io/v1", "StorageClass"}, {"v1", "Service"}, {"apps/v1", "Deployment"}, {"batch/v1", "Job"},
	{fixture.V1beta2, "ClusterClass"}, {"example.com/v1", "Deployment"}, {"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"},
}

var someObjects = rapid.SliceOfDistinct(rapid.Custom(func(t *rapid.T) *unstructured.Unstructured {
	kind, word := rapid.SampledFrom(inApplyOrder).Draw(t, "kind"), rapid.SampledFrom([]string{"a", "a-b", "b"})
	return named(kind[0], kind[1], word.Draw(t, "namespace"), word.Draw(t, "name"))
}), func(obj *unstructured.Unstructured) string { return object.VersionedRefOf(obj).Key() })

func TestWhatAnObjectNeedsComesFirst(t *testing.T) {
	var want objects
	for _, kind := range inApplyOrder {
		want = append(want, named(kind[0], kind[1], "a", "a"))
	}
	reversed := slices.Clone(want)
	slices.Reverse(reversed)
	NewWithT(t).Expect(order.ForApply(reversed)).To(Equal(want))
}

func TestAnyShuffleSortsAlikeAndIsLeftAsItIs(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		given := someObjects.Draw(t, "objects")
		shuffled := rapid.Permutation(given).Draw(t, "shuffle")
		before := slices.Clone(shuffled)
		if !slices.Equal(order.ForApply(given), order.ForApply(shuffled)) || !slices.Equal(order.ForDelete(given), order.ForDelete(shuffled)) {
			t.Fatal("two orders of the same objects sort differently")
		}
		if !slices.Equal(shuffled, before) {
			t.Fatal("the caller's slice was reordered")
		}
	})
}

func TestBatchesKeepTheOrderAndLoseNothing(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		g, given := NewWithT(t), someObjects.Draw(t, "objects")
		batches := byRank(order.ForApply(given))
		g.Expect(slices.Concat(batches...)).To(And(HaveExactElements(order.ForApply(given)), ConsistOf(given)))
		previous := order.Rank(-1)
		for _, batch := range batches {
			rank := order.RankOf(object.RefOf(batch[0]))
			g.Expect(rank).To(BeNumerically(">", previous))
			g.Expect(batch).To(HaveEach(WithTransform(object.RefOf, WithTransform(order.RankOf, Equal(rank)))))
			previous = rank
		}
	})
}

func TestDeleteOrderReversesTheRanks(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		given := someObjects.Draw(t, "objects")
		want := byRank(order.ForApply(given))
		slices.Reverse(want)
		NewWithT(t).Expect(byRank(order.ForDelete(given))).To(Equal(want))
	})
}

func TestAnAPIBumpIsTheSameObject(t *testing.T) {
	g := NewWithT(t)
	older, newer := object.VersionedRefOf(named(fixture.V1beta1, "ClusterClass", "a", "b")), object.VersionedRefOf(named(fixture.V1beta2, "ClusterClass", "a", "b"))
	g.Expect(older.Key()).To(Equal(newer.Key()))
	g.Expect(order.RankOf(older.Ref)).To(Equal(order.RankOf(newer.Ref)))
}

// byRank cuts sorted objects into runs of equal rank.
func byRank(objects []*unstructured.Unstructured) (runs [][]*unstructured.Unstructured) {
	for i, obj := range objects {
		if i == 0 || order.RankOf(object.RefOf(obj)) != order.RankOf(object.RefOf(objects[i-1])) {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], obj)
	}
	return runs
}
