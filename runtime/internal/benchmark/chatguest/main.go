//go:build wasip1

// Chatguest holds the agents that talk to a model.
package main

import "github.com/airlock/airlock/guests/sdk"

func init() {
	sdk.HandleEntry("sdk", converse)
	sdk.HandleEntry("prebuilt", conversePrebuilt)
	sdk.HandleEntry("lead", lead)
	sdk.HandleEntry("child", child)
}

func main() {}
