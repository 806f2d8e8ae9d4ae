package install

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// clusterWide stands in the place of a namespace.
const clusterWide = ""

// right is one verb on one resource. With no name it covers them all. A
// non-resource URL has only its name.
type right struct{ namespace, group, resource, name, verb string }

type rights map[right]bool

func (r rights) grant(namespace, group, resource, name string, verbs ...string) {
	for _, verb := range verbs {
		r[right{namespace, group, resource, name, verb}] = true
	}
}

// rightsIn returns what the roles among the objects allow.
func rightsIn(objects []*unstructured.Unstructured) rights {
	r := rights{}
	for _, obj := range objects {
		var role rbacv1.Role
		// A wildcard in extraRules only makes a right seem to be lacking.
		if strings.HasSuffix(obj.GetKind(), "Role") && object.Decode(obj.Object, &role) == nil {
			_ = r.grantRules(obj.GetNamespace(), role.Rules)
		}
	}
	return r
}

// grantDelegated adds the rights that a rendered role hands on: Kubernetes lets
// nobody grant what they do not hold. The alternative, escalate, is a right to
// everything.
func (r rights) grantDelegated(m *unstructured.Unstructured, scope string, rendered map[object.Ref]bool) error {
	var role struct {
		Rules   []rbacv1.PolicyRule `json:"rules"`
		RoleRef rbacv1.RoleRef      `json:"roleRef"`
	}
	if err := object.Decode(m.Object, &role); err != nil {
		return err
	}
	bound := object.Ref{Group: rbacv1.GroupName, Kind: role.RoleRef.Kind, Name: role.RoleRef.Name}
	if bound.Kind == "Role" {
		bound.Namespace = m.GetNamespace()
	}
	if bound.Name != "" && !rendered[bound] {
		r.grant(scope, rbacv1.GroupName, strings.ToLower(bound.Kind)+"s", bound.Name, "bind")
	}
	return r.grantRules(scope, role.Rules)
}

func (r rights) grantRules(scope string, rules []rbacv1.PolicyRule) error {
	for i, rule := range rules {
		if strings.Contains(strings.Join(slices.Concat(rule.APIGroups, rule.Resources, rule.Verbs,
			rule.NonResourceURLs), " "), "*") {
			return fmt.Errorf("rules[%d]: has a wildcard, which the operator would have to hold too; "+
				"name the groups, resources and verbs", i)
		}
		for _, url := range rule.NonResourceURLs {
			r.grant(clusterWide, "", "", url, rule.Verbs...)
		}
		names := rule.ResourceNames
		if len(names) == 0 {
			names = []string{""}
		}
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				for _, name := range names {
					r.grant(scope, group, resource, name, rule.Verbs...)
				}
			}
		}
	}
	return nil
}

// implied reports whether a wider right makes this one needless.
func (r rights) implied(narrow right) bool {
	for _, namespace := range []string{narrow.namespace, clusterWide} {
		for _, name := range []string{narrow.name, ""} {
			if wide := (right{namespace, narrow.group, narrow.resource, name, narrow.verb}); wide != narrow && r[wide] {
				return true
			}
		}
	}
	return false
}

func (r rights) cover(each right) bool { return r[each] || r.implied(each) }

// rule is an item of the chart's extraRules.
type rule struct {
	rbacv1.PolicyRule `json:",inline"`
	Namespace         string `json:"namespace,omitempty"`
}

func (r rule) String() string {
	what := strings.Join(r.NonResourceURLs, "")
	if what == "" {
		what = schema.GroupResource{Group: r.APIGroups[0],
			Resource: r.Resources[0]}.String() + strings.Join(append([]string{""}, r.ResourceNames...), "/")
	}
	where := "in the whole cluster"
	if r.Namespace != clusterWide {
		where = "in namespace " + r.Namespace
	}
	return strings.Join(r.Verbs, ", ") + " " + what + " " + where
}

// rules returns the rights sorted, with one rule for all the verbs on a resource or an object.
func (r rights) rules() (rules []rule) {
	verbs := map[right][]string{}
	for each := range r {
		if target := each; !r.implied(each) {
			target.verb = ""
			verbs[target] = append(verbs[target], each.verb)
		}
	}
	for _, target := range slices.SortedFunc(maps.Keys(verbs), func(a, b right) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.group, b.group),
			cmp.Compare(a.resource, b.resource), cmp.Compare(a.name, b.name))
	}) {
		policy := rbacv1.PolicyRule{APIGroups: []string{target.group}, Resources: []string{target.resource}}
		if target.resource == "" {
			policy = rbacv1.PolicyRule{NonResourceURLs: []string{target.name}}
		} else if target.name != "" {
			policy.ResourceNames = []string{target.name}
		}
		policy.Verbs = slices.Sorted(slices.Values(verbs[target]))
		rules = append(rules, rule{policy, target.namespace})
	}
	return rules
}
