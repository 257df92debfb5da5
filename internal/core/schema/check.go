package schema

import (
	"context"
	"errors"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Limits on the memory of one check, besides the answer itself. Bytes are estimates.
const (
	maxHeldBytes       = 512 << 20
	maxHeldMisses      = 1000
	maxRememberedBytes = 64 << 20

	subschemaBytes = 4 << 10 // mostly stack
	entryBytes     = 128     // an error, or an entry of a map
	stringBytes    = 16
)

var errTooDeep = errors.New("the check needs too much memory; ask for a flatter or smaller answer, or shorten the schema's chains of $ref")

// A check is the state of the validation of one answer.
type check struct {
	ctx        context.Context
	byteLimit  int
	matchLimit time.Duration
	steps      int
	open       holding
	// verdicts holds no misses for a match.
	verdicts        map[visit][]miss
	rememberedBytes int
}

// A holding is what the subschemas that are being applied have between them.
type holding struct {
	answerDepth, bytes, misses int
}

// A visit is a subschema and the address of an object or array in the answer.
type visit struct {
	guard *guard
	value uintptr
}

// step ends the check if its time is up.
func (c *check) step() {
	c.steps++
	if err := c.ctx.Err(); err != nil {
		panic(err)
	}
}

func (c *check) hold(bytes int) {
	if c.open.bytes += bytes; c.open.bytes > c.byteLimit {
		panic(errTooDeep)
	}
}

// report hands misses to the enclosing subschema, which keeps them until it ends.
func (c *check) report(misses []miss) *jsonschema.ValidationError {
	if c.open.misses >= maxHeldMisses {
		return unlisted
	}
	c.open.misses += len(misses)
	return summarize(misses...)
}

// remember keeps a verdict, with the deepest of its misses.
func (c *check) remember(v visit, misses []miss) {
	if c.rememberedBytes > maxRememberedBytes {
		return
	}
	c.verdicts[v] = nil
	c.rememberedBytes += entryBytes
	if len(misses) > 0 {
		c.verdicts[v] = []miss{misses[0]}
		c.rememberedBytes += entryBytes + len(misses[0].place)*stringBytes
	}
}
