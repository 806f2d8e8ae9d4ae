package input

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/object"
)

var errHelmTemplate = errors.New("this is a Helm template that has not been rendered; " +
	"give the output of helm template instead")

// parseRepository is Parse for what a repository holds. A variable of clusterctl takes
// its default. One that has none stays, although the file need not be YAML then:
// `names: [${NAME}]` is not. So it passes through the decoder as a plain word.
func parseRepository(files []File, keep Keep) (*Set, error) {
	var withDefaults []File
	set, err := parse(files, keep, func(file File) lazy {
		var masked placeholders
		hidden := masked.hide(file.Data)
		if masked.tookDefault {
			withDefaults = append(withDefaults, file)
		}
		documents := documentsOf(hidden).mapped(masked.restore, same)
		if !bytes.Contains(file.Data, []byte("{{")) {
			return documents
		}
		// Only the whole file tells whether it is a template.
		all, err := collect(documents)
		if isHelmTemplate(file, all, err) {
			all, err = nil, errHelmTemplate
		}
		return func(yield func(any, error) bool) { yield(all, err) }
	})
	if err == nil {
		set.noteUnbuilt(files)
		set.withDefaults = withDefaults
	}
	return set, err
}

// AsWritten returns, for each object in which a variable may have taken its default, that object with its variables.
func (s *Set) AsWritten() (map[*unstructured.Unstructured]*unstructured.Unstructured, error) {
	literal, err := parse(s.withDefaults, keepAll, func(file File) lazy {
		masked := placeholders{literal: true}
		hidden := masked.hide(file.Data)
		return documentsOf(hidden).mapped(masked.restore, same)
	})
	if err != nil {
		return nil, err
	}
	written := map[*unstructured.Unstructured]*unstructured.Unstructured{}
	for _, obj := range literal.Objects {
		ref := object.RefOf(obj)
		for _, part := range []*string{&ref.Group, &ref.Kind, &ref.Namespace, &ref.Name} {
			var masked placeholders
			hidden := masked.hide([]byte(*part))
			*part = masked.restoreText(string(hidden))
		}
		if counts, has := s.copies[ref]; has && counts.file == literal.Files[obj] {
			written[s.Objects[counts.position]] = obj
		}
	}
	return written, nil
}

// ParseRepository keeps each object whole.
func ParseRepository(files ...File) (*Set, error) { return parseRepository(asText(files), keepAll) }

type placeholders struct {
	variables []string
	// literal keeps variables from taking their defaults. tookDefault is set once one has.
	literal, tookDefault bool
}

var maskedWord = regexp.MustCompile(`__placeholder(\d+)__`)

// defaulted matches ${NAME:=default}, ${NAME=default} and ${NAME:-default}.
var defaulted = regexp.MustCompile(`^\$\{ *\w+(?::?=|:-)(.*)\}$`)

var (
	shellDefault = regexp.MustCompile(`^\$\{\w+:-`)
	valueBegins  = regexp.MustCompile(`(: |- |[\[,]) *["']?$`)
)

// ofShell reports whether a variable has a shell's form, and stands within a text. Nothing may substitute that.
func ofShell(variable, before []byte) bool {
	return shellDefault.Match(variable) && !valueBegins.Match(before[bytes.LastIndexByte(before, '\n')+1:])
}

// hide keeps every line where it is. A dollar sign before a variable escapes it.
func (p *placeholders) hide(data []byte) []byte {
	var hidden []byte
	done := 0
	for _, at := range object.Placeholder.FindAllIndex(data, -1) {
		hidden, done = append(hidden, data[done:at[0]]...), at[1]
		if parts := defaulted.FindSubmatch(data[at[0]:at[1]]); parts != nil && !p.literal &&
			!bytes.HasSuffix(hidden, []byte("$")) && !ofShell(data[at[0]:at[1]], hidden) {
			hidden, p.tookDefault = append(hidden, p.hide(parts[1])...), true
		} else {
			p.variables = append(p.variables, string(data[at[0]:at[1]]))
			hidden = fmt.Appendf(hidden, "__placeholder%d__", len(p.variables)-1)
		}
	}
	if done == 0 {
		return data
	}
	return append(hidden, data[done:]...)
}

func (p *placeholders) restore(value any) any {
	if len(p.variables) == 0 {
		return value
	}
	switch value := value.(type) {
	case string:
		return p.restoreText(value)
	case []any:
		for i, item := range value {
			value[i] = p.restore(item)
		}
	case map[string]any:
		restored := make(map[string]any, len(value))
		for key, item := range value {
			restored[p.restoreText(key)] = p.restore(item)
		}
		return restored
	}
	return value
}

func (p *placeholders) restoreText(text string) string {
	return maskedWord.ReplaceAllStringFunc(text, func(word string) string {
		if i, err := strconv.Atoi(maskedWord.FindStringSubmatch(word)[1]); err == nil && i < len(p.variables) {
			return p.variables[i]
		}
		return word
	})
}
