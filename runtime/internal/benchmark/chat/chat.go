// Package chat holds the inputs and outputs of the guest that talks to a model.
package chat

import "github.com/airlock/airlock/abi"

// A Conversation is known in advance, so that a guest can encode it before it is timed.
type Conversation struct {
	Messages []abi.Message `json:"messages"`
	// Calls has the number of messages that each call sends.
	Calls []int `json:"calls"`
}

// A Team is the instructions of a lead and of its children, and the lead's goal.
type Team struct {
	Lead  string `json:"lead"`
	Child string `json:"child"`
	Goal  string `json:"goal"`
}

// Output has the model's last reply.
type Output struct {
	Answer string `json:"answer"`
}
