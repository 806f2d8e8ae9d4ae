// Package offline runs the registered hooks in memory, as addon-operator runs
// them before Helm: with its input types, its patches and its validation.
package offline

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	metricsstorage "github.com/deckhouse/deckhouse/pkg/metrics-storage"
	patchablevalues "github.com/deckhouse/module-sdk/pkg/patchable-values"
	"github.com/flant/addon-operator/pkg/module_manager/go_hook"
	"github.com/flant/addon-operator/pkg/module_manager/go_hook/metrics"
	"github.com/flant/addon-operator/pkg/module_manager/models/hooks/kind"
	"github.com/flant/addon-operator/pkg/module_manager/models/modules"
	"github.com/flant/addon-operator/pkg/utils"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	nodemanager "github.com/nodemanager/node-manager"
	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/runtime/adapter"
)

// Options add to the module.
type Options struct {
	// Namespace is the operator's. If empty, it is the default one.
	Namespace string
	// Hooks run with the registered ones.
	Hooks []*kind.GoHook
	// EditValuesSchema makes room in openapi/values.yaml for their values.
	EditValuesSchema func([]byte) ([]byte, error)
	// Metrics receives the hooks' metrics. If nil, they are dropped.
	Metrics metricsstorage.Storage
}

// Engine is one life of the operator: values carry over from run to run.
type Engine struct {
	hooks   []*kind.GoHook
	metrics metricsstorage.Storage
	logger  *log.Logger
	logged  bytes.Buffer
	storage *modules.ValuesStorage
	source  *source
	patches []utils.ValuesPatch
	started bool
}

// Result is the state after a run.
type Result struct {
	// Values are the module's, below nodeManager.
	Values utils.Values
	// Notes are the news of bad objects since the run before.
	Notes []object.Note
	// Warnings are what the hooks logged, at that level or above.
	Warnings []string
	// Created holds the objects that hooks asked to create.
	Created []*unstructured.Unstructured
	// Written holds the objects that hooks keep in the cluster without Helm.
	Written []*unstructured.Unstructured
	// Pools holds those that the NodeGroups ask for, whether or not they exist.
	Pools []*unstructured.Unstructured
}

// New returns an engine that has not run yet.
func New(options Options) (*Engine, error) {
	storage, err := newStorage(options.EditValuesSchema)
	if err != nil {
		return nil, err
	}
	e := &Engine{hooks: inRunOrder(options.Hooks), metrics: options.Metrics, storage: storage}
	e.logger = log.NewLogger(log.WithOutput(&e.logged), log.WithLevel(slog.LevelWarn))
	e.source = newSource(e.logger, cmp.Or(options.Namespace, module.Name))
	return e, nil
}

// newStorage returns the runtime's store of the module's values, holding the defaults.
func newStorage(editValuesSchema func([]byte) ([]byte, error)) (*modules.ValuesStorage, error) {
	configSchema, configErr := nodemanager.Files.ReadFile("openapi/config-values.yaml")
	valuesSchema, err := nodemanager.Files.ReadFile("openapi/values.yaml")
	if err == nil && editValuesSchema != nil {
		valuesSchema, err = editValuesSchema(valuesSchema)
	}
	if err := errors.Join(configErr, err); err != nil {
		return nil, err
	}
	return modules.NewValuesStorage(module.Name, utils.Values{}, configSchema, valuesSchema)
}

// Run runs each hook once on the state, with valid settings. A hook that fails
// leaves its values as they were, and the others still run.
func (e *Engine) Run(ctx context.Context, state apiserver.State, config utils.Values) (Result, error) {
	e.storage.SaveConfigValues(config)
	values, err := e.replayPatches()
	if err != nil {
		return Result{}, err
	}
	e.source.load(state)
	ctx = adapter.WithSource(ctx, e.source)

	result := Result{Values: values, Notes: e.source.notes}
	var failures []error
	for _, hook := range e.hooks {
		if e.started && runsOnlyAtStartup(hook.GetConfig()) {
			continue
		}
		e.source.failure = nil
		err := adapter.Safely(e.logger, func() error { return e.runHook(ctx, hook, config, &result) })
		if err == nil {
			err = e.source.failure
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("hook %s: %w", shortName(hook), err))
		}
	}
	e.started = true
	result.Created, result.Written = e.source.created, e.source.written()
	if settings := e.source.settings; settings.Provisioning.Enabled {
		provisioning := derive.From(state.Facts, settings, time.Now()).Provisioning
		result.Pools, result.Warnings = provisioning.Manifests(), provisioning.Warnings()
	}
	for line := range bytes.Lines(e.logged.Bytes()) {
		result.Warnings = append(result.Warnings, gjson.GetBytes(line, "msg").String())
	}
	e.logged.Reset()
	return result, errors.Join(failures...)
}

func (e *Engine) replayPatches() (utils.Values, error) {
	var all utils.ValuesPatch
	for _, patch := range e.patches {
		all.Operations = append(all.Operations, patch.Operations...)
	}
	values, _, err := utils.ApplyValuesPatch(e.storage.GetValues(true), all, utils.IgnoreNonExistentPaths)
	return values.GetKeySection(module.ValuesKey), err
}

func (e *Engine) runHook(ctx context.Context, hook *kind.GoHook, config utils.Values, result *Result) error {
	snapshots, err := plainSnapshots(hook.GetConfig(), e.source.state)
	if err != nil {
		return err
	}
	values, err := patchablevalues.NewPatchableValues(prefixed(result.Values))
	if err != nil {
		return err
	}
	configValues, err := patchablevalues.NewPatchableValues(prefixed(config))
	if err != nil {
		return err
	}
	collected := metrics.NewCollector(hook.GetName())
	objects, commitObjects := e.source.Patches()
	err = hook.Run(ctx, &go_hook.HookInput{
		Snapshots:        snapshots,
		Values:           values,
		ConfigValues:     configValues,
		MetricsCollector: collected,
		PatchCollector:   objects,
		Logger:           e.logger,
		BindingActions:   new([]go_hook.BindingAction),
	})
	// As in the runtime, metrics count even if the hook failed.
	if e.metrics != nil {
		err = errors.Join(err, e.metrics.ApplyBatchOperations(collected.CollectedMetrics(), map[string]string{
			"hook": hook.GetName(), "module": module.Name,
		}))
	}
	if err == nil {
		err = commitObjects(ctx)
	}
	if err != nil {
		return err
	}
	return e.applyPatch(utils.ValuesPatch{Operations: values.GetPatches()}, result)
}

func (e *Engine) applyPatch(patch utils.ValuesPatch, result *Result) error {
	if err := utils.ValidateHookValuesPatch(patch, module.ValuesKey); err != nil {
		return err
	}
	patched, changed, err := utils.ApplyValuesPatch(prefixed(result.Values), patch, utils.Strict)
	if err != nil || !changed {
		return err
	}
	if err := e.storage.GetSchemaStorage().ValidateValues(module.ValuesKey, patched); err != nil {
		return fmt.Errorf("its values do not pass openapi/values.yaml: %w", err)
	}
	e.patches = utils.AppendValuesPatch(e.patches, patch)
	result.Values = patched.GetKeySection(module.ValuesKey)
	return nil
}

func prefixed(values utils.Values) utils.Values {
	return utils.Values{utils.GlobalValuesKey: utils.Values{}, module.ValuesKey: values}
}
