package schemas_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	kubeadmv1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nodemanager/node-manager/test/rig"
)

// outcome is how a change went. One that plan gets wrong is an error instead.
type outcome string

const (
	// A change is impossible if its first state is refused, or is the same as its second.
	impossible outcome = "impossible"
	refused    outcome = "refused, as plan said"
	unforeseen outcome = "refused, which plan did not say"
	unknown    outcome = "unknown"
	kept       outcome = "no machine went, as plan said"
	foreseen   outcome = "machines went, as plan said"
)

func (s subject) object(namespace, name string) (base object) {
	if err := utilyaml.Unmarshal([]byte(strings.ReplaceAll(s.base, "NAME", name)), &base); err != nil {
		panic(err)
	}
	_, group, _ := strings.Cut(s.crd, ".")
	if s.crd == mcmPools {
		namespace = rig.MachineNamespace
	}
	base["apiVersion"], base["metadata"] = group+"/"+s.version, object{"namespace": namespace, "name": name}
	return base
}

// bench tries one change after another. It keeps its object for as long as no change has disturbed it.
type bench struct {
	subject
	namespace, prefix string
	planner           *planner

	made int
	// used is set once a change has been tried on the present object.
	used bool
	// base is nil while there is no object. live is what the API server and the controllers have made of it.
	base, live object
}

func (b *bench) key() client.ObjectKey {
	return client.ObjectKeyFromObject(&unstructured.Unstructured{Object: b.base})
}

func apply(ctx context.Context, obj object, options ...client.ApplyOption) error {
	written := client.ApplyConfigurationFromUnstructured(&unstructured.Unstructured{Object: runtime.DeepCopyJSON(obj)})
	return product.Client.Apply(ctx, written, append(options, client.FieldOwner("rig"), client.ForceOwnership)...)
}

// isRefusal tells the answer of the API server or a webhook from trouble with the rig.
func isRefusal(err error) bool {
	return err != nil && (!apierrors.IsInternalError(err) || !strings.Contains(err.Error(), "failed calling webhook")) &&
		!apierrors.IsTimeout(err) && !apierrors.IsConflict(err) && errors.As(err, new(*apierrors.StatusError))
}

func (b *bench) discard(ctx context.Context) {
	if b.base != nil {
		_ = product.Client.Delete(ctx, &unstructured.Unstructured{Object: b.base})
	}
	b.base, b.used = nil, false
}

func (b *bench) await(ctx context.Context, ready bool) (found machines, err error) {
	err = rig.Until(ctx, rig.Patience, func() (err error) {
		found, err = observe(ctx, b.crd, b.key(), ready)
		return err
	})
	return found, err
}

func (b *bench) prepare(ctx context.Context) error {
	if b.base != nil {
		return nil
	}
	b.made++
	b.base = b.object(b.namespace, fmt.Sprintf("%s-%s-%d", b.crd[:1], b.prefix, b.made))
	// A control plane is made in its first state, since some of its fields are immutable.
	if b.crd == planes {
		return nil
	}
	if err := apply(ctx, b.base); err != nil {
		return err
	}
	_, err := b.await(ctx, true)
	live := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(b.base)}
	err = errors.Join(err, product.Client.Get(ctx, b.key(), live))
	b.live = live.Object
	return err
}

// try brings the object to the change's first state, asks plan about the second, applies that, and compares.
func (b *bench) try(ctx context.Context, c change) (result outcome, detail string, err error) {
	if err := b.prepare(ctx); err != nil {
		return "", "", err
	}
	if b.crd == planes {
		defer b.discard(ctx)
	}
	from, to := c.states(b.base, b.live)
	if reflect.DeepEqual(from, to) {
		return impossible, "", nil
	}
	selects := func(pool object) bool {
		selector := get(pool, []string{"spec", "selector"})
		return selector != nil && !isEmpty(selector)
	}
	if b.crd == mcmPools && (!selects(from) || !selects(to)) {
		return impossible, "MCM crashes on a pool with no selector", nil
	}
	if id, _ := get(from, []string{"spec", "template", "spec", "providerID"}).(string); b.crd == mcmPools && id != "" {
		return impossible, "MCM's machines never become ready if they are given a provider ID", nil
	}
	for _, name := range []string{"controlPlaneRef", "infrastructureRef"} {
		ref, _ := get(from, []string{"spec", name}).(object)
		if b.crd == clusters && b.version == "v1beta1" && len(ref) > 0 && (ref["apiVersion"] == nil || ref["kind"] == nil || ref["name"] == nil) {
			return impossible, "a topology never settles while one of its references is incomplete", nil
		}
	}
	// A server-side apply can fail to empty an object that a controller has come to share.
	if err := apply(ctx, from); isRefusal(err) && b.used && strings.Contains(err.Error(), `"null"`) {
		b.discard(ctx)
		return b.try(ctx, c)
	} else if b.used = true; isRefusal(err) {
		return impossible, err.Error(), nil
	} else if err != nil {
		return "", "", err
	}
	went, err := b.watch(ctx, c)
	if err != nil {
		return "", "", fmt.Errorf("in its first state: %w", err)
	}
	// A time in the change must lie after all that has happened so far.
	_, to = c.states(b.base, b.live)
	rows, err := b.planner.plan(ctx, to)
	if err != nil {
		return "", "", err
	}
	return b.compare(ctx, to, rows, went)
}

