package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
)

func (f *serveFlags) newListener(ctx context.Context) (_ net.Listener, address string, _ error) {
	host, _, err := net.SplitHostPort(f.listen)
	if err != nil {
		return nil, "", fmt.Errorf("--listen %q is not of the form HOST:PORT, such as 127.0.0.1:8420", f.listen)
	}
	if (f.certFile == "") != (f.keyFile == "") {
		return nil, "", errors.New("--tls-cert and --tls-key go together")
	}
	var secure *tls.Config
	if f.certFile != "" {
		pair, err := tls.LoadX509KeyPair(f.certFile, f.keyFile)
		if err != nil {
			return nil, "", fmt.Errorf("read --tls-cert and --tls-key: %w", err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2", "http/1.1"}}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", f.listen)
	if err != nil {
		return nil, "", fmt.Errorf("%w (setting: listen)", err)
	}
	bound := listener.Addr().(*net.TCPAddr)
	if bound.IP.IsUnspecified() {
		host = "localhost"
	}
	f.options.Hosts = append(f.options.Hosts, net.JoinHostPort(host, fmt.Sprint(bound.Port)))
	if address = f.options.Hosts[len(f.options.Hosts)-1]; secure != nil {
		return tls.NewListener(listener, secure), "https://" + address, nil
	}
	return listener, "http://" + address, nil
}
