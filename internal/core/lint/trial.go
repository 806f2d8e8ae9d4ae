package lint

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/openapi"
	"github.com/nodemanager/node-manager/internal/core/text"
	"github.com/nodemanager/node-manager/internal/core/topology"
)

// The rules that rest on applying the patches.
const patchValue, patchPath, patchResult = "patch-value", "patch-path", "patch-result"

// Patched is a template as a Cluster gets it.
type Patched struct {
	Class object.Ref
	// Cluster is "namespace/name", or empty for the variables' defaults and examples.
	Cluster string
	Part    topology.Part
	Object  *unstructured.Unstructured
	// Incomplete is set if an extension, a guess, a placeholder or a failure has a share in it.
	Incomplete bool
}

// trial is the patches of one class, on one template, for one Cluster.
type trial struct {
	*checker
	// reads has the variables that each path of the class reads.
	reads map[string][]string
	// guessed are the variables whose values are not known. unset are those that the
	// example leaves out, and a real Cluster may not.
	guessed, unset []string
	// doubtful holds the paths into the template whose content is not known.
	doubtful []string
	faults   []Finding
}

// tryPatches reports each failure once, with the Clusters that meet it.
func (c *checker) tryPatches(users []*checker) (all []Patched) {
	base := trial{checker: c, reads: map[string][]string{}}
	references, _ := c.references()
	for _, r := range references {
		at := strings.TrimSuffix(strings.TrimSuffix(r.at, ".valueFrom.variable"), ".valueFrom.template")
		base.reads[at] = append(base.reads[at], r.name())
	}
	met, tried := map[Finding][]string{}, map[[2]string]bool{}
	try := func(name string, cluster class.Cluster, guessed []string) {
		base.guessed = append(guessed, c.openVariables(cluster)...)
		for _, part := range topology.Parts(c.Definition, cluster) {
			template := c.find(c.obj, c.referenceOf(use{Ref: &part.Ref}).Ref)
			if template == nil || name == "" && tried[[2]string{part.Role.Kind, part.Role.Class}] {
				continue
			}
			t := base
			if name != "" {
				tried[[2]string{part.Role.Kind, part.Role.Class}] = true
			}
			all = append(all, Patched{c.Ref, name, part, t.run(cluster, part, template), len(t.doubtful) > 0})
			for _, fault := range t.faults {
				if !slices.Contains(met[fault], name) {
					met[fault] = append(met[fault], name)
				}
			}
		}
	}
	for _, user := range users {
		try(user.Path(), user.cluster, nil)
	}
	// For the worker classes that no Cluster uses, or for all of the class if it has no Cluster.
	example, guessed := c.exampleCluster()
	for _, variable := range c.Spec.Variables {
		if schema := variable.Schema.OpenAPIV3Schema; !variable.Required && schema.Default == nil &&
			schema.Example == nil {
			base.unset = append(base.unset, variable.Name)
		}
	}
	try("", example, guessed)
	c.reportFaults(met)
	return all
}

// reportFaults takes the Clusters that meet each fault. An empty name is the example.
func (c *checker) reportFaults(met map[Finding][]string) {
	for fault, names := range met {
		circumstance := "on the variables' defaults and examples, "
		if names = slices.DeleteFunc(names, func(name string) bool { return name == "" }); len(names) > 0 {
			circumstance = "for Cluster " + text.Some(names) + ", "
		}
		fault.Message = circumstance + fault.Message
		c.add(fault)
	}
}

// openVariables are those with a placeholder in a value that the Cluster may get.
func (c *checker) openVariables(cluster class.Cluster) (names []string) {
	values := cluster.Spec.Topology.Variables
	for _, role := range cluster.Spec.Topology.Roles() {
		values = slices.Concat(values, role.Variables.Overrides)
	}
	for _, variable := range c.Spec.Variables {
		values = append(slices.Clip(values), class.Value{
			Name: variable.Name, Value: topology.Defaulted(variable.VariableType, nil),
		})
	}
	for _, value := range values {
		if holdsPlaceholder(value.Value) {
			names = append(names, value.Name)
		}
	}
	if hasPlaceholder(fmt.Sprint(cluster.Ref, cluster.Version(), cluster.Spec.Network)) || !cluster.Readable() {
		names = append(names, topology.Builtin)
	}
	return names
}

