package hooks_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/hooktest"
)

func TestHooks(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "hooks")
}

// cluster is empty at the start of each spec.
var cluster *hooktest.Cluster

var _ = BeforeEach(func() { cluster = hooktest.New(GinkgoT()) })
