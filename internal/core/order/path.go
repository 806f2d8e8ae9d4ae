package order

import (
	"fmt"
	"path"

	pathvalidation "k8s.io/apimachinery/pkg/api/validation/path"

	"github.com/nodemanager/node-manager/internal/core/object"
)

// RESTPath is the object's path in the API, given its kind's resource from
// Lookup or from discovery.
func RESTPath(r object.VersionedRef, resource Resource) (string, error) {
	segments := []string{"/apis", r.Group, r.Version}
	if r.Group == "" {
		segments[0] = "/api"
	}
	if resource.Namespaced {
		if err := checkSegment(r, "namespace", r.Namespace); err != nil {
			return "", err
		}
		segments = append(segments, "namespaces", r.Namespace)
	}
	// An empty name would address the whole collection.
	if err := checkSegment(r, "name", r.Name); err != nil {
		return "", err
	}
	if err := checkSegment(r, "version", r.Version); err != nil {
		return "", err
	}
	return path.Join(append(segments, resource.Plural, r.Name)...), nil
}

func checkSegment(r object.VersionedRef, what, segment string) error {
	if segment == "" {
		return fmt.Errorf("%s: has no %s", r, what)
	}
	if problems := pathvalidation.IsValidPathSegmentName(segment); len(problems) > 0 {
		return fmt.Errorf("%s: its %s %s", r, what, problems[0])
	}
	return nil
}