func (t *trial) run(
	cluster class.Cluster, part topology.Part, template *unstructured.Unstructured,
) *unstructured.Unstructured {
	crd := t.crds.Of(template.GroupVersionKind())
	if crd != nil {
		template = crd.Stored(template)
	}
	for _, path := range placeholderPaths("", template.Object) {
		if strings.HasPrefix(path, "spec.") {
			t.doubtful = append(t.doubtful, path)
		}
	}
	patched := topology.Patch(t.Definition, cluster, part, template)
	for _, step := range patched.Steps {
		t.judge(step, template, crd != nil)
	}
	t.judgeResult(part, template, patched)
	return patched.Object
}

func (t *trial) readsAny(at string, variables []string) bool {
	return slices.ContainsFunc(t.reads[at], func(name string) bool { return slices.Contains(variables, name) })
}

func (t *trial) fault(rule string, certain bool, path, format string, args ...any) {
	severity := map[bool]Severity{true: Error, false: Warning}[certain]
	t.faults = append(t.faults, Finding{
		Severity: severity, Rule: rule, Path: path, Message: fmt.Sprintf(format, args...),
	})
}

func (t *trial) judge(step topology.Step, template *unstructured.Unstructured, hasCRD bool) {
	if step.External {
		t.doubtful = append(t.doubtful, "spec")
		return
	}
	source, written, open := step.At, t.writtenBy(step), t.readsAny(step.At, t.guessed)
	if patch := step.Patch; patch == nil {
		open = open || hasPlaceholder(t.patchAt(step.At).EnabledIf)
	} else if from := patch.ValueFrom; from != nil {
		source, open = source+".valueFrom", open || hasPlaceholder(*cmp.Or(from.Template, from.Variable, new(string)))
	} else {
		open = holdsPlaceholder(patch.Value)
	}
	belowDoubt := func(doubtful string) bool {
		return object.Within(written[0], doubtful) && (written[0] != doubtful || step.Patch.Op != "add")
	}
	switch {
	case step.Err == nil:
	case !step.NoSuchPath && !open:
		t.fault(patchValue, !t.readsAny(step.At, t.unset), source,
			"%v, which would stop the Cluster; correct it, or guard it with enabledIf", step.Err)
	case !step.NoSuchPath || hasPlaceholder(step.Patch.Path) || slices.ContainsFunc(t.doubtful, belowDoubt):
	case hasCRD:
		t.fault(patchPath, true, step.At+".path", "%s cannot be done at %s in %s %s, which would stop the Cluster; %s",
			step.Patch.Op, step.Patch.Path, template.GetKind(), template.GetName(), cureOf(step))
	default:
		t.fault(patchPath, false, step.At+".path", "%s cannot be done at %s in %s %s, unless its CRD has a default "+
			"there; %s", step.Patch.Op, step.Patch.Path, template.GetKind(), template.GetName(), cureOf(step))
	}
	if open || step.Err != nil {
		t.doubtful = append(t.doubtful, written...)
	}
}

func cureOf(step topology.Step) string {
	if step.Patch.Op == "add" {
		return "put its parent into the template, or add that first"
	}
	return "put the field into the template, or use add"
}

func (t *trial) patchAt(at string) class.PatchSpec {
	var i int
	// Every step's path opens so.
	_, _ = fmt.Sscanf(at, "spec.patches[%d]", &i)
	return t.Spec.Patches[i]
}

var listItem = regexp.MustCompile(`/(-|\d+)(/.*)?$`)

