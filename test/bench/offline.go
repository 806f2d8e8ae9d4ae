package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/nodemanager/node-manager/test/testenv"
)

// measureOffline runs status on one List of pools, in the layout that kubectl prints.
func (b bench) measureOffline(ctx context.Context) ([]row, error) {
	var seconds, peaks [2]samples
	for i, n := range []int{10_000, 1000} {
		file := filepath.Join(b.dir, "list.yaml")
		list, err := asList(objects("pool", n, pool))
		if err := errors.Join(err, os.WriteFile(file, list, 0o600)); err != nil {
			return nil, err
		}
		progress("status on a List of %d pools, %.1f MB", n, float64(len(list))/1e6)
		for range 3 {
			took, peak, err := runToEnd(ctx, b.dir, b.ours, "status", "-f", file)
			if err != nil {
				return nil, err
			}
			seconds[i], peaks[i] = append(seconds[i], took), append(peaks[i], peak)
		}
	}
	starts, err := b.measureStart(ctx)
	return append([]row{
		{"status on 10,000 pools, peak memory (MiB)", peaks[0], nil, 200},
		{"status on 10,000 pools, beside 1,000 (s)", seconds[0], seconds[1], 12},
	}, starts...), err
}

func asList(documents string) ([]byte, error) {
	list := []byte("apiVersion: v1\nitems:\n")
	err := testenv.Each(documents, func(obj *unstructured.Unstructured) error {
		item, err := yaml.Marshal([]any{obj.Object})
		list = append(list, item...)
		return err
	})
	return append(list, "kind: List\n"...), err
}

// measureStart compares the plugin with the full program. On a cold start, a library that
// addon-operator links first fills its cache in TMPDIR, as it does in each new CI job.
func (b bench) measureStart(ctx context.Context) ([]row, error) {
	example, err := filepath.Abs("examples/fleet")
	if err != nil {
		return nil, err
	}
	var cold, warm [2]samples
	for range 5 {
		for i, program := range []string{b.plugin, b.ours} {
			dir, err := os.MkdirTemp(b.dir, "")
			first, _, firstErr := runToEnd(ctx, dir, program, "status", "-f", example)
			second, _, secondErr := runToEnd(ctx, dir, program, "status", "-f", example)
			if err := errors.Join(err, firstErr, secondErr); err != nil {
				return nil, err
			}
			cold[i], warm[i] = append(cold[i], first), append(warm[i], second)
		}
	}
	return []row{{"the plugin's status, beside the full program's, cold (s)", cold[0], cold[1], 1.0 / 3}, {"the same, warm (s)", warm[0], warm[1], 0}}, nil
}

func runToEnd(ctx context.Context, dir, program string, args ...string) (seconds, peak float64, err error) {
	began := time.Now()
	process, err := testenv.Launch(dir, "", nil, program, args...)
	if err != nil {
		return 0, 0, err
	}
	defer process.Kill()
	for tick := time.Tick(5 * time.Millisecond); ; {
		select {
		case <-tick:
			sofar, _ := testenv.PeakMiB(process.PID())
			peak = max(peak, sofar)
		case <-ctx.Done():
			return 0, 0, ctx.Err()
		case <-process.Done():
			if process.Stop() != 0 {
				err = errors.New(process.Log())
			}
			return time.Since(began).Seconds(), peak, err
		}
	}
}
