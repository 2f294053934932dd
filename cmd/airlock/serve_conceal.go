package main

import (
	"context"
	"net"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/airlock/airlock/runtime/store/postgres"
)

// whereabouts are the folder and the servers that the failures of a store, a cluster or a model name.
func (s *service) whereabouts(ctx context.Context, temporal string) []string {
	places := namesOf(ctx, temporal)
	if shared, isShared := s.store.(*postgres.Store); isShared {
		address := strings.TrimPrefix(shared.String(), "postgres://")
		places = append(append(places, shared.String()), namesOf(ctx, address[:strings.LastIndexByte(address, '/')])...)
	} else if file, chosen, _ := s.storeURL(); chosen {
		places = append(places, absolute(file))
	}
	if dir, err := filepath.Abs(string(s.home)); err == nil && s.home != "" {
		places = append(places, dir)
	}
	addresses := []string{s.baseURL()}
	for _, model := range s.settings.Models {
		addresses = append(addresses, model.BaseURL)
	}
	for _, address := range addresses {
		if u, err := url.Parse(address); err == nil && u.Host != "" {
			if places = append(places, u.Scheme+"://"+u.Host); u.Port() != "" {
				places = append(places, u.Host)
			}
		}
	}
	return places
}

// namesOf returns the ways in which an error spells a server's host and port.
func namesOf(ctx context.Context, address string) []string {
	names := []string{address}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return names
	}
	// A name of one word, or a loopback address, is too common in other text.
	if strings.ContainsAny(host, "./") && !net.ParseIP(host).IsLoopback() {
		names = append(names, host)
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	found, _ := net.DefaultResolver.LookupHost(ctx, host)
	for _, ip := range found {
		names = append(names, net.JoinHostPort(ip, port))
	}
	return names
}
