package install

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/input"
	"github.com/nodemanager/node-manager/internal/kube/settings"
	"github.com/nodemanager/node-manager/internal/runtime/chart"
)

// ErrNoImage is the fault of values that name no image.
var ErrNoImage = errors.New("--image must name the operator's image")

// valuesAnnotation keeps Values.Rest on the Deployment, for --reuse-values.
const valuesAnnotation = "node-manager/values"

// Values are those of the operator's chart.
type Values struct {
	Image        string
	Settings     []settings.Layer
	Templates    chart.Templates
	NodeGroupCRD bool
	// Rest has the other keys, to which only the chart's schema gives a shape.
	Rest map[string]any
}

// ReadValues reads files of the chart's values. A later one overrides an earlier one.
func ReadValues(files []input.File) (Values, error) {
	v := Values{Templates: chart.Templates{}, Rest: map[string]any{}}
	for _, file := range files {
		documents, err := input.Documents(file.Data)
		for _, document := range documents {
			err = cmp.Or(err, v.add(file.Name, document))
		}
		if err != nil {
			return v, fmt.Errorf("%s: %w", file.Name, err)
		}
	}
	return v, nil
}

func (v *Values) add(source string, document any) error {
	given, ok := document.(map[string]any)
	if !ok {
		return fmt.Errorf("want values as keys and values, got %s", object.Describe(document))
	}
	// Settings are checked once they lie over the stored ones.
	if layer, ok := given["settings"].(settings.Values); ok {
		v.Settings = append(v.Settings, settings.Layer{Source: source, Values: layer})
		delete(given, "settings")
	}
	var typed struct {
		Image     string            `json:"image"`
		Templates map[string]string `json:"templates"`
	}
	if err := cmp.Or(chart.CheckOperatorValues(given), object.Decode(given, &typed)); err != nil {
		return err
	}
	v.Image = cmp.Or(typed.Image, v.Image)
	for path, text := range typed.Templates {
		v.Templates[path] = []byte(text)
	}
	for _, key := range []string{"image", "templates", "settings"} {
		delete(given, key)
	}
	v.Rest = chartutil.MergeTables(given, v.Rest)
	return nil
}

// over returns the values with what they leave out taken from base. Templates go as a whole.
func (v Values) over(base Values) Values {
	v.Image, v.Rest = cmp.Or(v.Image, base.Image), chartutil.MergeTables(v.rest(), base.Rest)
	if len(v.Templates) == 0 {
		v.Templates = base.Templates
	}
	return v
}

// losses tell of what was installed, and is not among these values.
func (v Values) losses(installed Values) (losses []string) {
	for _, path := range slices.Sorted(maps.Keys(installed.Templates)) {
		if _, kept := v.Templates[path]; !kept {
			losses = append(losses, fmt.Sprintf("template %s is removed, and so are its objects, except Helm hooks; "+
				"--templates or --reuse-values keeps it", path))
		}
	}
	dropped := slices.DeleteFunc(slices.Sorted(maps.Keys(installed.Rest)), func(key string) bool {
		_, kept := v.Rest[key]
		return kept || key == "nodeGroupCRD"
	})
	if len(dropped) > 0 {
		losses = append(losses, "these values return to their defaults: "+strings.Join(dropped,
			", ")+"; --values or --reuse-values keeps them")
	}
	return losses
}

func (v Values) rest() map[string]any {
	rest := map[string]any{}
	maps.Copy(rest, runtime.DeepCopyJSON(v.Rest))
	if v.NodeGroupCRD {
		rest["nodeGroupCRD"] = true
	}
	return rest
}

// AddsCRD reports whether the NodeGroup CRD is asked for, by the flag or in a file.
func (v Values) AddsCRD() bool { return v.rest()["nodeGroupCRD"] == true }

func (v Values) forChart(set settings.Values, rules []rule) map[string]any {
	values, templates := v.rest(), map[string]any{}
	for path, data := range v.Templates {
		templates[path] = string(data)
	}
	extra, _ := values["extraRules"].([]any)
	for _, rule := range rules {
		// A rule is a plain struct.
		fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&rule)
		extra = append(extra, fields)
	}
	values["image"], values["settings"], values["templates"], values["extraRules"] = v.Image, set, templates,
		append([]any{}, extra...)
	return values
}

func (v Values) remember(deployment *unstructured.Unstructured) {
	if rest := v.rest(); len(rest) > 0 {
		// They came from JSON.
		encoded, _ := json.Marshal(rest)
		deployment.SetAnnotations(labels.Merge(deployment.GetAnnotations(),
			labels.Set{valuesAnnotation: string(encoded)}))
	}
}

// installedValues takes the image and the templates from the objects themselves, so that
// it also has those of a version that remembered nothing. The settings have a reader of their own.
func (c *connection) installedValues(ctx context.Context) (v Values, err error) {
	var deployment appsv1.Deployment
	var shipped corev1.ConfigMap
	if err := errors.Join(c.read(ctx, deploymentIn(c.namespace), &deployment),
		c.read(ctx, object.V1("", "ConfigMap", c.namespace, templatesName), &shipped)); err != nil {
		return v, err
	}
	if remembered := deployment.Annotations[valuesAnnotation]; remembered != "" {
		if err := json.Unmarshal([]byte(remembered), &v.Rest); err != nil {
			return v, fmt.Errorf("%s: annotation %s: %w", deploymentIn(c.namespace), valuesAnnotation, err)
		}
	}
	pod := deployment.Spec.Template.Spec
	if i := slices.IndexFunc(pod.Containers,
		func(container corev1.Container) bool { return container.Name == name }); i >= 0 {
		v.Image = pod.Containers[i].Image
	}
	v.Templates = chart.Templates{}
	for _, volume := range pod.Volumes {
		if volume.ConfigMap == nil || volume.ConfigMap.Name != shipped.Name {
			continue
		}
		for _, item := range volume.ConfigMap.Items {
			v.Templates[item.Path] = append([]byte(shipped.Data[item.Key]), shipped.BinaryData[item.Key]...)
		}
	}
	return v, nil
}
