package ledger

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"io"
	"sync"
)

// joints say how to cut a joined event again. For each piece but the first they have its
// length, and by how much its number and its time in milliseconds exceed the former's.
type joints struct{ lengths, gaps, pauses []int64 }

// deflaters are kept, as each takes about a megabyte.
var deflaters = sync.Pool{New: func() any {
	deflater, _ := flate.NewWriter(nil, flate.HuffmanOnly) // The level is valid.
	return deflater
}}

// pack writes the three lists as varints, and deflates them, or they would outweigh the text.
func (j joints) pack() []byte {
	deflater := deflaters.Get().(*flate.Writer)
	defer deflaters.Put(deflater)
	var packed bytes.Buffer // It cannot fail.
	deflater.Reset(&packed)
	for _, list := range [][]int64{j.lengths, j.gaps, j.pauses} {
		var varints []byte
		for _, value := range list {
			varints = binary.AppendVarint(varints, value)
		}
		_, _ = deflater.Write(varints)
		_ = deflater.Flush() // Each list gets a code of its own.
	}
	_ = deflater.Close()
	return packed.Bytes()
}

// unpack returns no joints if they are damaged.
func unpack(packed []byte) joints {
	if packed == nil { // As for most events.
		return joints{}
	}
	varints, err := io.ReadAll(flate.NewReader(bytes.NewReader(packed)))
	if err != nil {
		return joints{}
	}
	var values []int64
	for value, size := binary.Varint(varints); size > 0; value, size = binary.Varint(varints) {
		values, varints = append(values, value), varints[size:]
	}
	n := len(values) / 3
	return joints{values[:n], values[n : 2*n], values[2*n:]}
}
