package testcase

import (
	"errors"
	"fmt"
	"sync"
)

// A queue hands out a case's replies, answers or tool outputs, and notes where the agent departs from them.
type queue[T any] struct {
	// what names the items, in the plural.
	what  string
	items []T

	mu       sync.Mutex
	taken    int
	problems []string
}

// next returns an item and its number, from 1. The request is for the message if none is left.
func (q *queue[T]) next(request string) (item T, number int, _ error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.taken++; q.taken <= len(q.items) {
		return q.items[q.taken-1], q.taken, nil
	}
	// An agent that keeps trying would fill the report.
	if q.taken == len(q.items)+1 {
		q.problems = append(q.problems, fmt.Sprintf("the %s ran out: the case has %d, and the agent wants another for %s", q.what, len(q.items), request))
	}
	return item, q.taken, errors.New("the case has no more " + q.what)
}

func (q *queue[T]) notef(format string, args ...any) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.problems = append(q.problems, fmt.Sprintf(format, args...))
}

// settle is for after the run.
func (q *queue[T]) settle() (departures, leftOver []string) {
	if q.taken < len(q.items) {
		leftOver = []string{fmt.Sprintf("%s are left over: the case has %d, and the agent took %d", q.what, len(q.items), q.taken)}
	}
	return q.problems, leftOver
}
