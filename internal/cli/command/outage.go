package command

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/provision"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
)

// Outage says since when the operator has been down. The time is zero if it has never run.
type Outage struct {
	Since     time.Time `json:"since,omitzero"`
	Namespace string    `json:"namespace"`
}

func (o Outage) String() string {
	if o.Since.IsZero() {
		return "the operator has never run"
	}
	return fmt.Sprintf("the operator has been down since %s", o.Since.Format(time.RFC3339))
}

// FindOutage reads the operator's Lease. It returns nil if the operator runs, or the Lease may not be read.
func FindOutage(ctx context.Context, client *apiserver.Client, namespace string, plan provision.Plan) *Outage {
	// A leader renews every 2 seconds. This leaves room for the next to take over, and for a clock that is off.
	const silence = 30 * time.Second
	if !plan.Active() || len(plan.Groups) == 0 {
		return nil
	}
	lease, err := client.Get(ctx, object.V1("coordination.k8s.io", "Lease", namespace, module.Name))
	switch {
	case err != nil:
	// Under a stock addon-operator there is no Lease, but the groups have their status.
	case lease == nil:
		if !slices.ContainsFunc(plan.Groups, func(g nodegroup.Group) bool { return g.Status.ManagedBy != "" }) {
			return &Outage{Namespace: namespace}
		}
	default:
		renewed, _, _ := unstructured.NestedString(lease.Object, "spec", "renewTime")
		if since := object.Time(renewed); object.Text(lease, "spec", "holderIdentity") == "" ||
			time.Since(since) > silence {
			return &Outage{since, namespace}
		}
	}
	return nil
}
