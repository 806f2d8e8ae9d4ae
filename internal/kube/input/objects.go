// Package input turns whatever kubectl or a repository holds into objects, and
// remembers which file each came from.
package input

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/order"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// Set holds each object of the input once.
type Set struct {
	Objects []*unstructured.Unstructured
	// Shadowed are the earlier copies that differ from the one that counts.
	Shadowed []*unstructured.Unstructured
	// Unplaced are those that have no namespace of their own, and were given the default one.
	Unplaced []*unstructured.Unstructured
	// Files names the file that each of both came from.
	Files    map[*unstructured.Unstructured]string
	Warnings []string
	// Skipped are the warnings about what looks like an object, and is not read as one.
	Skipped []string
	// Overrides tell of the shadowed copies that would have been read.
	Overrides []string

	// withDefaults are the files in which a variable has taken its default.
	withDefaults []File
	unread       []string
	keep         Keep
	copies       map[object.Ref]lastCopy
	sources      map[string]*source
	// ordinals says of a copy how many of its name come before it in its file.
	ordinals map[*unstructured.Unstructured]int
}

// lastCopy is what is known of the copy of an object that counts, also if the object is not kept.
type lastCopy struct {
	file   string
	digest [sha256.Size]byte
	// position is that among the objects, if it is kept.
	position int
}

// File names the file of the object that counts, or is empty.
func (s *Set) File(ref object.Ref) string { return s.copies[ref].file }

// Keep is given each object as soon as it is decoded. It must answer alike for all copies of one object.
type Keep func(*unstructured.Unstructured) bool

func keepAll(*unstructured.Unstructured) bool { return true }

// Parse decodes the files. Of an object that is given twice, the last wins.
func Parse(files ...File) (*Set, error) {
	return parse(asText(files), keepAll, func(file File) lazy { return documentsOf(file.Data) })
}

func asText(files []File) []File {
	files = slices.Clone(files)
	for i := range files {
		files[i].Data = plainText(files[i].Data)
	}
	return files
}

// parse takes files of plain text.
func parse(files []File, keep Keep, decode func(File) lazy) (*Set, error) {
	set := &Set{
		Files: map[*unstructured.Unstructured]string{}, keep: keep, copies: map[object.Ref]lastCopy{},
		sources: map[string]*source{}, ordinals: map[*unstructured.Unstructured]int{},
	}
	for _, file := range files {
		if err := set.addDocument(file.Name, decode(file), metav1.TypeMeta{}); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
		set.sources[file.Name] = &source{File: file}
	}
	return set, nil
}

// addDocument takes an object, or the objects of a list. The items of a typed
// list may leave out their type, and then have the implied one.
func (s *Set) addDocument(file string, document any, implied metav1.TypeMeta) error {
	switch document := document.(type) {
	case nil:
	case lazy:
		for item, err := range document {
			if err := cmp.Or(err, s.addDocument(file, item, implied)); err != nil {
				return err
			}
		}
	case []any:
		for _, item := range document {
			if err := s.addDocument(file, item, implied); err != nil {
				return err
			}
		}
	case map[string]any:
		obj := &unstructured.Unstructured{Object: document}
		if obj.GetKind() == "" && implied.Kind != "" {
			obj.SetKind(implied.Kind)
			obj.SetAPIVersion(implied.APIVersion)
		}
		itemKind, named := strings.CutSuffix(obj.GetKind(), "List")
		if items, has := document["items"]; named && has {
			return s.addDocument(file, items, metav1.TypeMeta{APIVersion: obj.GetAPIVersion(), Kind: itemKind})
		}
		// Any other object may have a field of that name.
		if _, err := collect(func(yield func(any, error) bool) { yield(document, nil) }); err != nil {
			return err
		}
		if isCutOff(obj) {
			return errors.New("it has items and no kind, so it is a list that was cut off; save it again")
		}
		if holdsItems(obj) {
			s.skip("%s: ignored the items of %s, which kubectl applies in its place", file, object.RefOf(obj))
		}
		s.addObject(file, obj)
	default:
		s.warn("%s: ignored %s, which is not an object", file, object.Describe(document))
	}
	return nil
}

// isCutOff knows that kubectl prints a list's kind last, and also what a cut in that word leaves.
func isCutOff(obj *unstructured.Unstructured) bool {
	_, has := obj.Object["items"]
	return has && strings.HasPrefix("List", obj.GetKind()) && (obj.GetAPIVersion() != "" || holdsItems(obj))
}

