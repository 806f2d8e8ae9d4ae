package main

import (
	"archive/tar"
	"bytes"
	"io"
	"io/fs"
	"os"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// files is a folder in memory.
type files = fstest.MapFS

// writeOperatorImage needs no base. The program is static and embeds the module, writes only
// to /tmp, where the pod mounts an emptyDir, and trusts only the cluster's own CA.
func writeOperatorImage(program, arch, tag, file string) error {
	data, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	return writeImage(file, tag, arch, files{"node-manager": {Data: data, Mode: 0o755}}, v1.Config{
		User: "65532:65532", Entrypoint: []string{"/node-manager"}, Cmd: []string{"start"},
		ExposedPorts: map[string]struct{}{"9650/tcp": {}},
	})
}

func writeImage(file, tag, arch string, content files, config v1.Config) error {
	ref, err := name.NewTag(tag)
	if err != nil {
		return err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: arch, Config: config, RootFS: v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return err
	}
	layer, err := layerOf(content)
	if err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, layer); err != nil {
		return err
	}
	return tarball.WriteToFile(file, ref, image)
}

// layerOf gives each folder an entry before its files, because Deckhouse's unpacker makes no
// parents. It also keeps only the owner's mode bits, so a folder must be writable.
func layerOf(content files) (v1.Layer, error) {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	err := fs.WalkDir(content, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == ".":
			return err
		case entry.IsDir():
			return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: path + "/", Mode: 0o755})
		}
		file := content[path]
		if err := archive.WriteHeader(&tar.Header{Name: path, Mode: int64(file.Mode | 0o644),
			Size: int64(len(file.Data))}); err != nil {
			return err
		}
		_, err = archive.Write(file.Data)
		return err
	})
	if err == nil {
		err = archive.Close()
	}
	if err != nil {
		return nil, err
	}
	return tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(packed.Bytes())), nil
	}, tarball.WithCompressedCaching)
}
