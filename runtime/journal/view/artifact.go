package view

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/lineage"
)

// maxRebuilt is far above what the gate lets an instance keep, and bounds what a forged journal can claim.
const maxRebuilt = 256 << 20

// Artifacts returns what the record saved, with its content.
func (r *Record) Artifacts(ctx context.Context) ([]abi.Artifact, error) {
	if ending := r.stored.Ending; ending != nil {
		return slices.Clone(ending.Result.Artifacts), nil
	}
	return r.rebuildArtifacts(ctx, maxRebuilt)
}

func (r *Record) rebuildArtifacts(ctx context.Context, limit int) ([]abi.Artifact, error) {
	saved, size := map[string][]byte{}, 0
	for x, err := range r.exchanges(ctx) {
		if err != nil {
			return nil, err
		}
		if !x.succeeded(abi.OpSave) {
			continue
		}
		name, text := x.request.Name, x.request.Text
		if x.request.Handle > 0 {
			text = r.artifactOfChild(x.request.Handle, name)
		}
		if _, known := saved[name]; !known {
			size += len(name)
		}
		if !x.request.Append {
			size, saved[name] = size-len(saved[name]), nil
		}
		if size += len(text); size > limit {
			return nil, fmt.Errorf("the record saves more than %s of artifacts, which is the most that is rebuilt from frames", abi.Size(limit))
		}
		saved[name] = append(saved[name], text...)
	}
	var artifacts []abi.Artifact
	for _, name := range slices.Sorted(maps.Keys(saved)) {
		artifacts = append(artifacts, abi.Artifact{Name: name, Bytes: int64(len(saved[name])), Content: string(saved[name])})
	}
	return artifacts, nil
}

func (r *Record) artifactOfChild(handle int, name string) string {
	child := r.run.Agent(lineage.Child(r.stored.Start.Path, handle))
	if child == nil {
		return ""
	}
	for _, record := range slices.Backward(child.Records) {
		if ending := record.stored.Ending; ending != nil && record.Attempt <= r.Attempt {
			for _, artifact := range ending.Result.Artifacts {
				if artifact.Name == name {
					return artifact.Content
				}
			}
		}
	}
	return ""
}
