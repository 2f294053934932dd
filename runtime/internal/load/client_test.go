package load

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/server"
	"github.com/airlock/airlock/runtime/tenant"
)

// A client speaks for one tenant.
type client struct {
	http               *http.Client
	url, tenant, token string
}

type refusal struct {
	Code, Message string
}

func (r *refusal) Error() string { return r.Code + ": " + r.Message }

func (c client) do(ctx context.Context, method, path string, body []byte, reply any) error {
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	if method == http.MethodPost {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode >= http.StatusBadRequest {
		refused := struct{ Error *refusal }{&refusal{response.Status, string(text)}}
		_ = json.Unmarshal(text, &refused)
		return refused.Error
	}
	return json.Unmarshal(text, reply)
}

func (c client) upload(ctx context.Context, name string, module []byte) error {
	return c.do(ctx, http.MethodPut, "/v1/agents/"+name, module, new(tenant.Agent))
}

// run starts a run, and waits for its result.
func (c client) run(ctx context.Context, request tenant.Request) (abi.Result, error) {
	body, _ := json.Marshal(request)
	var run server.Run
	err := c.do(ctx, http.MethodPost, "/v1/runs", body, &run)
	for err == nil && run.Result == nil {
		err = c.do(ctx, http.MethodGet, "/v1/runs/"+run.ID+"?wait=1m", nil, &run)
	}
	if err != nil {
		return abi.Result{}, err
	}
	return *run.Result, nil
}

// ask runs the good agent, and wants its own question back.
func (c client) ask(ctx context.Context, number int64) error {
	question := fmt.Sprint(c.tenant, " asks question ", number)
	result, err := c.run(ctx, tenant.Request{Agent: goodAgent, Brief: abi.Brief{Goal: question}})
	if err == nil && (!result.OK || result.Conclusion != question) {
		return fmt.Errorf("%q ended as %s with %q: %v", question, result.Status, result.Conclusion, result.Failure) //nolint:errorlint // it may be nil
	}
	return err
}
