package e2e

import (
	"os"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/test/testenv"
)

func TestTheDemoCleansUpAfterItself(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	program, err := testenv.Build(t.Context(), binDir, "test/demo", buildFlags...)
	g.Expect(err).NotTo(HaveOccurred())
	for _, interrupt := range []bool{false, true} {
		scratch := t.TempDir()
		demo, err := testenv.Launch("../..", "", []string{"HOME=" + t.TempDir(), "TMPDIR=" + scratch, "KUBEBUILDER_ASSETS=" + os.Getenv("KUBEBUILDER_ASSETS")}, program, binary)
		g.Expect(err).NotTo(HaveOccurred())
		t.Cleanup(func() { demo.Stop() })
		if interrupt {
			g.Eventually(demo.Log, timeout).Should(ContainSubstring("The operator runs"))
			g.Expect(syscall.Kill(demo.PID(), syscall.SIGINT)).To(Succeed())
		}
		g.Eventually(demo.Done(), 2*timeout).Should(BeClosed())
		if interrupt {
			g.Expect(demo.Log()).To(HaveSuffix("demo: interrupted\n"))
		} else {
			g.Expect(demo.Log()).To(MatchRegexp(`(?s)ScalingUp.*vCPU quota exceeded.*needed by Machine/.*is gone.*Cleaning up.\n$`))
		}
		g.Expect(os.ReadDir(scratch)).To(BeEmpty())
	}
}
