package sdk

// Native turns an agent into a function that the runtime's Lead runs in the
// host's own process, outside the sandbox.
func Native[In, Out any](agent func(*Run, In) (Out, error)) func(send func(request []byte) (reply []byte)) {
	return func(send func([]byte) []byte) { Serve(send, agent) }
}
