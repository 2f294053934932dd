package main

import (
	"cmp"
	"fmt"
	"io"
	goruntime "runtime"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/bundle"
	"github.com/airlock/airlock/runtime/store/sqlite"
)

// releaseVersion is set by the linker for a release. Other builds go by what Go notes of them.
var releaseVersion string

type versionInfo struct {
	Version string `json:"version"`
	Commit  string `json:"commit,omitempty"`
	// Date is that of the commit, so that two builds of it are the same.
	Date     string `json:"date,omitempty"`
	Modified bool   `json:"modified,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`

	ABI          int `json:"abi"`
	FuelSchedule int `json:"fuel_schedule"`
	StoreFormat  int `json:"store_format"`
	ExportFormat int `json:"export_format"`
}

func newVersionCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "version",
		Short: "Print the version of Airlock, and of its formats",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if asJSON {
				return display.WriteJSON(command.OutOrStdout(), ownVersion())
			}
			return ownVersion().write(command.OutOrStdout())
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func ownVersion() versionInfo {
	built, _ := debug.ReadBuildInfo()
	return versionOf(releaseVersion, cmp.Or(built, &debug.BuildInfo{}))
}

func versionOf(release string, built *debug.BuildInfo) versionInfo {
	v := versionInfo{
		Version: cmp.Or(release, strings.Trim(built.Main.Version, "()"), "devel"),
		Go:      goruntime.Version(), Platform: goruntime.GOOS + "/" + goruntime.GOARCH,
		FuelSchedule: runtime.FuelSchedule(), StoreFormat: sqlite.Format(), ExportFormat: bundle.Format(),
	}
	v.ABI, _ = strconv.Atoi(strings.TrimPrefix(abi.ImportModule, "airlock_v"))
	for _, setting := range built.Settings {
		switch setting.Key {
		case "vcs.revision":
			v.Commit = setting.Value
		case "vcs.time":
			v.Date = setting.Value
		case "vcs.modified":
			v.Modified = setting.Value == "true"
		}
	}
	return v
}

func (v versionInfo) write(w io.Writer) error {
	var from string
	if v.Commit != "" {
		from = fmt.Sprintf(" from commit %.12s of %.10s", v.Commit, v.Date)
	}
	if v.Modified {
		from += ", with changes"
	}
	_, err := fmt.Fprintf(w, "airlock %s\nBuilt by %s for %s%s\nABI %d, fuel schedule %d, store format %d, export format %d\n",
		v.Version, v.Go, v.Platform, from, v.ABI, v.FuelSchedule, v.StoreFormat, v.ExportFormat)
	return err
}
