package adapter

import "example.invalid/wire"

type event struct {
	Kind   string
	Named  map[string][]struct{ Size int } `json:"by_name,omitempty"`
	hidden bool
}

func handle(conn *wire.Conn, method string, e event) {
	next := "first"
	switch e.Kind {
	case "a":
		next = "second"
	}
	if method == "ping" && e.Kind != "b" {
		var reply struct{ ID string }
		conn.Call(nil, next, nil, &reply)
	}
}
