package adapter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	sdkpkg "github.com/deckhouse/module-sdk/pkg"
	"github.com/flant/addon-operator/pkg/module_manager/go_hook"

	"github.com/nodemanager/node-manager/internal/core/change"
)

// transaction holds back all that a handler puts out, until it has succeeded.
type transaction struct {
	Cluster
	input   go_hook.HookInput
	patches func(context.Context) error
	// steps cannot fail, and come last.
	steps  []func()
	faults error
}

func stage(input *go_hook.HookInput, writable string, run Run, large *LargeValues) (*transaction, error) {
	t := &transaction{Cluster: run, input: *input}
	values, err := stageValues(input.Values, writable, large, t)
	if err != nil {
		return nil, err
	}
	t.input.Values = values
	t.later(values.commit)
	t.input.ConfigValues = readOnlySettings{input.ConfigValues, t}
	t.input.MetricsCollector = stagedMetrics{input.MetricsCollector, t}
	t.input.PatchCollector, t.patches = run.Patches()
	return t, nil
}

// commit carries out the patches to objects itself. The runtime would do so after
// the run, and would not retry one that fails.
func (t *transaction) commit(ctx context.Context) error {
	if t.faults != nil {
		return t.faults
	}
	if err := t.patches(ctx); err != nil {
		return err
	}
	for _, step := range t.steps {
		step()
	}
	return nil
}

func (t *transaction) later(step func()) { t.steps = append(t.steps, step) }

func (t *transaction) fail(format string, args ...any) {
	t.faults = errors.Join(t.faults, fmt.Errorf(format, args...))
}

func (t *transaction) Declare(set string, writes ...change.Write) {
	t.later(func() { t.Cluster.Declare(set, writes...) })
}

// WakeAt waits for success too, since its timer would take the place of an earlier retry.
func (t *transaction) WakeAt(at time.Time) { t.later(func() { t.Cluster.WakeAt(at) }) }

func (t *transaction) Withdraw(set string, writes ...change.Write) {
	t.later(func() { t.Cluster.Withdraw(set, writes...) })
}

type readOnlySettings struct {
	sdkpkg.PatchableValuesCollector
	t *transaction
}

func (s readOnlySettings) Set(path string, _ any) { s.Remove(path) }
func (s readOnlySettings) Remove(path string) {
	s.t.fail("%s: a hook may not change the settings", path)
}

// stagedMetrics copies labels, because the runtime's collector keeps the map that it is given.
type stagedMetrics struct {
	next sdkpkg.MetricsCollector
	t    *transaction
}

func (m stagedMetrics) Inc(name string, labels map[string]string, options ...sdkpkg.MetricCollectorOption) {
	m.Add(name, 1, labels, options...)
}

func (m stagedMetrics) Add(
	name string, value float64, labels map[string]string, options ...sdkpkg.MetricCollectorOption,
) {
	labels = maps.Clone(labels)
	m.t.later(func() { m.next.Add(name, value, labels, options...) })
}

func (m stagedMetrics) Set(
	name string, value float64, labels map[string]string, options ...sdkpkg.MetricCollectorOption,
) {
	labels = maps.Clone(labels)
	m.t.later(func() { m.next.Set(name, value, labels, options...) })
}

func (m stagedMetrics) Expire(group string) { m.t.later(func() { m.next.Expire(group) }) }
