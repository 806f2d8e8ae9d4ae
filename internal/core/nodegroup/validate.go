package nodegroup

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/api/resource"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
)

const cloud = "spec.cloudInstances."

// validate returns the faults, among nils. MCM has no webhook, so whatever passes here reaches its machines.
func (g Group) validate() []error {
	faults := []error{g.validateClass(), g.validateName(), g.validateCounts(), g.validatePace(), g.validateZones()}
	return slices.Concat(faults, g.validateByZone(), g.validateCAPI(), g.validateNode(),
		g.Spec.Rollout.validate(), g.Spec.Repair.validate(), g.Spec.Disruptions.validate(), g.Requests.validate())
}

func check(path, value string, rule func(string) []string) error {
	if value == "" && len(rule(value)) > 0 {
		return errors.New(path + ": is missing")
	}
	if problems := rule(value); len(problems) > 0 {
		problem, _, _ := strings.Cut(problems[0], " (e.g.")
		return fmt.Errorf("%s: %s is not valid: %s", path, object.Describe(value), problem)
	}
	return nil
}

func (g Group) validateName() error {
	if len(g.Name) > fleet.LongestGroupName {
		return fmt.Errorf("metadata.name: has %d characters, and machines' names leave room for %d", len(g.Name),
			fleet.LongestGroupName)
	}
	return check("metadata.name", g.Name, validation.IsDNS1123Label)
}

func (g Group) validateClass() error {
	class := g.Spec.Cloud.Class
	if g.API() == "" {
		return fmt.Errorf(cloud+"classReference.kind: want MachineClass, "+
			"or a kind that ends in MachineTemplate, got %s", object.Describe(class.Kind))
	}
	return validateRef(class, cloud+"classReference")
}

func validateRef(r object.LocalRef, path string) error {
	return cmp.Or(
		check(path+".kind", r.Kind, func(kind string) []string {
			return validation.IsDNS1035Label(strings.ToLower(kind))
		}),
		check(path+".name", r.Name, validation.IsDNS1123Subdomain),
		check(path+".apiGroup", cmp.Or(r.APIGroup, kinds.CAPI), validation.IsDNS1123Subdomain),
	)
}

func (g Group) validateCounts() error {
	switch least, most := g.Spec.Cloud.Min.Int(), g.Spec.Cloud.Max.Int(); {
	case least == nil:
		return errors.New(cloud + "minPerZone: is missing")
	case most == nil:
		return errors.New(cloud + "maxPerZone: is missing")
	case *least > *most:
		return fmt.Errorf(cloud+"minPerZone: %d is above maxPerZone, %d", *least, *most)
	default:
		return nil
	}
}

var percentage = regexp.MustCompile(`^(100|[1-9]?\d)%$`)

func (g Group) validatePace() error {
	surge, unavailable := g.surge(), g.unavailable()
	for _, each := range []struct {
		field string
		value intstr.IntOrString
	}{{"maxSurgePerZone", surge}, {"maxUnavailablePerZone", unavailable}} {
		if each.value.IntVal < 0 || each.value.Type == intstr.String && !percentage.MatchString(each.value.StrVal) {
			return fmt.Errorf(cloud+"%s: want a count of zero or more, or a percentage from 0%% to 100%%, got %s",
				each.field, object.Describe(each.value.String()))
		}
	}
	if strings.Trim(surge.String()+unavailable.String(), "0%") == "" {
		return errors.New(cloud + "maxSurgePerZone: with 0 here and in maxUnavailablePerZone, " +
			"no machine could ever be replaced")
	}
	return nil
}

func (g Group) validateZones() error {
	const longest = 256
	zones := g.Spec.Cloud.Zones
	for i, zone := range zones {
		switch {
		case zone == "" || len(zone) > longest || strings.ContainsFunc(zone, unicode.IsControl) ||
			zone != strings.TrimSpace(zone):
			return fmt.Errorf(cloud+"zones[%d]: want a name of 1 to %d characters, "+
				"on one line and with no space around it, got %s", i, longest, object.Describe(zone))
		case slices.Index(zones, zone) < i:
			return fmt.Errorf(cloud+"zones[%d]: %s is there twice", i, object.Describe(zone))
		}
	}
	return nil
}

// validateByZone checks the maps that are by zone. A misspelled zone would give the real one another template, or
// a second pool.
func (g Group) validateByZone() (faults []error) {
	spec := g.Spec.Cloud
	each := func(field string, byZone map[string]string, rule func(string) []string) {
		for _, zone := range slices.Sorted(maps.Keys(byZone)) {
			if !slices.Contains(spec.Zones, zone) {
				faults = append(faults,
					fmt.Errorf(cloud+"%s: %s is not one of the zones", field, object.Describe(zone)))
			} else {
				faults = append(faults, check(cloud+field+"."+zone, byZone[zone], rule))
			}
		}
	}
	each("zoneClasses", spec.ZoneClasses, validation.IsDNS1123Subdomain)
	each("capi.zoneBootstraps", spec.CAPI.ZoneBootstraps, validation.IsDNS1123Subdomain)
	each("capi.failureDomains", spec.CAPI.FailureDomains, func(string) []string { return nil })
	named := map[string]bool{}
	each("pools", spec.Pools, func(name string) []string {
		if named[name] && name != "" {
			return []string{"another zone has that pool too"}
		}
		named[name] = true
		return validation.IsDNS1123Subdomain(name)
	})
	if spec.Namespace != "" {
		faults = append(faults, check(cloud+"namespace", spec.Namespace, validation.IsDNS1123Label))
	}
	return faults
}

