package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// A runtime makes such calls for each agent that holds the grant "weather".
func ExampleFunc() {
	type place struct {
		City string `json:"city" jsonschema:"the city's name in English"`
	}
	weather := host.Func("weather", "Gives today's weather.", func(_ context.Context, at place) (string, error) {
		return "Rain in " + at.City + ".", nil
	})

	output, err := weather.Call(context.Background(), host.Call{Args: json.RawMessage(`{"city": "Bergen"}`)})
	if err != nil {
		panic(err)
	}
	fmt.Println(output.Text)

	_, err = weather.Call(context.Background(), host.Call{Args: json.RawMessage(`{"town": "Bergen"}`)})
	fmt.Println(errors.Is(err, abi.BadRequest))
	// Output:
	// Rain in Bergen.
	// true
}

// A tool gives its patterns their meaning. Here, each names a city.
func ExampleScope_Allows() {
	var grants host.Grants
	for _, party := range [][]string{{"weather(Oslo)", "weather(Bergen)"}, {"weather(Bergen)", "weather(Paris)"}} {
		list, err := host.ParseGrants(party)
		if err != nil {
			panic(err)
		}
		grants = append(grants, list)
	}

	scope := grants.Scope("weather") // what the tool gets as Call.Scope
	for _, city := range []string{"Oslo", "Bergen", "Paris"} {
		fmt.Println(city, scope.Allows(func(pattern string) bool { return pattern == city }))
	}
	// Output:
	// Oslo false
	// Bergen true
	// Paris false
}
