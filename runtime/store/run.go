package store

import (
	"time"

	"github.com/airlock/airlock/abi"
)

// The statuses of a run whose root has not ended.
const (
	Running abi.Status = "running"
	// Interrupted says that its process died, or closed the store.
	Interrupted abi.Status = "interrupted"
)

// A Summary is what a list shows of a run.
type Summary struct {
	ID     string `json:"id"`
	Agent  string `json:"agent"`
	Goal   string `json:"goal"`
	Tenant string `json:"tenant,omitempty"`
	Task   string `json:"task,omitempty"`
	// Time is when its first attempt began.
	Time time.Time `json:"time"`
	// Status is that of its last result, or [Running] or [Interrupted]. Reason says why it failed.
	Status abi.Status `json:"status"`
	Reason abi.Reason `json:"reason,omitempty"`
	// Attempts is 1 for a run that was never resumed.
	Attempts int `json:"attempts"`
	// Usage is what all its attempts spent on models and tools, with the most
	// that calls without an outcome can have cost.
	Usage abi.Usage `json:"usage"`
	// Bytes is what its records take, without their modules.
	Bytes int64 `json:"bytes"`
}

// A Filter picks the runs that match all of it. The zero value picks every run.
type Filter struct {
	// ID is a whole id, and Prefix the start of one.
	ID, Prefix string
	// Tenant and Task point to "" for the runs that have none.
	Tenant, Task *string
	// Before picks runs that last began or ended before it.
	Before time.Time
	// Below, if set, picks the runs that come after that one in a list, for paging.
	Below string
	// Limit, if above 0, keeps that many of the newest.
	Limit int
}
