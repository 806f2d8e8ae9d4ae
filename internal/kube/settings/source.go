package settings

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/guard"
)

// ErrMissing is the fault of a ConfigMap that is not there.
var ErrMissing = errors.New("it does not exist")

// Source is where an installation's settings are stored.
type Source struct {
	guard.Guard
	// Released returns the values of the last release, or nil if there is none.
	Released func(context.Context) (Values, error)
}

// Recall returns the last valid settings: those that were remembered, else the
// release's. It returns nil if there are neither.
func (s Source) Recall(ctx context.Context) (*Stored, error) {
	live, err := s.Client.Get(ctx, LastValid(s.Namespace))
	if err != nil {
		return nil, err
	}
	if live != nil {
		data := DataOf(live)
		for key, encoded := range data {
			// The API server stores only valid base64.
			decoded, _ := base64.StdEncoding.DecodeString(encoded)
			data[key] = string(decoded)
		}
		if stored, err := Parse(data); err == nil {
			return &stored, nil
		}
	}
	values, err := s.Released(ctx)
	if values == nil {
		return nil, err
	}
	return fromRelease(values), nil
}

// Defaults are for a first start. If our MCM runs, there were settings once, and
// the defaults could move it, end mode Always or release the brake.
func (s Source) Defaults(ctx context.Context) (Stored, error) {
	defaults, err := Parse(map[string]string{module.ValuesKey: "{}\n"})
	if err != nil {
		return Stored{}, err
	}
	running, err := s.Locate(ctx, defaults.MachineNamespace)
	if running != "" {
		err = fmt.Errorf("%s does not exist, and no earlier settings are stored, but MCM runs in namespace %s; "+
			"create it with the settings that you had", ConfigMap(s.Namespace), running)
	}
	return defaults, err
}

// InForce returns the settings that an operator would go by, as far as the caller
// may read them, or nil. fault says why they are not the ConfigMap's.
func InForce(ctx context.Context, client *apiserver.Client, namespace string) (inForce *Stored, fault error) {
	source := Source{guard.Guard{Client: client, Namespace: namespace}, func(context.Context) (Values, error) {
		return nil, nil
	}}
	// Few people may read Secrets.
	if last, _ := source.Recall(ctx); last != nil {
		if verdict, err := source.Judge(ctx, last); err == nil {
			return verdict.InForce, verdict.Fault
		}
		return last, nil
	}
	live, err := client.Get(ctx, ConfigMap(namespace))
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	if live == nil {
		return nil, err
	}
	stored, err := Parse(DataOf(live))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ConfigMap(namespace), err)
	}
	return &stored, nil
}

// Verdict is what is to be made of the ConfigMap.
type Verdict struct {
	// InForce is nil if it is refused and there are no last valid settings.
	InForce *Stored
	// Fault says why it is refused.
	Fault error
	// Refusal says why MCM stays although the ConfigMap would move or remove it.
	Refusal error
}

// Judge reads the ConfigMap afresh. last are the last valid settings, or nil.
func (s Source) Judge(ctx context.Context, last *Stored) (Verdict, error) {
	live, err := s.Client.Get(ctx, ConfigMap(s.Namespace))
	if err != nil {
		return Verdict{}, err
	}
	refused := func(fault error) Verdict {
		return Verdict{InForce: last, Fault: fmt.Errorf("%s: %w", ConfigMap(s.Namespace), fault)}
	}
	if live == nil {
		return refused(ErrMissing), nil
	}
	next, err := Parse(DataOf(live))
	if err != nil {
		return refused(err), nil
	}
	if last == nil || last.MachineNamespace != next.MachineNamespace {
		from := next.MachineNamespace
		if last != nil {
			from = last.MachineNamespace
		}
		if err := s.MayMove(ctx, from, next.Settings); err != nil {
			verdict := refused(err)
			verdict.Refusal = err
			return verdict, nil
		}
	}
	verdict := Verdict{InForce: &next}
	if next.Disabled && (last == nil || !last.Disabled) {
		// Only the switch waits. The brake, set in the same edit, must not.
		if verdict.Refusal = s.mayDisable(ctx, next); verdict.Refusal != nil {
			next = next.Enabled()
		}
	}
	return verdict, nil
}

func (s Source) mayDisable(ctx context.Context, next Stored) error {
	running, err := s.Locate(ctx, next.MachineNamespace)
	if running != "" {
		err = s.MayRemove(ctx, running, next.MCM.Mode)
	}
	if err != nil {
		return fmt.Errorf("%s is false, but the module stays on until MCM can go: %w", EnabledKey, err)
	}
	return nil
}
