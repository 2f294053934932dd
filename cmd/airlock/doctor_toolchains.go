package main

func toolchainChecks() []examination { return nil }
