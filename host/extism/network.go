package extism

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	sdk "github.com/extism/go-sdk"

	"github.com/airlock/airlock/abi"
)

const maxRedirects = 10

// network is a plugin's HTTP. Unlike the SDK's, it checks the host of every redirect.
type network struct {
	hosts   []string
	maxBody int64
}

func newNetwork(m *manifest) network { return network{m.AllowedHosts, int64(m.Memory.MaxHTTPBytes)} }

func (n network) function() sdk.HostFunction {
	offset := sdk.ValueTypePTR
	return ownFunction("http_request", []sdk.ValueType{offset, offset}, []sdk.ValueType{offset},
		func(ctx context.Context, current *sdk.CurrentPlugin, stack []uint64) {
			response, body, err := n.fetch(ctx, take(current, stack[0]), take(current, stack[1]))
			must(err)
			// The SDK's http_status_code and http_headers read these.
			plugin := ctx.Value(sdk.PluginCtxKey("plugin")).(*sdk.Plugin)
			plugin.LastStatusCode, plugin.LastResponseHeaders = response.status, response.headers
			stack[0], err = current.Alloc(uint64(len(body)))
			if must(err); len(body) > 0 && (stack[0] == 0 || !current.Memory().Write(uint32(stack[0]), body)) {
				must(errors.New("the HTTP response does not fit in the plugin's memory"))
			}
		})
}

type responseHead struct {
	status  int
	headers map[string]string
}

func (n network) fetch(ctx context.Context, encoded, content []byte) (head responseHead, body []byte, err error) {
	var asked sdk.HttpRequest
	if err := json.Unmarshal(encoded, &asked); err != nil {
		return head, nil, fmt.Errorf("the plugin's HTTP request is malformed: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, strings.ToUpper(cmp.Or(asked.Method, http.MethodGet)), asked.Url, bytes.NewReader(content))
	if err == nil {
		err = n.check(request.URL)
	}
	if err != nil {
		return head, nil, withoutURL(err)
	}
	for name, value := range asked.Headers {
		request.Header.Set(name, value)
	}
	response, err := (&http.Client{CheckRedirect: n.checkRedirect}).Do(request)
	if err != nil {
		return head, nil, withoutURL(err)
	}
	defer func() { _ = response.Body.Close() }()
	if body, err = io.ReadAll(io.LimitReader(response.Body, n.maxBody+1)); int64(len(body)) > n.maxBody {
		err = abi.Errorf(abi.TooLarge, "the plugin's HTTP response is over %s (max_http_response_bytes)", abi.Size(n.maxBody))
	}
	head = responseHead{response.StatusCode, map[string]string{}}
	for name, values := range response.Header {
		head.headers[strings.ToLower(name)] = strings.Join(values, ",")
	}
	return head, body, err
}

// withoutURL keeps a key that the plugin put in a query from the agent, which sees errors.
func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("the plugin's HTTP request failed: %w", wrapper.Err)
	}
	return err
}

func (n network) checkRedirect(next *http.Request, earlier []*http.Request) error {
	if len(earlier) > maxRedirects {
		return fmt.Errorf("it was redirected more than %d times", maxRedirects)
	}
	return n.check(next.URL)
}

// check does not use the code abi.Denied, which promises that the call changed
// nothing and that a grant could allow it.
func (n network) check(target *url.URL) error {
	name := strings.ToLower(target.Hostname())
	if !slices.ContainsFunc(n.hosts, func(pattern string) bool { return doublestar.MatchUnvalidated(strings.ToLower(pattern), name) }) {
		return fmt.Errorf("the host %.200q is not among the plugin's allowed_hosts", name)
	}
	return nil
}
