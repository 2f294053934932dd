package build

import "context"

var clangToolchain = toolchain{"c", "a C", func(ctx context.Context, dir string) Toolchain {
	install := forSystem("sudo apt install clang lld", "brew install llvm lld", "winget install LLVM.LLVM")
	if linker := probe(ctx, dir, "clang and lld", install, "wasm-ld", "--version"); linker.Missing != "" {
		return linker
	}
	return probe(ctx, dir, "clang and lld", install, "clang", "--version")
}}

// compileC builds the folder's C files with no libc.
func compileC(ctx context.Context, dir string) ([]byte, error) {
	files, err := filesIn(dir)
	if err != nil {
		return nil, err
	}
	flags := []string{"--target=wasm32", "-O2", "-ffreestanding", "-mbulk-memory", "-nostdlib", "-Wl,--no-entry,--strip-all,--stack-first"}
	for _, file := range matching(files, "*.c") {
		flags = append(flags, "./"+file)
	}
	return command{dir: dir}.compile(ctx, "clang", flags)
}
