package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
)

// Limit is the most that one command reads, in bytes.
const (
	Limit     = 128 << 20
	limitText = "the limit of 128 MiB for one command's input"
)

// Stdin is the name of what is read from "-".
const Stdin = "standard input"

// File is a file's name, for messages, and its content.
type File struct {
	Name string
	Data []byte
	// Parts are the files that a kustomization was built from.
	Parts []File
	// InChart is set for a file among a Helm chart's templates.
	InChart bool
}

// Read reads and parses paths as ReadFiles takes them, and then builds kustomizations.
func Read(paths, kustomizations []string, stdin io.Reader) (*Set, error) {
	return read(paths, kustomizations, stdin, keepAll)
}

// ReadKeeping is Read for input that may be too large to keep whole. It lets go of the text too, so Locate
// finds no line.
func ReadKeeping(paths, kustomizations []string, stdin io.Reader, keep Keep) (*Set, error) {
	set, err := read(paths, kustomizations, stdin, keep)
	if err == nil {
		set.sources, set.withDefaults = nil, nil
	}
	return set, err
}

func read(paths, kustomizations []string, stdin io.Reader, keep Keep) (*Set, error) {
	reader, err := readPaths(paths, stdin)
	if err != nil {
		return nil, err
	}
	files := reader.files
	for _, dir := range kustomizations {
		built, err := Kustomize(dir)
		if err != nil {
			return nil, err
		}
		files = append(files, built)
	}
	set, err := parseRepository(files, keep)
	for _, dir := range reader.hidden {
		if err == nil && holdsMachines(dir) {
			set.warn("%s: not read, since it is hidden, but kubectl apply -R reads it; move it, or give it too", dir)
			set.unread = append(set.unread, set.Warnings[len(set.Warnings)-1])
		}
	}
	return set, err
}

// ReadBuilding is Read for a flag that takes both: a folder that has a kustomization is built.
func ReadBuilding(paths []string, stdin io.Reader) (*Set, error) {
	var plain, kustomizations []string
	for _, path := range paths {
		exists := func(name string) bool {
			_, err := os.Stat(filepath.Join(path, name))
			return err == nil
		}
		if slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), exists) {
			kustomizations = append(kustomizations, path)
		} else {
			plain = append(plain, path)
		}
	}
	return Read(plain, kustomizations, stdin)
}

// ReadFiles reads files, folders and "-" as plain text. It reads them all before any is
// parsed, so that input past the limit is refused at once.
func ReadFiles(paths []string, stdin io.Reader) ([]File, error) {
	reader, err := readPaths(paths, stdin)
	return reader.files, err
}

func readPaths(paths []string, stdin io.Reader) (fileReader, error) {
	reader := fileReader{left: Limit}
	for _, path := range paths {
		if err := reader.readPath(path, stdin); err != nil {
			return fileReader{}, err
		}
	}
	reader.hidden = slices.DeleteFunc(reader.hidden, func(dir string) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return filepath.Clean(path) == dir })
	})
	return reader, nil
}

type fileReader struct {
	files []File
	// hidden are the folders that were left out.
	hidden []string
	left   int64
	// verbatim is for kustomize, whose generators take any bytes and name their output after them.
	verbatim bool
}

func (r *fileReader) readPath(path string, stdin io.Reader) error {
	if path == "-" {
		return r.read(Stdin, stdin, 0)
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return r.readFile(path)
	}
	// The separator makes WalkDir enter a folder that is named by a link.
	root := path + string(filepath.Separator)
	return filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		hidden := name != root && strings.HasPrefix(filepath.Base(name), ".")
		switch {
		case err != nil:
			return err
		case entry.IsDir() && hidden:
			r.hidden = append(r.hidden, name)
			return fs.SkipDir
		case entry.IsDir() || !isManifest(name) || hidden && !holdsObjects(name):
			return nil
		default:
			return r.readFile(name)
		}
	})
}

func isManifest(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// holdsObjects tells a hidden file that kubectl would apply from those that editors and other tools leave.
func holdsObjects(name string) bool {
	file := fileReader{left: Limit}
	return file.readFile(name) == nil && bytes.Contains(file.files[0].Data, []byte("apiVersion"))
}

var aboutMachines = regexp.MustCompile(`apiVersion\W+[\w.]*(cluster\.x-k8s\.io|machine\.sapcloud\.io|deckhouse\.io)/`)

// holdsMachines looks into a hidden folder. In a mounted ConfigMap, those with two dots hold
// what is linked beside them.
func holdsMachines(dir string) bool {
	if name := filepath.Base(dir); name == ".git" || strings.HasPrefix(name, "..") {
		return false
	}
	// What cannot be read, kubectl cannot apply.
	files, _ := ReadFiles([]string{dir}, nil)
	return slices.ContainsFunc(files, func(file File) bool { return aboutMachines.Match(file.Data) })
}

func (r *fileReader) readFile(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil {
		err = r.read(name, file, info.Size())
	}
	return errors.Join(err, file.Close())
}

func (r *fileReader) read(name string, from io.Reader, size int64) error {
	limited := &io.LimitedReader{R: from, N: r.left + 1}
	var data []byte
	var err error
	if r.verbatim {
		data, err = io.ReadAll(limited)
	} else {
		data, err = readText(limited, min(size, limited.N))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if r.left = limited.N - 1; r.left < 0 {
		return fmt.Errorf("%s: goes past %s", name, limitText)
	}
	// This copies the text, so it waits until that is known to be within the limit.
	if !r.verbatim {
		data = withLineFeeds(data)
	}
	r.files = append(r.files, File{Name: name, Data: data, InChart: inChart(name)})
	return nil
}
