package readers_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/engine"
	"github.com/nodemanager/node-manager/internal/core/engine/capi"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/kube/input"
	"github.com/nodemanager/node-manager/test/fixture"
)

func FuzzReaders(f *testing.F) {
	files, err := input.ReadFiles([]string{"../../../examples/fleet", "../../../testdata/classes"}, nil)
	if err != nil {
		f.Fatal(err)
	}
	for _, file := range files {
		for document := range strings.SplitSeq(string(file.Data), "---\n") {
			f.Add(document)
		}
	}
	f.Fuzz(func(t *testing.T, manifests string) {
		set, err := input.Parse(input.File{Data: []byte(manifests)})
		if err != nil {
			return
		}
		for _, obj := range set.Objects {
			details, _ := engine.Details(obj)
			if _, err := json.Marshal([]any{details, capi.ReadClass(obj).Summarize().Class()}); err != nil {
				t.Error(err)
			}
		}
		outcome := derive.From(facts.Of(set.Objects, derive.Settings{}.Feeds()), derive.Settings{MachineNamespace: fixture.Namespace}, time.Time{})
		for _, note := range outcome.Notes() {
			if strings.Contains(note.Message, "panic in its reader") {
				t.Error(note)
			}
		}
		for _, pool := range outcome.Fleet.Pools {
			r := pool.Replicas
			if r.Ready != nil && (*r.Ready < 0 || *r.Ready > *r.Current) || pool.Health == fleet.Healthy && *r.Ready < *r.Desired {
				t.Errorf("%s is %s, with impossible counts", pool.Name, pool.Health)
			}
		}
	})
}
