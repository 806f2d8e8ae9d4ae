package main

import (
	"archive/tar"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	. "github.com/onsi/gomega"
)

// packed runs pack module on a stand-in for the hook, and returns dist.
func packed(t *testing.T) (dist, program string) {
	t.Helper()
	t.Chdir("../..")
	dist, program = t.TempDir(), filepath.Join(t.TempDir(), "program")
	g := NewWithT(t)
	g.Expect(os.WriteFile(program, []byte("\x7fELF"), 0o600)).To(Succeed())
	g.Expect(run([]string{"module", program, dist})).To(Succeed())
	return dist, program
}

// unpack is as strict as Deckhouse's unpacker. It returns each file's content, and the executable ones.
func unpack(g *WithT, image v1.Image) (content map[string]string, executable []string) {
	g.Expect(validate.Image(image)).To(Succeed())
	layers, err := image.Layers()
	g.Expect(layers, err).To(HaveLen(1))
	stream, err := layers[0].Uncompressed()
	g.Expect(err).NotTo(HaveOccurred())
	content, folders := map[string]string{}, map[string]bool{".": true}
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return content, executable
		}
		g.Expect(header, err).To(HaveField("Name", Not(MatchRegexp(`^\.?/|\.\.`))))
		entry := strings.TrimSuffix(header.Name, "/")
		g.Expect(folders).To(HaveKey(path.Dir(entry)))
		if header.Typeflag == tar.TypeDir {
			folders[entry] = true
			g.Expect(header.Mode & 0o700).To(BeEquivalentTo(0o700))
			continue
		}
		data, err := io.ReadAll(archive)
		g.Expect(header.Typeflag, err).To(BeEquivalentTo(tar.TypeReg))
		if content[entry] = string(data); header.Mode&0o100 != 0 {
			executable = append(executable, entry)
		}
	}
}

func readFolder(g *WithT, dir string) map[string]string {
	content := map[string]string{}
	g.Expect(filepath.WalkDir(dir, func(file string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(file)
		content[strings.TrimPrefix(file, dir+"/")] = string(data)
		return err
	})).To(Succeed())
	return content
}

func TestTheModuleComesBackFromARegistryAsDeckhouseLooksForIt(t *testing.T) {
	g := NewWithT(t)
	dist, _ := packed(t)
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	source := strings.TrimPrefix(server.URL, "http://") + "/modules"
	g.Expect(run([]string{"push", dist, source, "nightly"})).To(MatchError(ContainSubstring("rock-solid")))
	g.Expect(run([]string{"push", dist, source, "lts"})).To(Succeed())
	g.Expect(run([]string{"push", dist, source, "stable"})).To(Succeed())
	pull := func(tag string) (map[string]string, []string) {
		ref, err := name.ParseReference(source + tag)
		g.Expect(err).NotTo(HaveOccurred())
		image, err := remote.Image(ref)
		g.Expect(err).NotTo(HaveOccurred())
		return unpack(g, image)
	}

	repository, err := name.NewRepository(source)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(remote.List(repository)).To(ConsistOf("node-fleet"))
	version, err := version()
	g.Expect(err).NotTo(HaveOccurred())
	folder := readFolder(g, filepath.Join(dist, "node-fleet"))
	for _, tag := range []string{"stable", "v" + version} {
		release, _ := pull("/node-fleet/release:" + tag)
		g.Expect(release).To(And(HaveKeyWithValue("version.json", MatchJSON(`{"version": "v`+version+`"}`)), HaveKeyWithValue("module.yaml", folder["module.yaml"])))
	}
	bundle, executable := pull("/node-fleet:v" + version)
	g.Expect(bundle).To(Equal(folder))
	g.Expect(executable).To(ConsistOf("hooks/fleet"))
}

func TestImagesAreReproducibleAndNameTheirPlatform(t *testing.T) {
	g := NewWithT(t)
	dist, program := packed(t)
	again := t.TempDir()
	g.Expect(run([]string{"module", program, again})).To(Succeed())
	for _, dir := range []string{dist, again} {
		g.Expect(run([]string{"image", program, "arm64", "node-manager:test", filepath.Join(dir, "image.tar")})).To(Succeed())
	}
	g.Expect(readFolder(g, again)).To(Equal(readFolder(g, dist)))

	image, err := tarball.ImageFromPath(filepath.Join(dist, "image.tar"), nil)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(image.ConfigFile()).To(And(HaveField("OS", "linux"), HaveField("Architecture", "arm64"), HaveField("Created.Time", BeZero()), HaveField("Config.User", "65532:65532")))
	_, executable := unpack(g, image)
	g.Expect(executable).To(ConsistOf("node-manager"))
}
