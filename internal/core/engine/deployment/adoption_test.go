package deployment_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/engine/deployment"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/test/fixture"
)

var pool = fixture.Parse(`
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: md
  annotations: {argocd.argoproj.io/sync-options: "Replace=true, Prune=confirm"}
  managedFields:
  - {manager: flux, operation: Apply, apiVersion: cluster.x-k8s.io/v1beta1, fieldsV1: {"f:spec": {"f:selector": {}, "f:paused": {}, "f:clusterName": {}}}}
  - {manager: node-manager, operation: Apply, apiVersion: cluster.x-k8s.io/v1beta2, fieldsV1: {"f:spec": {"f:paused": {}}}}
  - {manager: autoscaler, operation: Update, apiVersion: cluster.x-k8s.io/v1beta2, fieldsV1: {"f:spec": {"f:replicas": {}}}}
  - {manager: manager, operation: Update, subresource: status, apiVersion: cluster.x-k8s.io/v1beta2, fieldsV1: {"f:status": {}}}`)

func claims(patch *unstructured.Unstructured) map[string]string {
	byManager := map[string]string{}
	for _, claim := range patch.GetManagedFields() {
		byManager[claim.Manager] = object.Owned(claim).String()
	}
	return byManager
}

func TestWhoClaimsTheFieldsOfAnAdoptedPool(t *testing.T) {
	g := NewWithT(t)
	taken := deployment.TakeOver(pool, fleet.PoolSpec{Group: "web", Adopted: "md"})
	g.Expect(claims(taken)).To(Equal(map[string]string{
		"manager": ".status", "node-manager-adopted-v1beta1": ".spec.clusterName\n.spec.paused", "node-manager-adopted-v1beta2": ".spec.paused\n.spec.replicas",
	}))
	g.Expect(object.Text(taken, "metadata", "annotations", "argocd.argoproj.io/sync-options")).To(Equal("Replace=true,Prune=false,Delete=false"))

	again := deployment.Reclaim(pool, time.Unix(0, 0))
	g.Expect(claims(again)).To(Equal(map[string]string{
		"manager": ".status", "autoscaler": ".spec.replicas", "node-manager": ".spec.paused", "node-manager-adopted-v1beta1": ".spec.clusterName",
	}))
	g.Expect(object.Text(again, "metadata", "annotations", fleet.AppliedByAnnotation)).To(Equal("flux at 1970-01-01T00:00:00Z"))
	g.Expect(claims(deployment.Release(again))).To(Equal(map[string]string{"manager": ".status", "autoscaler": ".spec.replicas"}))
}
