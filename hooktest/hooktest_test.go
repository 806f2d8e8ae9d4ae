package hooktest_test

import (
	"context"
	"errors"
	"testing"

	objectpatch "github.com/deckhouse/module-sdk/pkg/object-patch"
	"github.com/flant/addon-operator/pkg/module_manager/go_hook"
	"github.com/flant/shell-operator/pkg/kube_events_manager/types"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/hooktest"
	"github.com/nodemanager/node-manager/test/fixture"
)

// listNames is a hook as a user would write it, with a plain binding.
func listNames(binding go_hook.KubernetesConfig) hooktest.Option {
	binding.Name = "objects"
	binding.FilterFunc = func(obj *unstructured.Unstructured) (go_hook.FilterResult, error) { return obj.GetName(), nil }
	config := &go_hook.HookConfig{Kubernetes: []go_hook.KubernetesConfig{binding}}
	return hooktest.WithHook("names", config, func(_ context.Context, input *go_hook.HookInput) error {
		names, err := objectpatch.UnmarshalToStruct[string](input.Snapshots, "objects")
		input.Values.Set("nodeManager.internal.names", append([]string{}, names...))
		for _, name := range names {
			input.MetricsCollector.Set("seen", 1, map[string]string{"name": name})
		}
		return err
	})
}

var namesSchema = hooktest.WithInternalValue("names", "{type: array, items: {type: string}}")

func TestBindingsHonourTheirSelectors(t *testing.T) {
	t.Parallel()
	objects := fixture.With(fixture.NamespaceObject("one"), "metadata: {labels: {team: red}}") +
		fixture.Object("v1", "Secret", "one", "a", "{type: tls, metadata: {labels: {app: x}}}") +
		fixture.Object("v1", "Secret", "two", "b", "type: Opaque") +
		fixture.Object("example.com/v1", "Secret", "one", "other-group", "")
	for name, test := range map[string]struct {
		binding go_hook.KubernetesConfig
		want    string
	}{
		"none":      {go_hook.KubernetesConfig{}, `["a","b"]`},
		"name":      {go_hook.KubernetesConfig{NameSelector: &types.NameSelector{MatchNames: []string{"b"}}}, `["b"]`},
		"label":     {go_hook.KubernetesConfig{LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "x"}}}, `["a"]`},
		"field":     {go_hook.KubernetesConfig{FieldSelector: &types.FieldSelector{MatchExpressions: []types.FieldSelectorRequirement{{Field: "type", Operator: "!=", Value: "tls"}}}}, `["b"]`},
		"namespace": {go_hook.KubernetesConfig{NamespaceSelector: &types.NamespaceSelector{NameSelector: &types.NameSelector{MatchNames: []string{"two"}}}}, `["b"]`},
		"namespace label": {
			go_hook.KubernetesConfig{NamespaceSelector: &types.NamespaceSelector{LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"team": "red"}}}}, `["a"]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test.binding.ApiVersion, test.binding.Kind = "v1", "Secret"
			result := hooktest.New(t, listNames(test.binding), namesSchema).Apply(objects).Run()
			NewWithT(t).Expect(result.Value("internal.names").Raw).To(Equal(test.want))
		})
	}
}

func TestEachRunHasItsOwnValuesAndMetrics(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	cluster := hooktest.New(t, listNames(go_hook.KubernetesConfig{ApiVersion: fixture.V1beta1, Kind: "MachineDeployment"}), namesSchema)
	first := cluster.Apply(fixture.CAPIPool("a", 1, 1) + fixture.CAPIPool("b", 1, 1)).Run()
	second := cluster.Delete(fixture.CAPIPool("a", 1, 1)).Run()

	g.Expect(first.Value("internal.names").Raw).To(Equal(`["a","b"]`), "a binding matches any version")
	g.Expect(first.Metric("seen", nil)).To(HaveLen(2))
	g.Expect(second.Metric("seen", nil)).To(ConsistOf(HaveField("Labels", HaveKeyWithValue("name", "b"))))
	g.Expect(second.Metric("seen", map[string]string{"name": "a"})).To(BeEmpty())

	_, err := cluster.MarkNotInstalled(hooktest.CAPIMachineDeployment).TryRun()
	g.Expect(err).To(MatchError(ContainSubstring("waits for a plain binding")))
}

func TestAFailingHookChangesNoValues(t *testing.T) {
	t.Parallel()
	for want, fail := range map[string]func(*go_hook.HookInput) error{
		"refused":             func(*go_hook.HookInput) error { return errors.New("refused") },
		"panic: out of range": func(*go_hook.HookInput) error { panic("out of range") },
		"forbidden property": func(input *go_hook.HookInput) error { //nolint:unparam // The table's type has it.
			input.Values.Set("nodeManager.internal.undeclared", 1)
			return nil
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			hook := hooktest.WithHook("mine", &go_hook.HookConfig{OnBeforeHelm: &go_hook.OrderedConfig{}}, func(_ context.Context, input *go_hook.HookInput) error {
				input.Values.Set("nodeManager.internal.names", []string{"x"})
				return fail(input)
			})
			result, err := hooktest.New(t, hook, namesSchema).Apply(fixture.CloudGroup("g", 0, 1)).TryRun()
			g.Expect(err).To(MatchError(And(HavePrefix("hook mine: "), ContainSubstring(want))))
			g.Expect(result.Value("internal.names").Exists()).To(BeFalse())
			g.Expect(result.Value("internal.machineControllerManagerEnabled").Bool()).To(BeTrue(), "the other hooks ran")
		})
	}
}
