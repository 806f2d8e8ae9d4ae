package e2e

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// These need no server, but a process of their own: to cap its memory, and to close its pipe.

func TestHostileInputIsRefusedUnderACap(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	endless := func(text string) io.Reader { return strings.NewReader(strings.Repeat(text, 2_000_000)) }
	for name, test := range map[string]struct {
		input io.Reader
		says  string
	}{
		"broken YAML":            {strings.NewReader("a: [\n" + strings.Repeat("b: c\n", 10_000)), "line"},
		"an alias bomb":          {strings.NewReader(bomb), "aliases expand"},
		"one long alias":         {strings.NewReader("a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 5000) + "]"), "aliases expand"},
		"endless YAML nesting":   {endless("["), "depth"},
		"endless block nesting":  {endless("- "), "depth"},
		"endless JSON nesting":   {endless(`{"a":`), "depth"},
		"input that never stops": {rand.Reader, "128 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			// The race detector's shadow memory would count against the cap.
			limits := "ulimit -t 60; ulimit -d 1048576"
			if len(buildFlags) > 0 {
				limits = "true"
			}
			cmd := exec.CommandContext(t.Context(), "sh", "-c", limits+` && exec "$0" values -f -`, binary)
			cmd.Stdin = test.input
			stdout, err := cmd.Output()
			exit := new(exec.ExitError)
			g.Expect(errors.As(err, &exit)).To(BeTrue())
			g.Expect(string(exit.Stderr)).To(MatchRegexp(`^error: standard input: .{0,200}` + test.says + `.{0,200}\n$`))
			g.Expect(exit.ExitCode()).To(Equal(2))
			g.Expect(stdout).To(BeEmpty())
		})
	}
}

func TestOutputIntoAClosedPipeEndsQuietly(t *testing.T) {
	g := NewWithT(t)
	reader, writer, err := os.Pipe()
	g.Expect(errors.Join(err, reader.Close())).To(Succeed())
	for _, command := range []string{"values", "render", "status", "lint"} {
		var stderr bytes.Buffer
		cmd := exec.CommandContext(t.Context(), binary, command, "-f", "../../examples/fleet")
		cmd.Stdout, cmd.Stderr = writer, &stderr
		g.Expect(cmd.Run()).To(MatchError("signal: broken pipe"), command)
		g.Expect(stderr.String()).To(BeEmpty(), command)
	}
	g.Expect(writer.Close()).To(Succeed())
}
