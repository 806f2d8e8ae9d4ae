package provisioning_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/test/rig"
)

// commandsBelow returns those in the shell blocks of one section of the guide for whoever is on call.
func commandsBelow(g *WithT, heading string) (commands []string) {
	page, err := os.ReadFile("../../../docs/guides/stuck-pool.md")
	g.Expect(err).NotTo(HaveOccurred())
	_, section, _ := strings.Cut(string(page), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1) {
		for line := range strings.Lines(block[1]) {
			line, _, _ = strings.Cut(line, " #")
			commands = append(commands, strings.TrimSpace(line))
		}
	}
	g.Expect(commands).NotTo(BeEmpty(), heading)
	return commands
}

// shell runs a line that is one command, and wants it to succeed.
func (s story) shell(line string) string {
	s.t.Helper()
	words := strings.Fields(line)
	if words[0] == "kubectl" {
		out, err := product.Kubectl(s.ctx, words[1:]...)
		s.Expect(err).NotTo(HaveOccurred())
		return out
	}
	result := product.Run(s.ctx, words[1:]...)
	s.Expect(result.Err()).To(Succeed(), line+"\n"+result.Stdout)
	return result.Stdout
}

// followGuide runs a section's commands in order. What cannot be written as a command happens before the one at that index.
func (g *group) followGuide(heading, node string, before map[int]func(printed string)) {
	g.t.Helper()
	var printed string
	for i, line := range commandsBelow(g.WithT, heading) {
		if act := before[i]; act != nil {
			act(printed)
		}
		printed = g.shell(strings.NewReplacer("NODE", node, "GROUP", g.name, "ZONE", "a").Replace(line))
	}
}

func TestTheGuideEndsEachIncident(t *testing.T) {
	onEngines(t, "Delete", map[string]scenario{
		"a dead machine": {both, func(s story, engine string) {
			g := s.sized("gone", engine, 2, "spec: {repair: {enabled: false}}")
			vm := g.vms("old", "a")[0]
			g.Expect(product.Cloud.Kill(vm)).To(Succeed())
			g.names("MachinesNotReady", "nothing will replace it")
			g.followGuide("Start here", vm, nil)
			g.followGuide("A dead machine", vm, nil)
			g.Expect(g.vms("old", "a")).To(And(HaveLen(3), Not(ContainElement(vm))))
		}},
		"a blocked drain": {both, func(s story, engine string) {
			g := s.sized("blocked", engine, 1, "spec: {nodeDrainTimeoutSecond: 3600}")
			vm := g.vms("old", "a")[0]
			g.Expect(product.BlockDrain(g.ctx, vm)).Error().NotTo(HaveOccurred())
			g.shell("node-manager replace " + vm)
			g.names(map[string]string{"capi": "Replacing", "mcm": "ScalingDown"}[engine], vm+".*its drain ends at")
			g.followGuide("A blocked drain", vm, map[int]func(string){3: func(printed string) {
				g.shell(regexp.MustCompile(`kubectl .*`).FindString(printed))
			}})
		}},
		"a refused image": {both, func(s story, engine string) {
			g := s.sized("quota", engine, 1)
			g.image("new-a", rig.Refuse)
			g.edit(cloud("zoneClasses: {a: " + g.name + "-new-a}"))
			g.names("MachinesFailing", "vCPU quota")
			g.Expect(g.field("status.health")()).To(Equal("Degraded"))
			g.await("Failed")
			g.names("RolloutFailed", "vCPU quota")
			g.followGuide("A refused image", "", map[int]func(string){1: func(string) { g.image("new-a", rig.None) }})
		}},
	})
}

func TestTheGuideEndsAnOutageOfTheOperator(t *testing.T) {
	s := newStory(t)
	s.operate("Delete")
	g := s.sized("unattended", "mcm", 1)
	stop()
	checked := product.Run(s.ctx, "status", "nodegroup/"+g.name, "--check")
	s.Expect([]any{checked.Code, checked.Stdout}).To(HaveExactElements(1, HavePrefix("The operator has been down since ")))
	s.Expect(g.verb("status").Stderr).To(ContainSubstring("the operator has been down since "))
	g.followGuide("A stopped operator", "", map[int]func(string){3: func(string) { s.restart() }})
}
