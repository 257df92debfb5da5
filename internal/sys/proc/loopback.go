package proc

import (
	"io"
	"net"
	"os"
	"strings"
)

// RelayKey is the variable from which a relay takes the key that it sends first.
const RelayKey = "DSH_GATEWAY_RELAY"

// Loopback starts the address of a relay to a TCP port, for a sandbox that closes Unix sockets.
const Loopback = "127.0.0.1:"

func dialRelay(address string) (net.Conn, error) {
	if !strings.HasPrefix(address, Loopback) {
		return Dial(address)
	}
	conn, err := net.Dial("tcp", address)
	if err == nil {
		_, err = io.WriteString(conn, os.Getenv(RelayKey))
	}
	return conn, err
}
