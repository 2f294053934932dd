package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/internal/templates"
)

var languageAliases = map[string]string{"golang": "go", "rs": "rust", "assemblyscript": "ts", "typescript": "ts", "markdown": "md"}

func newNewCommand() *cobra.Command {
	var language string
	command := &cobra.Command{
		Use:   "new NAME",
		Short: "Start an agent in Go, Rust, AssemblyScript or Markdown",
		Long: `Make the folder NAME, with a small working agent and its tests.

A project in Go or Rust gets its own copy of the SDK. The language ts is
AssemblyScript, which looks like TypeScript and compiles to WebAssembly.`,
		Example: `  airlock new ferry --lang rust`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one name, as in: airlock new my-agent --lang go")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			dir, language := args[0], strings.ToLower(language)
			language = cmp.Or(languageAliases[language], language)
			if err := templates.Write(dir, language); err != nil {
				return err
			}
			run := fmt.Sprintf(`airlock run ./%s.wasm "When does the ferry leave?"`, filepath.Base(dir))
			if language == "md" {
				run += " --dir . --model NAME"
			}
			dir = display.ShellWord(display.Clean(dir))
			_, err := fmt.Fprintf(command.OutOrStdout(), "Made %s. Next:\n\n  cd %[1]s\n  airlock build\n  airlock test\n  %s\n", dir, run)
			return err
		},
	}
	command.Flags().StringVar(&language, "lang", "go", "write the agent in `LANGUAGE`: "+strings.Join(templates.Languages(), ", "))
	_ = command.RegisterFlagCompletionFunc("lang", cobra.FixedCompletions(templates.Languages(), cobra.ShellCompDirectiveNoFileComp))
	return command
}
