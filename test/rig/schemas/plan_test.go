package schemas_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// row is one of a plan.
type row struct {
	Action, Kind, Name, Cluster, Why string
	Effects                          []string
	Machines                         int
}

func plan(ctx context.Context, args ...string) (rows []row, err error) {
	result := product.Run(ctx, append([]string{"plan", "-o", "json"}, args...)...)
	return rows, errors.Join(result.Err(), json.Unmarshal([]byte(result.Stdout), &rows))
}

func save(file string, objects ...object) (string, error) {
	encoded, err := json.Marshal(objects)
	return file, errors.Join(err, os.WriteFile(file, encoded, 0o600))
}

// planner runs plan once for all the objects that have been handed in since its last run began.
type planner struct {
	dir     string
	running sync.Mutex

	mu   sync.Mutex
	next *batch
}

type batch struct {
	objects []object
	rows    func() ([]row, error)
}

// plan returns the rows about one object, or about its pools.
func (p *planner) plan(ctx context.Context, obj object) ([]row, error) {
	p.mu.Lock()
	if p.next == nil {
		b := &batch{}
		p.next, b.rows = b, sync.OnceValues(func() ([]row, error) {
			p.running.Lock()
			defer p.running.Unlock()
			p.mu.Lock()
			p.next = nil
			p.mu.Unlock()
			file, err := save(filepath.Join(p.dir, "changes.json"), b.objects...)
			if err != nil {
				return nil, err
			}
			return plan(ctx, "-f", file)
		})
	}
	mine := p.next
	mine.objects = append(mine.objects, obj)
	p.mu.Unlock()
	rows, err := mine.rows()
	name := get(obj, []string{"metadata", "name"})
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.Name != name && r.Cluster != name }), err
}
