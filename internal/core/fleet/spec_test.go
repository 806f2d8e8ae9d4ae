package fleet_test

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/test/fixture"
)

func TestEachGroupAndZoneHasAValidNameOfItsOwn(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		draw := func() fleet.PoolSpec {
			return fleet.PoolSpec{Group: rapid.StringMatching(`[ab](-?[ab]){0,20}`).Draw(t, "group"), Zone: rapid.StringMatching(`[abA_./é-]{0,3}(long){0,15}`).Draw(t, "zone")}
		}
		one, other := draw(), draw()
		if name := one.Name(); len(name) > 51 || len(validation.IsDNS1123Label(name)) > 0 {
			t.Fatalf("%q is not valid", name)
		}
		if (one.Name() == other.Name()) != (one.Group == other.Group && one.Zone == other.Zone) {
			t.Fatalf("%q and %q", one.Name(), other.Name())
		}
	})
	NewWithT(t).Expect(fleet.PoolSpec{Group: "a-b", Zone: "c"}.Name()).NotTo(Equal(fleet.PoolSpec{Group: "a", Zone: "b-c"}.Name()))
}