// CapacityKeys are those of capi.capacity.
var CapacityKeys = []string{"cpu", "memory", "ephemeral-disk", "maxPods", "gpu-count", "gpu-type"}

func (g Group) validateCAPI() []error {
	if g.API() != kinds.CAPI {
		return nil
	}
	const path = cloud + "capi."
	capi := g.Spec.Cloud.CAPI
	faults := []error{cmp.Or(
		check(path+"clusterName", capi.Cluster, validation.IsDNS1123Subdomain),
		check(path+"clusterName", capi.Cluster, validation.IsValidLabelValue),
	)}
	if _, err := semver.Parse(strings.TrimPrefix(capi.Version, "v")); err != nil && capi.Version != "" {
		faults = append(faults,
			fmt.Errorf(path+"version: want one such as v1.34.1, got %s", object.Describe(capi.Version)))
	}
	switch bootstrap := capi.Bootstrap; {
	case (bootstrap.LocalRef == object.LocalRef{}) == (bootstrap.DataSecretName == ""):
		faults = append(faults, errors.New(path+"bootstrap: want either a template's kind and name, or dataSecretName"))
	case bootstrap.DataSecretName != "":
		faults = append(faults,
			check(path+"bootstrap.dataSecretName", bootstrap.DataSecretName, validation.IsDNS1123Subdomain))
	case bootstrap.Kind != "" && !strings.HasSuffix(bootstrap.Kind, "Template"):
		// Cluster API admits the pool, takes machines away for the rollout, and can then make none.
		faults = append(faults, fmt.Errorf(path+"bootstrap.kind: want a kind that ends in Template, got %s",
			object.Describe(bootstrap.Kind)))
	default:
		faults = append(faults, validateRef(bootstrap.LocalRef, path+"bootstrap"))
	}
	for _, name := range slices.Sorted(maps.Keys(capi.Capacity)) {
		if !slices.Contains(CapacityKeys, name) {
			faults = append(faults,
				fmt.Errorf(path+"capacity: want keys among %v, got %s", CapacityKeys, object.Describe(name)))
		} else if _, err := resource.ParseQuantity(capi.Capacity[name]); err != nil && name != "gpu-type" {
			faults = append(faults,
				fmt.Errorf(path+"capacity.%s: want a quantity, got %s", name, object.Describe(capi.Capacity[name])))
		}
	}
	return faults
}

func (g Group) validateNode() []error {
	const path = "spec.nodeTemplate."
	node := g.Spec.Node
	var faults []error
	for _, key := range slices.Sorted(maps.Keys(node.Labels)) {
		faults = append(faults, check(path+"labels", key, unreserved),
			check(path+"labels."+key, node.Labels[key], validation.IsValidLabelValue))
		if own := g.ownLabels()[key]; own != "" && own != node.Labels[key] {
			faults = append(faults, fmt.Errorf(path+"labels.%s: can only be %q", key, own))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(node.Annotations)) {
		faults = append(faults, check(path+"annotations", key, unreserved))
	}
	if err := apivalidation.ValidateAnnotationsSize(node.Annotations); err != nil {
		faults = append(faults, fmt.Errorf(path+"annotations: %w", err))
	}
	for i, taint := range node.Taints {
		at := fmt.Sprintf(path+"taints[%d]", i)
		faults = append(faults, check(at+".key", taint.Key, unreserved),
			check(at+".value", taint.Value, validation.IsValidLabelValue))
		if effects := []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}; !slices.Contains(effects, taint.Effect) {
			faults = append(faults,
				fmt.Errorf("%s.effect: want one of %v, got %s", at, effects, object.Describe(taint.Effect)))
		}
		if slices.IndexFunc(node.Taints,
			func(t fleet.Taint) bool { return t.Key == taint.Key && t.Effect == taint.Effect }) < i {
			faults = append(faults, fmt.Errorf("%s: its key and effect are there twice", at))
		}
	}
	return faults
}

// MaySet reports whether the group could give its Nodes a label or an annotation with that key.
func (g Group) MaySet(key string) bool {
	_, own := g.ownLabels()[key]
	return !own && len(unreserved(key)) == 0
}

// unreserved keeps out the controllers' own keys, some of which ask for a machine to be deleted.
func unreserved(key string) []string {
	if key == "machine-template-hash" || object.UnderDomain(key, kinds.MCM) ||
		object.UnderDomain(key, kinds.CAPI) && !object.UnderDomain(key, "node."+kinds.CAPI) {
		return []string{"it belongs to the machine controller"}
	}
	return validation.IsQualifiedName(key)
}
