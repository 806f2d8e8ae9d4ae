package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

var (
	consoleBlock = regexp.MustCompile("(?ms)^```console\n(.*?)^```")
	prompt       = regexp.MustCompile(`(?m)^\$ `)
	ourProgram   = regexp.MustCompile(`^(node-manager|go run \./cmd/node-manager) `)
	// Ages grow, and move the columns after them.
	age     = regexp.MustCompile(`\b(\d+[ydhms]){1,2}\b`)
	padding = regexp.MustCompile(` +`)
	link    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)`)
)

// manual returns each page by its path, from the repository's root, where the test then is.
func manual(t *testing.T) map[string]string {
	t.Chdir("../..")
	pages := map[string]string{}
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/*/*.md", "CHANGELOG.md"} {
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			data, err := os.ReadFile(file)
			NewWithT(t).Expect(err).NotTo(HaveOccurred())
			pages[file] = string(data)
		}
	}
	return pages
}

func ageless(output string) string {
	return padding.ReplaceAllString(age.ReplaceAllString(output, "AGE"), " ")
}

// Every command that reads examples/ is run. In what it is shown to print, a line "…" stands for one or more.
func TestTheManualShowsWhatItsCommandsPrint(t *testing.T) {
	g := NewWithT(t)
	for page, content := range manual(t) {
		ran, code := 0, 0
		for _, block := range consoleBlock.FindAllStringSubmatch(content, -1) {
			for _, step := range prompt.Split(block[1], -1)[1:] {
				line, shown, _ := strings.Cut(step, "\n")
				var printed bytes.Buffer
				switch {
				case line == "echo $?":
					printed.WriteString(strconv.Itoa(code) + "\n")
				// The tutorial needs a cluster, and has its test on the rig.
				case ourProgram.MatchString(line) && strings.Contains(line, " examples/") && page != "docs/tutorial.md":
					code, ran = Program{}.Run(strings.Fields(ourProgram.ReplaceAllString(line, "")), nil, &printed, &printed), ran+1
				default:
					continue
				}
				pattern := strings.ReplaceAll(regexp.QuoteMeta(ageless(shown)), "…\n", `(.*\n)+`)
				g.Expect(ageless(printed.String())).To(MatchRegexp(`^`+pattern+`$`), "%s: %s", page, line)
			}
		}
		if page == "README.md" || strings.HasPrefix(page, "docs/guides/") {
			g.Expect(ran).NotTo(BeZero(), "%s shows no command that was run", page)
		}
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	g, pages := NewWithT(t), manual(t)
	anchorOf := strings.NewReplacer(" ", "-", "`", "", "'", "", ",", "", ".", "")
	for page, content := range pages {
		for _, found := range link.FindAllStringSubmatch(content, -1) {
			target := page
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(page), found[1])
			}
			g.Expect(target).To(BeAnExistingFile(), page)
			anchors := []string{""}
			for _, title := range heading.FindAllStringSubmatch(pages[target], -1) {
				anchors = append(anchors, anchorOf.Replace(strings.ToLower(title[1])))
			}
			g.Expect(anchors).To(ContainElement(found[2]), "%s links to %s", page, target)
		}
	}
}
