package main

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/nodemanager/node-manager/test/rig"
)

// The test runs itself as the demo, which spares linking the controllers again.
const asDemo = "RUN_AS_DEMO"

func TestMain(m *testing.M) {
	if os.Getenv(asDemo) != "" {
		main()
		return
	}
	m.Run()
}

func TestTheDemoCleansUpAfterItself(t *testing.T) {
	g := NewWithT(t)
	for _, interrupt := range []bool{false, true} {
		scratch, output := t.TempDir(), gbytes.NewBuffer()
		demo := exec.CommandContext(t.Context(), os.Args[0], os.Getenv("NODE_MANAGER_BINARY"))
		demo.Env, demo.Stdout, demo.Stderr = append(os.Environ(), asDemo+"=1", "TMPDIR="+scratch), output, output
		demo.Cancel = func() error { return demo.Process.Signal(syscall.SIGINT) }
		g.Expect(demo.Start()).To(Succeed())
		if interrupt {
			g.Eventually(output, rig.Patience).Should(gbytes.Say("The operator runs"))
			g.Expect(demo.Cancel()).To(Succeed())
			g.Expect(demo.Wait()).To(MatchError("exit status 1"))
			g.Expect(string(output.Contents())).To(HaveSuffix("demo: interrupted\n"))
		} else {
			g.Expect(demo.Wait()).To(Succeed(), "%s", output.Contents())
			g.Expect(string(output.Contents())).To(MatchRegexp(`(?s)Booting.*condition met.*2 to roll.*zone a is Failed on small.*RolloutFailed.*vCPU quota.*quorum.*is gone.*Cleaning up.\n$`))
		}
		g.Expect(os.ReadDir(scratch)).To(BeEmpty())
	}
}
