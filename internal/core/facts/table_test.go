package facts

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/internal/core/object"
)

func TestAReaderThatPanicsMakesItsObjectUnreadable(t *testing.T) {
	g := NewWithT(t)
	faulty := reads(kinds.NodeGroup, member, func(*unstructured.Unstructured) nodegroup.Group { panic("in the reader") })
	group := faulty.read(object.V1(kinds.Deckhouse, "NodeGroup", "", "g").Object()).(nodegroup.Group)
	g.Expect(group.Name).To(Equal("g"))
	g.Expect(group.Notes()).To(ConsistOf(ContainSubstring("in the reader")))
	g.Expect(group.NeedsMCM()).To(BeTrue())
}
