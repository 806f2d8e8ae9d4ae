// Package batch is the hook of the external module node-fleet. It speaks addon-operator's
// protocol for batch hooks, in which each run is a process, and it only reads.
//
// It writes the values that package derive gives the hooks, and does not run the hooks themselves. They link
// addon-operator, which takes over a second to start in a new container.
//
// module-sdk is not used: it exits 0 after a panic, and takes input that it cannot read for empty.
package batch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// The module's name, and the key that its values are below.
const (
	Name      = "node-fleet"
	ValuesKey = "nodeFleet"
)

// config has no run before Helm, and does not wait for the first one: both would be in the
// main queue, which all of Deckhouse shares, and no template reads what the hook writes.
// A binding to a kind that is missing would hold that queue too, so it binds only to CRDs.
const config = `{"version": "v1", "hooks": [{"configVersion": "v1", "metadata": {"name": "fleet"},
 "schedule": [{"name": "tick", "crontab": "*/30 * * * * *", "queue": "/modules/node-fleet"}],
 "kubernetes": [{"name": "crds", "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
  "queue": "/modules/node-fleet", "waitForSynchronization": false, "nameSelector": {"matchNames": %s},
  "jqFilter": "{name: .metadata.name, generation: .metadata.generation, conditions: .status.conditions}"}]}]}
`

// Main answers one call, and returns the exit code.
func Main(ctx context.Context, args []string, getenv func(string) string, stdout, stderr io.Writer) int {
	if err := answer(ctx, args, getenv, stdout); err != nil {
		// Any other JSON on stderr would make an older runtime take the failure for a success.
		_ = json.NewEncoder(stderr).Encode(map[string]string{"message": err.Error()})
		return 1
	}
	return 0
}

func answer(ctx context.Context, args []string, getenv func(string) string, stdout io.Writer) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	switch strings.Join(args, " ") {
	case "hook config":
		names, _ := json.Marshal(watchedCRDs())
		_, err = fmt.Fprintf(stdout, config, names)
	case "hook list":
		_, err = fmt.Fprintln(stdout, "Found 1 items")
	case "hook run 0":
		err = run(ctx, getenv, stdout)
	default:
		err = errors.New("want hook config, hook list or hook run 0")
	}
	return err
}

func watchedCRDs() (names []string) {
	for _, feed := range (derive.Settings{}).Feeds() {
		if !feed.Kind.BuiltIn() {
			names = append(names, feed.Kind.CRDName())
		}
	}
	return names
}

// readValues returns the settings, and the values that earlier runs wrote. Its errors quote
// nothing of the file, in which Deckhouse keeps a registry's credentials.
func readValues(file string) (settings derive.Settings, written map[string]json.RawMessage, err error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return settings, nil, fmt.Errorf("VALUES_PATH: %w", err)
	}
	var values struct {
		Module struct {
			derive.Settings
			Internal map[string]json.RawMessage `json:"internal"`
		} `json:"nodeFleet"`
	}
	if json.Unmarshal(data, &values) != nil || values.Module.MachineNamespace == "" {
		return settings, nil, errors.New("VALUES_PATH: want JSON with the module's settings below " + ValuesKey)
	}
	// Whatever MCM there is, it is not this module's.
	values.Module.MCM.Mode = derive.External
	return values.Module.Settings, values.Module.Internal, nil
}

// writeLines writes JSON values one after another, which both output files take.
func writeLines[T any](file string, lines []T) error {
	var out []byte
	for _, line := range lines {
		encoded, err := json.Marshal(line)
		if err != nil {
			return err
		}
		out = append(append(out, text.SafeForYAML(encoded)...), '\n')
	}
	return os.WriteFile(file, out, 0o600)
}
