package input

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/nodemanager/node-manager/internal/core/kinds"
)

func isKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(name))
}

// noteUnbuilt warns of one kustomization among files that are read one by one. It prefers one that
// may bear on machines: a repository often has others, such as Flux's own.
func (s *Set) noteUnbuilt(files []File) {
	found := slices.DeleteFunc(slices.Clone(files), func(file File) bool { return !isKustomization(file.Name) })
	if len(found) == 0 {
		return
	}
	i := slices.IndexFunc(found, func(file File) bool {
		return bytes.Contains(file.Data, []byte("../")) || s.hasMachinesBelow(filepath.Dir(file.Name))
	})
	name := found[max(i, 0)].Name
	s.warn("%s: not built, so the files are read without its patches; use -k %s", name, filepath.Dir(name))
	if i >= 0 {
		s.unread = []string{s.Warnings[len(s.Warnings)-1]}
	}
}

func (s *Set) hasMachinesBelow(dir string) bool {
	for ref, last := range s.copies {
		kind := ref.GroupKind()
		if strings.HasSuffix(kind.Group, kinds.CAPI) || kind.Group == kinds.MCM || kind == kinds.NodeGroup.GroupKind() {
			if relative, err := filepath.Rel(dir, last.file); err == nil && filepath.IsLocal(relative) {
				return true
			}
		}
	}
	return false
}

// Kustomize builds a folder as kustomize build does, with no plugin and no Helm. It fetches nothing.
func Kustomize(dir string) (File, error) {
	disk := &localFiles{FileSystem: filesys.MakeFsOnDisk(), reader: fileReader{left: Limit, verbatim: true}}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, dir)
	// Kustomize takes a kustomization that cannot be read for one that is not there.
	if err = cmp.Or(disk.refusal, err); err != nil {
		return File{}, fmt.Errorf("-k %s: %w", dir, err)
	}
	data, err := built.AsYaml()
	return File{Name: dir, Data: data, Parts: disk.reader.files}, err
}

// localFiles keeps from kustomize any file that would send it to the network, since
// its library has no switch for that.
type localFiles struct {
	filesys.FileSystem
	reader  fileReader
	values  int
	refusal error
}

func (l *localFiles) ReadFile(name string) ([]byte, error) {
	// Kustomize tries each name that a kustomization may have, and each resource as a file first.
	if !l.Exists(name) || l.IsDir(name) {
		return l.FileSystem.ReadFile(name)
	}
	if here, err := filepath.Abs("."); err == nil {
		if relative, err := filepath.Rel(here, name); err == nil && filepath.IsLocal(relative) {
			name = relative
		}
	}
	err := l.reader.readFile(name)
	if err == nil {
		file := l.reader.files[len(l.reader.files)-1]
		if l.values += values(file.Data); l.values > kustomizationValues {
			err = fmt.Errorf("%s: %w: the limit is 1 million values in a kustomization; "+
				"give the output of kustomize build to -f instead", name, errTooLarge)
		} else {
			err = checkLocal(file)
		}
	}
	if l.refusal = cmp.Or(l.refusal, err); err != nil {
		return nil, err
	}
	return l.reader.files[len(l.reader.files)-1].Data, nil
}

func checkLocal(file File) error {
	// This also holds the limits. A file that is no manifest, such as a generator's, may be anything.
	documents, err := Documents(new(placeholders).hide(file.Data))
	if err != nil && (isKustomization(file.Name) || errors.Is(err, errTooLarge) ||
		bytes.Contains(file.Data, []byte(konfig.BuiltinPluginApiVersion))) {
		return fmt.Errorf("%s: %w", file.Name, err)
	}
	if address := firstRemote(documents, isKustomization(file.Name), false); address != "" {
		return fmt.Errorf("%s: %s is remote, and nothing is fetched; give the output of kustomize build to -f instead",
			file.Name, address)
	}
	return nil
}

var (
	loadedFields = regexp.MustCompile(`(?i)^(resources|bases|components|crds|configurations|generators|` +
		`transformers|validators|patches|patchesStrategicMerge|paths?|targetFilePath|files|envs?)$`)
	remote = regexp.MustCompile(`(?i)^([^=\s]*=)?([a-z][a-z0-9+.-]*://|git::|github\.com[:/]|[\w-]+@)`)
)

// firstRemote looks through the fields whose values are loaded, in a kustomization and
// in the configuration of a built-in plugin, which may stand inline.
func firstRemote(value any, configures, loaded bool) (address string) {
	switch value := value.(type) {
	case string:
		if loaded && remote.MatchString(value) {
			return value
		} else if loaded && strings.Contains(value, konfig.BuiltinPluginApiVersion) {
			inline, _ := YAMLDocuments([]byte(value))
			return firstRemote(inline, false, false)
		}
	case []any:
		for _, item := range value {
			address = cmp.Or(address, firstRemote(item, configures, loaded))
		}
	case map[string]any:
		configures = configures || value["apiVersion"] == konfig.BuiltinPluginApiVersion
		for key, field := range value {
			address = cmp.Or(address, firstRemote(field, configures, configures && loadedFields.MatchString(key)))
		}
	}
	return address
}
