package sdk

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/airlock/airlock/abi"
)

// pinned leaves alone what cannot be pinned yet, such as a file that an earlier
// step is to write. The host judges that when the step starts.
func (r *Run) pinned(resources []abi.Resource) []abi.Resource {
	resources = slices.Clone(resources)
	for i, resource := range resources {
		if resource.Content != "" || resource.Version != "" {
			continue
		}
		if pins, err := r.Pin(resource); err == nil && len(pins) == 1 {
			resources[i].Version = pins[0].Version
		}
	}
	return resources
}

// fed returns a step's task, with the results of the steps before it.
func (p *Plan) fed(s *step) (abi.Task, error) {
	task := s.Task
	resources := slices.Clone(task.Brief.Resources)
	// owners maps the name of each artifact that the child gets to its owner's handle.
	owners := map[string]int{}
	for _, resource := range resources {
		if resource.Artifact {
			owners[resource.Name] = resource.Handle
		}
	}
	for _, id := range s.After {
		before := p.byID[id]
		var names []string
		for _, artifact := range before.Result.Artifacts {
			given := abi.Resource{Name: artifact.Name, Artifact: true, Handle: before.handle}
			if owner, taken := owners[given.Name]; taken && owner != given.Handle {
				given = abi.Resource{Name: fmt.Sprintf("%d-%.100s", before.handle, artifact.Name), Artifact: true}
				if err := p.run.copyArtifact(before.handle, artifact.Name, given.Name); err != nil {
					return task, err
				}
			}
			if _, taken := owners[given.Name]; !taken {
				resources, owners[given.Name] = append(resources, given), given.Handle
			}
			names = append(names, given.Name)
		}
		content, err := findings(before.Result, names)
		if err != nil {
			return task, err
		}
		resources = append(resources, abi.Resource{Name: "result of " + id, Content: string(content)})
	}
	task.Brief.Resources = resources
	return task, nil
}

// findings leaves out the bill and the ids, which would differ in a resumed run.
func findings(result abi.Result, artifacts []string) ([]byte, error) {
	return abi.Encode(struct {
		Status        abi.Status      `json:"status"`
		Conclusion    string          `json:"conclusion"`
		Output        json.RawMessage `json:"output,omitempty"`
		Assumptions   []string        `json:"assumptions,omitempty"`
		Uncertainties []string        `json:"uncertainties,omitempty"`
		Truncated     bool            `json:"truncated,omitempty"`
		Artifacts     []string        `json:"artifacts,omitempty"`
	}{result.Status, result.Conclusion, result.Output, result.Assumptions, result.Uncertainties, result.Truncated, artifacts})
}

// copyArtifact is for two artifacts of one name, since a reference cannot rename.
func (r *Run) copyArtifact(handle int, name, newName string) error {
	for offset := int64(0); ; {
		page, err := r.Read(handle, name, offset, 0)
		if err == nil {
			err = r.save(newName, page.Text, offset > 0)
		}
		if offset = page.Next; err != nil || offset == 0 {
			return err
		}
	}
}
