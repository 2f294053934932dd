package openai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

// A complaint is an error in the server's own words, which may hold secrets.
type complaint struct {
	message string
	// codes are the error's code and type.
	codes string
	// param is the request field that the server blames.
	param string
	// status is the HTTP status, or else the one that the error names, or 0.
	status int
	// header is nil for an error inside a successful response.
	header http.Header
}

func (c *complaint) Error() string { return "the server reported an error" }

func (c *complaint) searchText() string { return strings.ToLower(c.message + " (" + c.codes + ")") }

func isComplaint(err error) bool {
	_, is := errors.AsType[*complaint](err)
	return is
}

// errorObject has the fields of every common server's errors.
type errorObject struct {
	Error, Message, Detail    rawValue
	Code, Type, Status, Param rawValue
	// Loc and Msg come from servers built on FastAPI.
	Loc, Msg rawValue
}

// parseComplaint accepts any body.
func parseComplaint(body []byte) *complaint {
	c := &complaint{}
	value := rawValue(bytes.TrimSpace(body))
	// Servers nest the message up to four deep, as in {"message":{"detail":[{"msg":…}]}}.
	for range 4 {
		object, ok := decodeErrorObject(value)
		if !ok {
			break
		}
		c.addCodes(object)
		if object.Msg != nil {
			c.message = strings.TrimSpace(string(object.Loc) + " " + object.Msg.text())
			return c
		}
		inner := object.inner()
		if inner == nil {
			break
		}
		value = inner
	}
	c.message = describeBody([]byte(value.text()))
	return c
}

// decodeErrorObject reads an object, or the first of a list as Gemini sends.
func decodeErrorObject(value rawValue) (errorObject, bool) {
	var objects [1]errorObject
	if bytes.HasPrefix(value, []byte("[")) {
		err := json.Unmarshal(value, &objects)
		return objects[0], err == nil
	}
	err := json.Unmarshal(value, &objects[0])
	return objects[0], err == nil
}

func (o errorObject) inner() rawValue {
	if bytes.HasPrefix(o.Error, []byte("{")) {
		return o.Error
	}
	for _, value := range []rawValue{o.Message, o.Detail, o.Error} {
		if value != nil {
			return value
		}
	}
	return nil
}

func (c *complaint) addCodes(object errorObject) {
	c.param = cmp.Or(object.Param.text(), c.param)
	for _, value := range []rawValue{object.Code, object.Type, object.Status} {
		code := value.text()
		if status, err := strconv.Atoi(code); err == nil && status >= 400 && status < 600 {
			c.status = status
		} else if code != "" {
			c.codes += code + " "
		}
	}
}

var htmlTitle = regexp.MustCompile(`(?is)<title[^>]*>([^<]*)`)

const htmlPage = "an HTML page"

// describeBody returns a body's text, or only the title of a web page.
func describeBody(body []byte) string {
	if !bytes.HasPrefix(body, []byte("<")) {
		return string(body)
	}
	if title := htmlTitle.FindSubmatch(body); title != nil {
		return htmlPage + " with the title " + string(title[1])
	}
	return htmlPage
}