// writtenBy gives the paths that a step may change, cut off at any list.
func (t *trial) writtenBy(step topology.Step) (paths []string) {
	dotted := func(pointer string) string {
		pointer, _, _ = strings.Cut(listItem.ReplaceAllString(pointer, "[]"), "/${")
		return strings.NewReplacer("/", ".", "~1", "/", "~0", "~").Replace(strings.TrimPrefix(pointer, "/"))
	}
	if step.Patch != nil {
		return []string{dotted(step.Patch.Path)}
	}
	for _, definition := range t.patchAt(step.At).Definitions {
		for _, patch := range definition.JSONPatches {
			paths = append(paths, dotted(patch.Path))
		}
	}
	return paths
}

// judgeResult leaves to the template's own findings what was wrong before the patches.
func (t *trial) judgeResult(part topology.Part, template *unstructured.Unstructured, patched topology.Patched) {
	faults := t.faultsOfResult(part, patched.Object)
	if len(faults) == 0 {
		return
	}
	before := t.faultsOfResult(part, template)
	touches := func(path string) func(string) bool {
		return func(written string) bool { return overlaps(path, []string{strings.TrimSuffix(written, "[]")}) }
	}
	for _, fault := range faults {
		if slices.Contains(before, fault) || slices.ContainsFunc(t.doubtful, touches(fault.Path)) {
			continue
		}
		for _, step := range slices.Backward(patched.Steps) {
			if step.Patch != nil && slices.ContainsFunc(t.writtenBy(step), touches(fault.Path)) {
				t.fault(patchResult, !t.readsAny(step.At, t.unset), step.At, "the CRD refuses %s in the patched %s: "+
					"%s; correct the patch", fault.Path, template.GetKind(), fault.Message)
				break
			}
		}
	}
}

// faultsOfResult goes by the CRD of what is stored, where it has that, and else by the template's.
func (t *trial) faultsOfResult(part topology.Part, template *unstructured.Unstructured) (faults []openapi.Fault) {
	kind := template.GroupVersionKind()
	stored, prefix, crd := template, "", t.crds.Of(kind)
	if kind.Kind = strings.TrimSuffix(kind.Kind, "Template"); part.MakesObject() && t.crds.Of(kind) != nil {
		spec, _, _ := unstructured.NestedFieldNoCopy(template.Object, "spec", "template", "spec")
		stored, prefix, crd = &unstructured.Unstructured{Object: map[string]any{"spec": spec}}, "spec.template.",
			t.crds.Of(kind)
		stored.SetGroupVersionKind(kind)
	}
	if crd != nil {
		faults = crd.CheckObject(stored)
	}
	for i, fault := range faults {
		faults[i].Path = prefix + strings.TrimPrefix(fault.Path, ".")
	}
	// The topology controller sets what a control plane requires, such as its version.
	return slices.DeleteFunc(faults, func(fault openapi.Fault) bool {
		return fault.Kind == openapi.Missing && part.Use == topology.Itself &&
			(fault.Path == "spec.template.spec.version" || strings.Contains(fault.Path, ".machineTemplate"))
	})
}

func patchLost(c *checker) {
	for path, definition := range c.definitions() {
		plane := c.Spec.ControlPlane.Ref
		ofControlPlane := plane != nil && definition.Selector.Kind == plane.Kind &&
			definition.Selector.MatchResources.ControlPlane
		for i, patch := range definition.JSONPatches {
			removesAll := patch.Op == "remove" && strings.HasPrefix("/spec/template/spec/", patch.Path+"/")
			if strings.HasPrefix(patch.Path, "/spec") && !hasPlaceholder(patch.Path) &&
				(removesAll || topology.Lost(patch.Path, ofControlPlane)) {
				c.report(item(path+".jsonPatches", i)+".path", "Cluster API drops what is written at %s; patch below "+
					"/spec/template/spec, and leave a control plane's version, "+
					"replicas and machine template to the topology", patch.Path)
			}
		}
	}
}
