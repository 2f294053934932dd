package memory

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/airlock/airlock/abi"
)

// Bounds on one entry.
const (
	maxKeyBytes  = 128
	maxTextBytes = 8 << 10
	maxTags      = 8
	maxTagBytes  = 64
	maxPriority  = 9
)

// A Status says whether a version of an entry holds.
type Status string

// The statuses.
const (
	Valid      Status = "valid"
	Updated    Status = "updated" // a later version has replaced it
	Deprecated Status = "deprecated"
)

// A Source is the agent that did something. The zero value is the operator.
type Source struct {
	// Agent is a name that the agent may have chosen itself. AgentID cannot be forged.
	Agent   string `json:"agent,omitempty"`
	AgentID string `json:"agent_id,omitempty"`
	Run     string `json:"run,omitempty"`
	Path    string `json:"path,omitempty"`
}

// String quotes the name, so that no agent passes for the operator.
func (s Source) String() string {
	if s == (Source{}) {
		return "the operator"
	}
	return fmt.Sprintf("agent %q at %s of run %s", s.Agent, s.Path, s.Run)
}

// Content is what a writer chooses of an entry.
type Content struct {
	Text string   `json:"text,omitempty"`
	Tags []string `json:"tags,omitempty"`
	// Priority is from 0 to 9. A higher one ranks higher.
	Priority int       `json:"priority,omitempty"`
	Expires  time.Time `json:"expires,omitzero"`
}

// An Entry is one version of what is remembered under a key.
type Entry struct {
	// ID is the store's own number for this version. It rises with each write,
	// in any place, so guests never see it.
	ID int64 `json:"-"`
	Place
	Key     string `json:"key"`
	Version int64  `json:"version"`
	Status  Status `json:"status"`
	Content
	Source Source `json:"source"`
	// Time is when this version was written, and Confirmed when someone last
	// stood by it. All times are in whole milliseconds.
	Time      time.Time `json:"time"`
	Confirmed time.Time `json:"confirmed"`
	// Archived says that search and recall leave the entry out, as cold or expired.
	Archived bool `json:"archived,omitempty"`
	// Expired, and Stale for an entry that needs reconfirming, hold as of the read.
	Expired bool `json:"expired,omitempty"`
	Stale   bool `json:"stale,omitempty"`
}

func (e Entry) holds() bool { return e.Status == Valid && !e.Expired }

// An Action is a kind of change.
type Action string

// The actions.
const (
	Write     Action = "write"     // makes a new version
	Confirm   Action = "confirm"   // says that the current version still holds
	Deprecate Action = "deprecate" // makes a version that says that the entry no longer holds
)

// A Change is what a writer asks for.
type Change struct {
	Action Action `json:"action"`
	Place
	Key string `json:"key"`
	// Base is the version that the change was made for, or 0 for a new key.
	Base int64 `json:"base"`
	// Content is only for [Write].
	Content
}

// checked returns the change as it is stored.
func (c Change) checked(now time.Time) (_ Change, err error) {
	if c.Place, err = c.narrowed(); err != nil {
		return c, err
	}
	if err := checkLabel("the key", c.Key, maxKeyBytes); err != nil {
		return c, err
	}
	if c.Tags, err = checkedTags(c.Tags); err != nil {
		return c, err
	}
	c.Expires = c.Expires.UTC().Truncate(time.Millisecond)
	switch {
	case c.Base < 0:
		return c, abi.Errorf(abi.BadRequest, "the version is negative")
	case c.Action == Write:
		return c, c.check(now)
	case c.Action != Confirm && c.Action != Deprecate:
		return c, abi.Errorf(abi.BadRequest, "the action %.40q is not write, confirm or deprecate", c.Action)
	case c.Text != "" || len(c.Tags) > 0 || c.Priority != 0 || !c.Expires.IsZero():
		return c, abi.Errorf(abi.BadRequest, "%s takes a key and a version, and no text, tags, priority or expiry", c.Action)
	}
	return c, nil
}

func (c Content) check(now time.Time) error {
	switch {
	case len(c.Text) > maxTextBytes:
		return abi.Errorf(abi.TooLarge, "the text has %d bytes, and an entry holds at most %d", len(c.Text), maxTextBytes)
	case strings.TrimSpace(c.Text) == "":
		return abi.Errorf(abi.BadRequest, "the text is empty")
	case !utf8.ValidString(c.Text) || strings.ContainsRune(c.Text, 0):
		return abi.Errorf(abi.BadRequest, "the text must be UTF-8, with no zero byte")
	case c.Priority < 0 || c.Priority > maxPriority:
		return abi.Errorf(abi.BadRequest, "the priority must be from 0 to %d", maxPriority)
	case !c.Expires.IsZero() && (!c.Expires.After(now) || c.Expires.Year() > 9999):
		return abi.Errorf(abi.BadRequest, "the expiry must be in the future, and before the year 10000")
	}
	return nil
}

func checkLabel(what, label string, maxBytes int) error {
	if strings.TrimSpace(label) == "" || len(label) > maxBytes || !utf8.ValidString(label) || strings.ContainsFunc(label, unicode.IsControl) {
		return abi.Errorf(abi.BadRequest, "%s must be 1 to %d bytes of text, with no control character", what, maxBytes)
	}
	return nil
}

func checkedTags(tags []string) (folded []string, err error) {
	if len(tags) > maxTags {
		return nil, abi.Errorf(abi.TooLarge, "there are %d tags, and the limit is %d", len(tags), maxTags)
	}
	for _, tag := range tags {
		if err := checkLabel("a tag", tag, maxTagBytes); err != nil {
			return nil, err
		}
		folded = append(folded, strings.ToLower(strings.TrimSpace(tag)))
	}
	slices.Sort(folded)
	return slices.Compact(folded), nil
}

// A Verdict is the state of a proposal.
type Verdict string

// The verdicts.
const (
	Pending  Verdict = "pending"
	Accepted Verdict = "accepted"
	Rejected Verdict = "rejected"
)

// A Proposal is a change to long-term memory that an agent has asked for.
type Proposal struct {
	ID string `json:"id"`
	Change
	Source Source `json:"source"`
	// FromTask is the task in which it was made.
	FromTask string    `json:"from_task,omitempty"`
	Time     time.Time `json:"time"`
	Verdict  Verdict   `json:"verdict"`
	// Version is the entry's, once the proposal is accepted.
	Version int64 `json:"version,omitempty"`
}
