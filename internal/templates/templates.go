// Package templates starts a project: a small working agent, its tests, and a
// copy of the SDK that it needs.
package templates

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/airlock/airlock"
	"github.com/airlock/airlock/host"
)

// The underscore keeps Go's tools out. Every project gets the files of "all",
// unless its language has one of the same name. A file that ends in .tmpl is a template.
//
//go:embed all:_files
var sources embed.FS

// sdkFolder is where a project keeps its copy of the SDK.
const sdkFolder = "airlock-sdk"

const modulePath = "github.com/airlock/airlock"

// Languages returns those that [Write] takes.
func Languages() []string { return []string{"go", "rust", "ts", "md"} }

// Write makes the folder dir, whose last element names the agent. It refuses a
// folder that exists, and leaves nothing behind if it fails.
func Write(dir, language string) error {
	if !slices.Contains(Languages(), language) {
		return fmt.Errorf("there is no template for %.40q: there are %s", language, strings.Join(Languages(), ", "))
	}
	name := filepath.Base(dir)
	if err := checkName(name); dir == "" {
		return errors.New("the agent's name is empty")
	} else if err != nil {
		return fmt.Errorf("an agent cannot be named %.140q: %w", name, err)
	}
	project, err := render(name, language)
	if err != nil {
		return err
	}
	switch err := os.Mkdir(dir, 0o777); {
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("%s exists already: choose another name", dir)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the folder %s does not exist", filepath.Dir(filepath.Clean(dir)))
	case err != nil:
		return err
	}
	if err := project.write(dir); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	return nil
}

var windowsDevice = regexp.MustCompile(`(?i)^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`)

// checkName wants a name that is also that of a file, on every system.
func checkName(name string) error {
	switch {
	case !host.ValidName(name):
		return errors.New("use up to 128 letters, digits, '_', '-' and '.'")
	case strings.ContainsAny(name[:1], ".-") || strings.HasSuffix(name, "."):
		return errors.New("it must not start with '.' or '-', or end with '.'")
	case slices.Contains([]string{".wasm", ".md", ".markdown"}, strings.ToLower(path.Ext(name))):
		return errors.New("leave out the file's extension")
	case windowsDevice.MatchString(name):
		return errors.New("on Windows that is a device")
	}
	return nil
}

// files holds a project, by path.
type files map[string][]byte

func render(name, language string) (files, error) {
	given, project := files{}, files{}
	if err := errors.Join(given.add(sources, "_files/all", "."), given.add(sources, "_files/"+language, ".")); err != nil {
		return nil, err
	}
	for file, data := range given {
		file, isTemplate := strings.CutSuffix(file, ".tmpl")
		if isTemplate {
			var filled bytes.Buffer
			if err := template.Must(template.New(file).Parse(string(data))).Execute(&filled, map[string]string{"Name": name, "Language": language}); err != nil {
				return nil, err
			}
			data = filled.Bytes()
		}
		project[file] = data
	}
	return project, project.addSDK(language)
}

func (f files) addSDK(language string) error {
	vendor := func(from, to string) error { return f.add(airlock.SDKs(), from, path.Join(sdkFolder, to)) }
	switch language {
	case "go":
		f[sdkFolder+"/go.mod"] = []byte("module " + modulePath + "\n\ngo 1.26.0\n")
		return errors.Join(vendor("LICENSE", "LICENSE"), vendor("abi", "abi"), vendor("guests/sdk", "guests/sdk"))
	case "rust":
		err := errors.Join(vendor("LICENSE", "LICENSE"), vendor("guests/rust", "."))
		// The project starts on the releases that the SDK was tested with. Cargo keeps packages in order.
		const own = "[[package]]\nname = \"agent\"\nversion = \"0.1.0\"\ndependencies = [\n \"airlock\",\n \"serde\",\n]\n\n[[package]]"
		f["Cargo.lock"] = bytes.Replace(f[sdkFolder+"/Cargo.lock"], []byte("[[package]]"), []byte(own), 1)
		delete(f, sdkFolder+"/Cargo.lock")
		return err
	case "md":
		// Its manifest is its front matter.
		delete(f, "airlock.json")
	}
	return nil
}

// add copies a file or a tree, without the SDK's own tests.
func (f files) add(source fs.FS, from, to string) error {
	return fs.WalkDir(source, from, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && (source == sources || !strings.HasSuffix(file, "_test.go")) {
			f[path.Join(to, strings.TrimPrefix(file, from))], err = fs.ReadFile(source, file)
		}
		return err
	})
}

func (f files) write(dir string) error {
	for _, file := range slices.Sorted(maps.Keys(f)) {
		target := filepath.Join(dir, file)
		if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(target, f[file], 0o666); err != nil {
			return err
		}
	}
	return nil
}
