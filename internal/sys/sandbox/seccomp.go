package sandbox

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"
	"strings"
)

// An abi holds the numbers by which Linux knows a processor, and two of its system calls.
type abi struct{ audit, socket, socketpair uint32 }

var abis = map[string]abi{"amd64": {0xc000003e, 41, 53}, "arm64": {0xc00000b7, 198, 199}}

// An instruction of classic BPF. A comparison skips IfTrue or IfFalse instructions.
type instruction struct {
	Code            uint16
	IfTrue, IfFalse uint8
	Value           uint32
}

// socketFilter keeps a program from every Unix socket but a connected pair of its
// own. A read-only mount does not stop a connection, and a filter cannot see a path.
func (a abi) socketFilter() []instruction {
	const (
		load, and, equals, atLeast, answer = 0x20, 0x54, 0x15, 0x35, 0x06
		// Offsets in struct seccomp_data.
		call, processor, family, kind = 0, 4, 16, 24
		// The answers. To refuse is to fail with EPERM.
		allow, refuse, kill = 0x7fff0000, 0x00050001, 0x80000000

		firstX32Call, ioUringSetup            = 0x40000000, 425
		unixFamily, kindMask, stream, packets = 1, 0xf, 1, 5
	)
	when := func(comparison uint16, value, verdict uint32) []instruction {
		return []instruction{{comparison, 0, 1, value}, {answer, 0, 0, verdict}}
	}
	onCall := func(number uint32, body ...[]instruction) []instruction {
		steps := slices.Concat(body...)
		return slices.Insert(steps, 0, instruction{equals, 0, uint8(len(steps)), number})
	}
	do := func(code uint16, value uint32) []instruction { return []instruction{{code, 0, 0, value}} }
	return slices.Concat(
		// Another instruction set has other numbers for the same calls.
		do(load, processor), []instruction{{equals, 1, 0, a.audit}}, do(answer, kill),
		do(load, call), when(atLeast, firstX32Call, refuse),
		// A ring makes sockets with no system call.
		when(equals, ioUringSetup, refuse),
		onCall(a.socket, do(load, family), when(equals, unixFamily, refuse), do(answer, allow)),
		// One of a pair for datagrams can still send to any path.
		onCall(a.socketpair, do(load, kind), do(and, kindMask), when(equals, stream, allow), when(equals, packets, allow), do(answer, refuse)),
		do(answer, allow),
	)
}

// withSocketFilter adds the filter to a command line of bubblewrap, which takes one
// only from a descriptor. That is a pipe, since a child might rewrite a file.
func withSocketFilter(bubblewrap []string) ([]string, error) {
	numbers, known := abis[runtime.GOARCH]
	if !known {
		return nil, fmt.Errorf("it can close Unix sockets only on amd64 and arm64, not on %s", runtime.GOARCH)
	}
	program, err := binary.Append(nil, binary.LittleEndian, numbers.socketFilter())
	var escaped strings.Builder
	for _, b := range program {
		fmt.Fprintf(&escaped, `\%o`, b)
	}
	const feed = `{ printf "$0" | exec "$@" 9<&0 <&8 8<&-; } 8<&0`
	return slices.Concat([]string{"/bin/sh", "-c", feed, escaped.String(), bubblewrap[0], "--seccomp", "9"}, bubblewrap[1:]), err
}
