package series_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/series"
	"github.com/nodemanager/node-manager/test/fixture"
)

func TestAPoolHasNoSeriesForWhatIsNotKnown(t *testing.T) {
	pool := fleet.PoolStatus{Name: "a", Namespace: fixture.Namespace, Conditions: fleet.Pool{}.Conditions()}
	pool.Replicas.Desired = new(int64)
	samples := series.Pools([]fleet.PoolStatus{pool})
	g := NewWithT(t)
	g.Expect(samples).To(ContainElement(HaveField("Labels", HaveKeyWithValue("state", "desired"))))
	g.Expect(samples).NotTo(ContainElement(HaveField("Labels", HaveKeyWithValue("state", "ready"))))
	g.Expect(samples).NotTo(ContainElement(HaveField("Labels", HaveKeyWithValue("condition", "Ready"))))
	g.Expect(samples).NotTo(ContainElement(HaveField("Name", series.Prefix+"pool_machines")))
}

func TestAMessageNeverBecomesALabel(t *testing.T) {
	for reason, label := range map[string]string{"QuotaExceeded": "QuotaExceeded", "no quota in eu-1": "Failed"} {
		samples := series.Pools([]fleet.PoolStatus{{Verdict: fleet.Verdict{Health: fleet.Failed, Reason: reason}}})
		NewWithT(t).Expect(samples).To(ContainElement(HaveField("Labels", HaveKeyWithValue("reason", label))))
	}
}
