package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal/view"
	"github.com/airlock/airlock/runtime/server"
)

// openViewer serves a run's tenant until it is interrupted, and sends a browser to one view.
func openViewer(command *cobra.Command, recorded recording, tenant, page string, query url.Values) error {
	if recorded.store == nil {
		return errors.New("--open shows the runs of the store, and not a file: leave it out to print this one")
	}
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	stderr := command.ErrOrStderr()
	notice := func(format string, args ...any) { display.Notice(stderr, format, args...) }
	e, err := readEnvironment("", runtime.Defaults().MaxModule, stderr)
	if err != nil {
		return err
	}
	options := server.Options{Store: recorded.store}
	if options.Memory, err = e.newMemory(recorded.store, notice); err != nil {
		return err
	}
	viewer, token, err := server.NewViewer(options, tenant)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return errors.Join(err, viewer.Shutdown(ctx))
	}
	query.Set("token", token)
	address := fmt.Sprintf("http://%s/#%s?%s", listener.Addr(), page, query.Encode())
	_, _ = fmt.Fprintln(command.OutOrStdout(), address)
	notice("the viewer is at that address until you press Ctrl-C")

	ctx, cancel := context.WithCancel(ctx)
	var opening sync.WaitGroup
	defer opening.Wait()
	defer cancel()
	opening.Go(func() {
		if err := openInBrowser(ctx, address); err != nil {
			notice("no browser could be opened (%v): paste the address into one", err)
		}
	})
	return viewer.Serve(ctx, listener)
}

// pageOf returns the viewer's address for what the flags would print.
func (f *showFlags) pageOf(given func(flag string) bool, namesAgent bool, run string, agent *view.Agent, record *view.Record) (string, url.Values) {
	page, query := "/runs/"+url.PathEscape(run), url.Values{}
	if given("attempt") {
		query.Set("record", strconv.Itoa(slices.Index(agent.Records, record)))
	}
	switch own := page + "/agents/" + agent.Path; {
	case given("frame"):
		page = own + "/frames/" + strconv.Itoa(f.frame)
	case f.log:
		page = own + "/log"
	case given("artifact"):
		page = own + "/artifacts/" + url.PathEscape(f.artifact)
	case namesAgent || given("attempt"):
		page = own
	}
	return page, query
}
