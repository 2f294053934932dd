package cluster

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/airlock/airlock/internal/lineage"
)

// These names are in Temporal's histories, so they never change.
const (
	instanceWorkflow = "airlock.instance"
	runActivity      = "airlock.run"
	endActivity      = "airlock.end"
	// handedOver is the type of the error with which a worker that shuts down gives an instance up.
	handedOver = "airlock.handed_over"
)

const (
	// maxLosses is how often an instance may lose its worker.
	maxLosses = 10
	// forever stands where Temporal wants a timeout. An instance has its own, which spares waits for people.
	forever = 10 * 365 * 24 * time.Hour
	// callTimeout bounds one call to Temporal, so that letters are still read while it is down.
	callTimeout = 5 * time.Second
)

// An order is a workflow's input.
type order struct {
	Ticket    ticket        `json:"ticket"`
	Queue     string        `json:"queue"`
	Heartbeat time.Duration `json:"heartbeat"`
}

// queueFor keeps roots apart, so that a worker can take children while it has no room for new runs.
func (c *Cluster) queueFor(workspace string, roots bool) string {
	queue := c.options.Queue + "/children"
	if roots {
		queue = c.options.Queue + "/runs"
	}
	if workspace != "" {
		queue += "/" + workspace
	}
	return queue
}

// superviseInstance has an instance run to its end. If it is cancelled, or loses too many
// workers, any worker ends it: its account must be closed, and its children stopped.
func superviseInstance(ctx workflow.Context, o order) error {
	options := workflow.ActivityOptions{
		TaskQueue: o.Queue, HeartbeatTimeout: o.Heartbeat, StartToCloseTimeout: forever, WaitForCancellation: true,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: 100 * time.Millisecond, MaximumInterval: 10 * time.Second, MaximumAttempts: maxLosses, NonRetryableErrorTypes: []string{handedOver}},
	}
	var err error
	for again := true; again; again = isHandover(err) && ctx.Err() == nil {
		if err = workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), runActivity, o.Ticket).Get(ctx, nil); err == nil {
			return nil
		}
	}
	cancelled := ctx.Err() != nil
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	options.TaskQueue, options.RetryPolicy = "", &temporal.RetryPolicy{MaximumInterval: time.Minute}
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), endActivity, o.Ticket, cancelled).Get(ctx, nil)
}

func isHandover(err error) bool {
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	return ok && failure.Type() == handedOver
}

func (c *Cluster) workflowID(t ticket) string { return c.options.Queue + "/" + t.key() }

// enqueue makes sure that the instance has a workflow, which is cancelled if the instance is to stop.
func (c *Cluster) enqueue(ctx context.Context, t ticket, stop bool) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := c.temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: c.workflowID(t), TaskQueue: c.options.Queue, WorkflowTaskTimeout: min(c.options.Heartbeat, 10*time.Second),
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
	}, instanceWorkflow, order{t, c.queueFor(t.Workspace, t.Path == lineage.Root), c.options.Heartbeat})
	if err == nil && stop {
		err = c.temporal.CancelWorkflow(ctx, c.workflowID(t), "")
	}
	return err
}

// isRefusal reports an error of Temporal's that waiting will not mend.
func isRefusal(err error) bool {
	_, noNamespace := errors.AsType[*serviceerror.NamespaceNotFound](err)
	_, denied := errors.AsType[*serviceerror.PermissionDenied](err)
	_, invalid := errors.AsType[*serviceerror.InvalidArgument](err)
	return noNamespace || denied || invalid
}
