package lint

import (
	"fmt"
	"strings"

	"github.com/nodemanager/node-manager/internal/cli/command"
	"github.com/nodemanager/node-manager/internal/core/lint"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/text"
	"github.com/nodemanager/node-manager/internal/kube/input"
)

func (l *lintCommand) print(result lint.Result) (err error) {
	var out string
	switch {
	case *l.format == "json":
		l.cmd.PrintErrln(summary(result))
		return command.PrintEncoded(l.cmd, *l.format, append([]lint.Finding{}, result.Findings...))
	case *l.format == "github":
		out = annotations(result.Findings) + summary(result) + "\n"
	case l.showPatched:
		l.cmd.PrintErrln(table(result.Findings) + summary(result))
		if out, err = manifests(result.Patched); err != nil {
			return err
		}
	default:
		out = table(result.Findings) + summary(result) + "\n"
	}
	_, err = fmt.Fprint(l.cmd.OutOrStdout(), out)
	return err
}

func where(f lint.Finding) string {
	return fmt.Sprintf("%s %s: %s", f.Kind, object.RefOf(f.Object).Path(), f.Path)
}

// table gives each finding two lines, as a compiler would: where, then what.
func table(found []lint.Finding) string {
	var out strings.Builder
	for _, f := range found {
		place := where(f)
		if f.Line > 0 {
			place = fmt.Sprintf("%s:%d: %s", f.File, f.Line, place)
		} else if f.File != "" {
			place = f.File + ": " + place
		}
		fmt.Fprintf(&out, "%s\n  %s [%s]: %s\n\n", text.Line(place), f.Severity, f.Rule, text.Line(f.Message))
	}
	return out.String()
}

var data, property = strings.NewReplacer("%", "%25"), strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")

// annotate repeats for a pull request what standard error says of the input.
func (l *lintCommand) annotate(severity lint.Severity, messages ...string) {
	for _, message := range messages {
		if *l.format == "github" {
			fmt.Fprintf(l.cmd.OutOrStdout(), "::%s title=input::%s\n", severity, data.Replace(text.Line(message)))
		}
	}
}

// annotations are GitHub's workflow commands. Each is one line, so no text can start another.
func annotations(found []lint.Finding) string {
	var out strings.Builder
	for _, f := range found {
		var place string
		if f.Line > 0 && f.File != input.Stdin {
			place = fmt.Sprintf("file=%s,line=%d,", property.Replace(text.Line(f.File)), f.Line)
		}
		fmt.Fprintf(&out, "::%s %stitle=%s::%s\n", f.Severity, place, f.Rule,
			data.Replace(text.Line(where(f)+": "+f.Message)))
	}
	return out.String()
}

func manifests(all []lint.Patched) (string, error) {
	var out strings.Builder
	for _, patched := range all {
		encoded, err := text.YAML(patched.Object.Object)
		if err != nil {
			return "", err
		}
		heading := "Cluster " + patched.Cluster
		if patched.Cluster == "" {
			heading = "ClusterClass " + patched.Class.Path() + " on its defaults and examples"
		}
		if heading += ": " + patched.Part.String(); patched.Incomplete {
			heading += " (not all of it is known)"
		}
		fmt.Fprintf(&out, "---\n# %s\n%s", text.Line(heading), encoded)
	}
	return out.String(), nil
}

func summary(result lint.Result) string {
	var checked []string
	for _, sort := range []struct {
		n                int
		singular, plural string
	}{
		{result.Classes, "ClusterClass", "ClusterClasses"}, {result.Clusters, "Cluster", "Clusters"},
		{result.ControlPlanes, "control plane", "control planes"},
		{result.Pools, "pool", "pools"},
		{result.Groups, "NodeGroup", "NodeGroups"}, {result.Templates, "template", "templates"},
	} {
		if sort.n > 0 {
			checked = append(checked, text.Count(sort.n, sort.singular, sort.plural))
		}
	}
	if len(checked) == 0 {
		return "No ClusterClass found, nor a Cluster, a pool or a NodeGroup, so nothing was checked."
	}
	count := map[lint.Severity]int{}
	for _, finding := range result.Findings {
		count[finding.Severity]++
	}
	if len(count) == 0 {
		return "Checked " + strings.Join(checked, ", ") + ": no findings."
	}
	return fmt.Sprintf("Checked %s: %s, %s.", strings.Join(checked, ", "),
		text.Count(count[lint.Error], "error", "errors"), text.Count(count[lint.Warning], "warning", "warnings"))
}
