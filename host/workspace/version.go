package workspace

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"

	"github.com/airlock/airlock/host"
)

// readTool is Read, which also tells the version of whatever it may read.
type readTool struct {
	host.Tool
	place place
}

// Version implements [host.Versioner].
func (t readTool) Version(ctx context.Context, call host.Call, name string) (hash string, _ error) {
	w, leave, err := t.place.enter(ctx, call)
	if err != nil {
		return "", err
	}
	defer leave()
	r := w.newRequest(ctx, t.Spec().Name, call)
	err = r.locked(ctx, reading, func() (err error) {
		hash, err = r.hash(name)
		return err
	})
	if stopped := r.meter.settle(); stopped != nil {
		return "", stopped
	}
	return hash, err
}

func (r *request) hash(given string) (string, error) {
	r.meter.add(callCost)
	if err := r.findExcluded(); err != nil {
		return "", err
	}
	name, err := r.parsePath("name", given)
	if err != nil {
		return "", err
	}
	doc, err := r.openNamed(name, false)
	if err != nil {
		return "", r.refuse(name, err)
	}
	defer doc.close()
	if !r.meter.add(int(doc.size)) {
		return "", r.meter.err
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, io.NewSectionReader(doc.file, 0, doc.size)); err != nil {
		return "", r.refuse(name, err)
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}