// watch notes the machines as they are. Its result counts, by pool, those that go once the object has changed.
func (b *bench) watch(ctx context.Context, c change) (went func() (map[string]int, error), err error) {
	made := time.Now()
	if b.crd == planes {
		var from, to kubeadmv1.KubeadmControlPlane
		went = func() (map[string]int, error) {
			err := product.Client.Get(ctx, b.key(), &to)
			count, oracleErr := outdated(ctx, &from, &to)
			return map[string]int{from.Name: max(count, int(*from.Spec.Replicas-*to.Spec.Replicas))}, errors.Join(err, oracleErr)
		}
		err = product.Client.Get(ctx, b.key(), &from)
	} else {
		var before machines
		went = func() (map[string]int, error) {
			after, err := b.await(ctx, false)
			return after.went(before), err
		}
		before, err = b.await(ctx, true)
	}
	// Timestamps are in whole seconds.
	return went, errors.Join(err, rig.Until(ctx, rig.Patience, func() error {
		if c.field.schema().Format == "date-time" && time.Now().Unix() <= made.Unix() {
			return errors.New("it is still the second in which the object was made")
		}
		return nil
	}))
}

func (b *bench) compare(ctx context.Context, to object, rows []row, went func() (map[string]int, error)) (outcome, string, error) {
	says := func(effect string) bool {
		return slices.ContainsFunc(rows, func(r row) bool { return slices.Contains(r.Effects, effect) })
	}
	detail := fmt.Sprintf("%+v", rows)
	// No outcome could prove an unknown wrong, and some of those changes break the object for good. The simulated
	// control plane is always unknown, since plan has no rules for its kind.
	var options []client.ApplyOption
	if slices.ContainsFunc(rows, func(r row) bool { return r.Action == "unknown" && r.Kind != "SimControlPlane" }) {
		options = append(options, client.DryRunAll)
	}
	switch err := apply(ctx, to, options...); {
	case strings.Contains(detail, unlisted):
		return "", "", fmt.Errorf("the closed list lacks the field: %s", detail)
	case isRefusal(err) && says("refused"):
		return refused, "", nil
	case isRefusal(err):
		return unforeseen, err.Error(), nil
	case err != nil:
		return "", "", err
	case says("refused"):
		return "", "", fmt.Errorf("it is admitted, and plan said %s", detail)
	case len(options) > 0:
		return unknown, detail, nil
	}
	counts, err := went()
	if err != nil {
		return "", "", fmt.Errorf("%w; plan said %s", err, detail)
	}
	result := kept
	for _, r := range rows {
		going := r.going()
		// Two machines stand for all of a control plane's.
		if actual := counts[r.Name]; b.crd == planes && going > 0 != (actual > 0) || b.crd != planes && r.Kind != "SimControlPlane" && going != actual {
			return "", "", fmt.Errorf("%d machines of %s went, and plan said %s", actual, r.Name, detail)
		}
		if delete(counts, r.Name); going > 0 {
			result = foreseen
		}
	}
	for pool, actual := range counts {
		if actual > 0 {
			return "", "", fmt.Errorf("%d machines of %s went, and plan missed that: %s", actual, pool, detail)
		}
	}
	if result == foreseen || says("create") {
		b.discard(ctx)
	}
	if says("unknown") {
		return unknown, detail, nil
	}
	return result, "", nil
}

// going counts the machines that the row says are replaced or deleted.
func (r row) going() int {
	var from, to int
	if n, _ := fmt.Sscanf(r.Why, "from %d to %d", &from, &to); n == 2 && r.Action == "scale" {
		return max(from-to, 0)
	}
	if r.Action == "roll" || r.Action == "delete" {
		return max(r.Machines, 1)
	}
	return 0
}
