package main

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/cmd/airlock/internal/display"
)

const doctorTimeout = 30 * time.Second

type doctor struct {
	lookFlags
	model   modelFlags
	timeout time.Duration
	environment
}

func newDoctorCommand() *cobra.Command {
	var d doctor
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check the model, the store, bubblewrap and the toolchains",
		Long: `Check the settings, the model, the store, the cache, bubblewrap and the toolchains,
and say what to do about each that is not in order.

The model is the one that 'airlock run' would use. Its server is asked for its
list of models, which is free. Only if that does not settle it is the model
called, for a few tokens. No other server is contacted.

The exit code is 1 if a check failed. What Airlock can do without is only "missing".`,
		Args: cobra.NoArgs,
		RunE: d.execute,
	}
	d.register(command)
	flags := command.Flags()
	d.model.register(flags)
	for _, runOnly := range []string{"prices", "strict-tokens"} {
		_ = flags.MarkHidden(runOnly)
	}
	flags.Var(&limitFlag[time.Duration]{&d.timeout, "TIME", doctorTimeout.String(), parseTime}, "timeout", "limit the time of each check")
	return command
}

func (d *doctor) execute(command *cobra.Command, _ []string) (err error) {
	report := struct {
		OK      bool            `json:"ok"`
		Version string          `json:"version"`
		Checks  []display.Check `json:"checks"`
	}{OK: true, Version: ownVersion().Version}
	d.timeout = max(cmp.Or(d.timeout, doctorTimeout), 0)
	add := func(check display.Check) {
		if report.Checks, report.OK = append(report.Checks, check), report.OK && check.Status != display.Faulty; !d.json {
			err = cmp.Or(err, check.Write(command.OutOrStdout()))
		}
	}
	for _, examine := range []func(context.Context) display.Check{d.checkSettings, d.checkModel, d.checkStore, d.checkCache, d.checkBubblewrap} {
		ctx, cancel := context.WithTimeout(command.Context(), d.timeout)
		add(examine(ctx))
		cancel()
	}
	for _, check := range d.checkToolchains(command.Context()) {
		add(check)
	}
	if d.json {
		err = display.WriteJSON(command.OutOrStdout(), report)
	}
	if err == nil && !report.OK {
		return exitFailed
	}
	return err
}
