package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/text"
	"github.com/nodemanager/node-manager/internal/kube/guard"
	"github.com/nodemanager/node-manager/internal/kube/input"
	"github.com/nodemanager/node-manager/internal/kube/settings"
)

// replacedAnnotation keeps the text of invalid settings that install has written over.
const replacedAnnotation = "node-manager/replaced-settings"

// nextSettings are what the ConfigMap is to hold.
type nextSettings struct {
	values settings.Values
	// data is empty unless something is set, so that applying it overwrites nothing.
	data map[string]string
	// asStored is set if the ConfigMap is to be left as it is, comments and all.
	asStored bool
	// resourceVersion makes a conflict, rather than a lost edit, of a change since it was read.
	resourceVersion string
	replaced        string
}

func merge(base, given []settings.Layer) (next nextSettings, err error) {
	if next.values, err = settings.Merge(append(base, given...)...); err != nil || len(base)+len(given) == 0 {
		return next, err
	}
	encoded, err := text.YAML(next.values)
	next.data = map[string]string{module.ValuesKey: string(encoded)}
	return next, err
}

func (o Options) settingsRef() object.VersionedRef { return settings.ConfigMap(o.Namespace) }

func (o Options) layerOf(stored settings.Stored) []settings.Layer {
	return []settings.Layer{{Source: o.settingsRef().String(), Values: stored.Values}}
}

// settle lays the given settings over the stored ones, and has the guard look at the result.
func (c *connection) settle(ctx context.Context, options Options) (nextSettings, error) {
	source := settings.Source{Guard: guard.Guard{Client: c.client, Namespace: c.namespace}, Released: c.history.Values}
	live, liveErr := c.client.Get(ctx, options.settingsRef())
	last, lastErr := source.Recall(ctx)
	if err := errors.Join(liveErr, lastErr); err != nil {
		return nextSettings{}, err
	}
	var next nextSettings
	var err error
	if live == nil {
		next, err = overMissing(ctx, source, last, options)
	} else {
		next, err = overStored(settings.DataOf(live), last, options)
		next.resourceVersion = live.GetResourceVersion()
		// The operator would refuse it for a key that install does not write.
		if _, fault := settings.Parse(labels.Merge(settings.DataOf(live), next.data)); err == nil && !next.asStored &&
			fault != nil {
			err = fmt.Errorf("%s: %w; correct that first", options.settingsRef(), fault)
		}
	}
	if err != nil {
		return next, err
	}
	known, err := settings.Read(next.values)
	if err != nil {
		return next, err
	}
	from := known.MachineNamespace
	if last != nil {
		from = last.MachineNamespace
	}
	return next, source.MayMove(ctx, from, known)
}

func overMissing(
	ctx context.Context, source settings.Source, last *settings.Stored, options Options,
) (nextSettings, error) {
	if last == nil {
		// Settings that are given are the user's word on what they were.
		if _, err := source.Defaults(ctx); err != nil && len(options.Settings) == 0 {
			return nextSettings{}, fmt.Errorf("%w, or give them with --settings", err)
		}
		return merge(nil, options.Settings)
	}
	options.Warn(options.settingsRef().String() + " does not exist, and is made from the last valid settings")
	next, err := merge(options.layerOf(*last), options.Settings)
	restored := maps.Clone(last.Data)
	if len(options.Settings) > 0 {
		maps.Copy(restored, next.data)
	}
	next.data = restored
	return next, err
}

func overStored(data map[string]string, last *settings.Stored, options Options) (nextSettings, error) {
	stored, fault := settings.Parse(data)
	if fault == nil {
		for _, key := range stored.Ignored {
			options.Warn(fmt.Sprintf("%s: key %q means nothing", options.settingsRef(), key))
		}
		next, err := merge(options.layerOf(stored), options.Settings)
		next.asStored = reflect.DeepEqual(next.values, stored.Values)
		return next, err
	}
	// What is given may correct the very field that is wrong.
	written := data[module.ValuesKey]
	if layers, err := settings.FromFile(input.File{Name: options.settingsRef().String(),
		Data: []byte(written)}); err == nil && written != "" && len(options.Settings) > 0 {
		if next, err := merge(layers, options.Settings); err == nil {
			return next, nil
		}
	}
	if last == nil {
		return nextSettings{}, fmt.Errorf("%s: %w", options.settingsRef(), fault)
	}
	next, err := merge(options.layerOf(*last), options.Settings)
	warning := fmt.Sprintf("%s is invalid, so the last valid settings count: %v", options.settingsRef(), fault)
	if next.asStored = len(options.Settings) == 0; !next.asStored && written != "" {
		next.replaced, warning = written, warning+"; its text is kept in annotation "+replacedAnnotation
	}
	options.Warn(warning)
	return next, err
}

// fill gives the chart's ConfigMap what only the cluster could tell, such as its other keys.
func (n nextSettings) fill(configMap *unstructured.Unstructured) {
	if delete(configMap.Object, "data"); len(n.data) > 0 {
		// The top of an object can always be set.
		_ = unstructured.SetNestedStringMap(configMap.Object, n.data, "data")
	}
	if n.replaced != "" {
		configMap.SetAnnotations(labels.Merge(configMap.GetAnnotations(), labels.Set{replacedAnnotation: n.replaced}))
	}
}
