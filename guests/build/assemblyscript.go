package build

import (
	"context"
	"errors"
	"os"
	"path/filepath"
)

var nodeToolchain = toolchain{"ts", "an AssemblyScript", func(ctx context.Context, dir string) Toolchain {
	install := forSystem("sudo apt install nodejs npm", "brew install node", "winget install OpenJS.NodeJS.LTS")
	if npm := probe(ctx, dir, "npm", install, "npm", "--version"); npm.Missing != "" {
		return npm
	}
	found := probe(ctx, dir, "Node.js", install, "node", "--version")
	if found.Missing == "" {
		found.Version = "node " + found.Version
	}
	return found
}}

// compileAssemblyScript uses the compiler that the project names, and fetches it as cargo would a crate.
func compileAssemblyScript(ctx context.Context, dir string) ([]byte, error) {
	project := command{dir: dir}
	compiler := filepath.Join(dir, "node_modules/assemblyscript/bin/asc.js")
	// npm writes this file last, so an installation that was cut is made again.
	if !exists(compiler) || exists(filepath.Join(dir, "package-lock.json")) && !exists(filepath.Join(dir, "node_modules/.package-lock.json")) {
		_, err := project.run(ctx, "npm", "install", "--prefix", dir, "--include=dev", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund")
		if err != nil {
			return nil, err
		}
	}
	if !exists(compiler) {
		return nil, errors.New("package.json does not name the compiler. To install it, run: npm install --save-dev assemblyscript")
	}
	return project.compile(ctx, "node", []string{compiler, "--config", "asconfig.json", "--target", "release"})
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
