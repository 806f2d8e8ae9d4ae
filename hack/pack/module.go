package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"sigs.k8s.io/yaml"

	"github.com/nodemanager/node-manager/internal/runtime/batch"
)

const ownFiles, imagesDir = "deploy/" + batch.Name, batch.Name + "-images"

// borrowed maps the files that the module shares with the operator's to where they are kept.
var borrowed = map[string]string{
	"monitoring/rules.yaml":     "monitoring/rules.yaml",
	"monitoring/dashboard.json": "monitoring/dashboard.json",
	"templates/_rules.tpl":      "templates/monitoring/_rules.tpl",
}

func version() (string, error) {
	var chart struct {
		Version string `json:"version"`
	}
	err := readYAML("Chart.yaml", &chart)
	return chart.Version, err
}

func readYAML(file string, into any) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return yaml.Unmarshal(data, into)
}

func moduleFiles(hook, version string) (files, error) {
	module := files{
		"Chart.yaml":   {Data: fmt.Appendf(nil, "apiVersion: v2\nname: %s\nversion: %s\n", batch.Name, version)},
		"version.json": {Data: fmt.Appendf(nil, "{\"version\": \"v%s\"}\n", version)},
	}
	var failures error
	add := func(path string, mode fs.FileMode) func([]byte, error) {
		return func(data []byte, err error) {
			module[path], failures = &fstest.MapFile{Data: data, Mode: mode}, errors.Join(failures, err)
		}
	}
	// The runtime skips a hook with a dot in its name.
	add("hooks/fleet", 0o755)(os.ReadFile(hook))
	add("openapi/config-values.yaml", 0)(settingsSchema())
	add("openapi/values.yaml", 0)(valuesSchema())
	for path, source := range borrowed {
		add(path, 0)(os.ReadFile(source))
	}
	own := os.DirFS(ownFiles)
	err := fs.WalkDir(own, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			add(path, 0)(fs.ReadFile(own, path))
		}
		return err
	})
	return module, errors.Join(err, failures)
}

func writeModule(hook, dir string) error {
	version, err := version()
	if err != nil {
		return err
	}
	module, err := moduleFiles(hook, version)
	if err != nil {
		return err
	}
	folder, images := filepath.Join(dir, batch.Name), filepath.Join(dir, imagesDir)
	if err := errors.Join(os.RemoveAll(folder), os.CopyFS(folder, module), os.MkdirAll(images, 0o755)); err != nil {
		return err
	}
	release := files{"version.json": module["version.json"], "module.yaml": module["module.yaml"]}
	return errors.Join(
		writeImage(filepath.Join(images, "bundle.tar"), batch.Name+":v"+version, "amd64", module, v1.Config{}),
		writeImage(filepath.Join(images, "release.tar"), batch.Name+"/release:v"+version, "amd64", release,
			v1.Config{}),
	)
}

var channels = []string{"alpha", "beta", "early-access", "stable", "rock-solid", "lts"}

// pushModule sets the channel after the images that it points to.
func pushModule(dir, repository, channel string) error {
	if repository == "" || !slices.Contains(channels, channel) {
		return fmt.Errorf("want a repository, and a channel among %v", channels)
	}
	version, err := version()
	if err != nil {
		return err
	}
	module := repository + "/" + batch.Name
	for _, push := range []struct{ file, tag string }{
		{"bundle.tar", module + ":v" + version},
		{"release.tar", module + "/release:v" + version},
		{"release.tar", module + "/release:" + channel},
		// The tags of the repository itself are its list of modules. Any image will do.
		{"release.tar", repository + ":" + batch.Name},
	} {
		image, imageErr := tarball.ImageFromPath(filepath.Join(dir, imagesDir, push.file), nil)
		tag, tagErr := name.NewTag(push.tag, name.StrictValidation)
		if err := errors.Join(imageErr, tagErr); err != nil {
			return err
		}
		if err := remote.Write(tag, image, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
			return fmt.Errorf("%s: %w", tag, err)
		}
		fmt.Println("pushed", tag)
	}
	return nil
}
