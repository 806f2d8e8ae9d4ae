package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/nodemanager/node-manager/test/rig"
)

var (
	consoleBlock = regexp.MustCompile("(?ms)^```console\n(.*?)^```")
	prompt       = regexp.MustCompile(`(?m)^\$ `)
	// varying matches times, ages, and the names of machines.
	varying = regexp.MustCompile(`\b(\d{4}-[\d-]+T[\d:]+Z|\d\d:\d\d:\d\d|(\d+[hms])+|web-[ab]-\w{5}-\w{5})\b`)
	blanks  = regexp.MustCompile(`\s+`)
)

func steady(output string) string {
	return strings.TrimSpace(blanks.ReplaceAllString(varying.ReplaceAllString(output, "X"), " "))
}

// In what a command is shown to print, "…" stands for any text.
func TestTheTutorialShowsWhatItsCommandsPrint(t *testing.T) {
	g, dir, output := NewWithT(t), t.TempDir(), gbytes.NewBuffer()
	program, kubeconfig := os.Getenv("NODE_MANAGER_BINARY"), filepath.Join(dir, "kubeconfig")
	playground := exec.CommandContext(t.Context(), os.Args[0], program, kubeconfig)
	playground.Env, playground.Stdout, playground.Stderr = append(os.Environ(), asDemo+"=1"), output, output
	playground.Cancel = func() error { return playground.Process.Signal(syscall.SIGINT) }
	g.Expect(playground.Start()).To(Succeed())
	defer func() {
		g.Expect(playground.Cancel()).To(Succeed())
		g.Expect(playground.Wait()).To(Succeed(), "%s", output.Contents())
		g.Expect(kubeconfig).NotTo(BeAnExistingFile())
	}()
	g.Eventually(output, 2*rig.Patience).Should(gbytes.Say("The playground is ready"))

	page, err := os.ReadFile("../../../docs/tutorial.md")
	examples, absErr := filepath.Abs("../../../examples")
	g.Expect([]error{err, absErr, os.Symlink(program, filepath.Join(dir, "node-manager")), os.Symlink(examples, filepath.Join(dir, "examples"))}).To(HaveEach(Succeed()))
	blocks := consoleBlock.FindAllStringSubmatch(string(page), -1)
	g.Expect(blocks).NotTo(BeEmpty())
	for _, block := range blocks {
		for _, step := range prompt.Split(block[1], -1)[1:] {
			line, shown, _ := strings.Cut(step, "\n")
			shell := exec.CommandContext(t.Context(), "sh", "-c", line)
			shell.Dir = dir
			shell.Env = []string{"HOME=" + dir, "KUBECONFIG=" + kubeconfig, "PATH=" + dir + ":" + os.Getenv("KUBEBUILDER_ASSETS") + ":" + os.Getenv("PATH")}
			// Some are shown to fail, and their output says so.
			printed, _ := shell.CombinedOutput()
			t.Logf("$ %s\n%s", line, printed)
			pattern := regexp.MustCompile(` ?… ?`).ReplaceAllString(regexp.QuoteMeta(steady(shown)), ".*")
			if !regexp.MustCompile("^" + pattern + "$").MatchString(steady(string(printed))) {
				t.Errorf("the tutorial shows instead:\n%s", shown)
			}
		}
	}
}
