// Serve lets one tenant upload and run agents over HTTP, within a daily budget.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"

	"github.com/airlock/airlock/runtime/server"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/sqlite"
	"github.com/airlock/airlock/runtime/tenant"
)

func main() {
	if len(os.Args) == 2 && os.Args[1] == "compile" {
		tenant.Compile() // an upload compiles in a process of its own
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	kept := must(sqlite.Open("runs.db", store.Options{}))
	defer func() { _ = kept.Close() }()

	served := must(server.New(server.Options{Store: kept, Tenants: tenant.Options{
		Tenants:  []tenant.Tenant{{Name: "acme", Budget: tenant.Budget{Tokens: 1_000_000, Period: tenant.Day}}},
		Compiler: tenant.Compiler{Command: []string{must(os.Executable()), "compile"}},
	}}))
	token, _, err := served.Tenants().Tokens().New(ctx, "acme", "example")
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Println("http://"+listener.Addr().String(), must(token, err))
	if err := served.Serve(ctx, listener); err != nil {
		log.Print(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