// holdsItems reports whether an object has others in its field items.
func holdsItems(obj *unstructured.Unstructured) bool {
	items, _ := obj.Object["items"].([]any)
	return slices.ContainsFunc(items, func(item any) bool {
		fields, _ := item.(map[string]any)
		return fields["apiVersion"] != nil || fields["metadata"] != nil
	})
}

func (s *Set) addObject(file string, obj *unstructured.Unstructured) {
	if gvk := obj.GroupVersionKind(); gvk.Kind == "" || gvk.Version == "" {
		// Without metadata it is some other file, such as a chart's values.
		_, has := obj.Object["metadata"]
		if why := lookAlike("top-level key", strings.Join(slices.Sorted(maps.Keys(obj.Object)), " ")); has &&
			why != "" {
			s.skip("%s: ignored %q: %s", file, object.RefOf(obj).Name, why)
		} else if has {
			s.skip("%s: ignored %q, which lacks a valid apiVersion or kind", file, object.RefOf(obj).Name)
		}
		return
	}
	object.FillEmptyMetadata(obj)
	unplaced := defaultNamespace(obj)
	ref := object.RefOf(obj)
	if why := cmp.Or(lookAlike("kind", obj.GetKind()), lookAlike("apiVersion", obj.GetAPIVersion())); why != "" {
		s.skip("%s: ignored %s: %s", file, ref, why)
		return
	}
	for _, note := range slices.Sorted(slices.Values(readTimes(obj))) {
		s.warn("%s: %s: %s", file, ref, note)
	}
	for _, kind := range append(facts.Watched, kinds.Cluster) {
		if ref.GroupKind() != kind.GroupKind() && isSlipFor(ref.GroupKind().String(), kind.String()) {
			s.skip("%s: ignored %s; did you mean %s?", file, ref, kind)
		}
	}
	if s.addCopy(file, obj); unplaced && s.Files[obj] != "" {
		s.Unplaced = append(s.Unplaced, obj)
	}
}

func (s *Set) addCopy(file string, obj *unstructured.Unstructured) {
	// It came from JSON.
	encoded, _ := json.Marshal(obj.Object)
	ref, next := object.RefOf(obj), lastCopy{file, sha256.Sum256(encoded), len(s.Objects)}
	earlier, seen := s.copies[ref]
	seen = seen && ref.Name != ""
	differs := seen && earlier.digest != next.digest
	if _, watched := facts.Find(ref.GroupKind()); differs && (watched || ref.GroupKind() == kinds.Cluster.GroupKind()) {
		notes := &s.Overrides
		if earlier.file == file {
			notes = &s.Warnings
		}
		*notes = append(*notes, fmt.Sprintf("%s: %s: differs from an earlier copy in %s; the last one counts",
			file, ref, earlier.file))
	}
	switch {
	case !s.keep(obj):
	case !seen:
		s.Objects, s.Files[obj] = append(s.Objects, obj), file
	default:
		next.position = earlier.position
		replaced := s.Objects[next.position]
		if earlier.file == file {
			s.ordinals[obj] = s.ordinals[replaced] + 1
		}
		if differs {
			s.Shadowed = append(s.Shadowed, replaced)
		}
		s.Objects[next.position], s.Files[obj] = obj, file
	}
	s.copies[ref] = next
}

// Gaps are the warnings by which applying the files may do more than their objects show.
func (s *Set) Gaps() []string { return slices.Concat(s.Skipped, s.unread) }

// isSlipFor allows one edit. Two lead to another project's group, cluster.k8s.io.
func isSlipFor(written, meant string) bool {
	return max(len(written)-len(meant), len(meant)-len(written)) <= 1 &&
		text.EditDistance(strings.ToLower(written), strings.ToLower(meant)) <= 1
}

func defaultNamespace(obj *unstructured.Unstructured) (given bool) {
	ref := object.RefOf(obj)
	if resource, known := order.Lookup(ref.GroupKind()); known && !resource.Namespaced {
		obj.SetNamespace("")
	} else if ref.Namespace == "" {
		obj.SetNamespace(metav1.NamespaceDefault)
		return true
	}
	return false
}

func (s *Set) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

func (s *Set) skip(format string, args ...any) {
	s.warn(format, args...)
	s.Skipped = append(s.Skipped, fmt.Sprintf(format, args...))
}
