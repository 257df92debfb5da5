package remote

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/remote/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/mirror"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/sandbox"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A farCopy keeps the child's directory here and its copy there the same.
type farCopy struct {
	link    *link
	source  *mirror.Source
	home    string // the user's own checkout, which source may be a worktree of
	project string
	stored  []string // objects that the far side has said it has
	ignored []string
	rules   *rules.Set
	bounds  sandbox.Bounds
	scratch string

	mu sync.Mutex
	// agreed is the tree that both sides had after the last exchange, and head their commit.
	agreed, head string
	recorded     func() (mirror.State, error) // nil but for the first delivery
}

func newFarCopy(ctx context.Context, spec driver.Spec, ignored []string) (*farCopy, error) {
	source, err := mirror.OpenSource(ctx, spec.Workspace, filepath.Join(spec.Scratch, "mirror"), spec.Env)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), driver.Errorf(driver.CodeInvalidRequest, "a far child works in a copy of a git checkout, and %s is in none (%v); run git init there, or use a local provider", spec.Workspace, err))
	}
	c := &farCopy{source: source, home: source.Top, ignored: ignored, scratch: spec.Scratch}
	if spec.Origin != "" {
		c.home = git.Top(spec.Origin)
	}
	if spec.Permission == driver.ProviderManaged {
		spec.Permission = driver.FullAccess // All of the worktree, and what comes back can reach no more.
	}
	if c.rules, err = rules.Read(spec); err != nil {
		return nil, err
	}
	var closed []string
	for _, rule := range c.rules.Paths {
		if pattern, _ := rule.Pattern(); !rule.Readable {
			closed = append(closed, protocol.Rebase(pattern, c.home, source.Top))
		}
	}
	c.project = source.Project(c.home, slices.Compact(slices.Sorted(slices.Values(closed))))
	c.bounds, err = sandbox.Restricted(spec, c.rules)
	return c, err
}

// notices names the restrictions that cannot follow the child. Those in the
// checkout's own files are sent with it, unless git ignores them.
func (c *farCopy) notices() []string {
	notices := c.rules.NoticesExcept(rules.Denials|rules.Asks, func(file string) bool {
		return (strings.HasPrefix(file, c.source.Top+"/") || strings.HasPrefix(file, c.home+"/")) && filepath.Base(file) != "settings.local.json"
	})
	if _, err := os.Stat(filepath.Join(c.home, ".worktreeinclude")); err == nil && len(c.ignored) == 0 {
		notices = append(notices, "The files that .worktreeinclude names stay on this machine. To send some, name them in the provider's sendFiles too.")
	}
	return notices
}

// record leaves out the files that the settings forbid the child to read.
func (c *farCopy) record(ctx context.Context) (mirror.State, error) {
	return c.source.State(ctx, c.ignored, func(file string) bool {
		reason, _ := c.bounds.Barred(filepath.Join(c.source.Top, file), false)
		return reason != ""
	})
}

// recordAhead does the first delivery's reading while the link is being made.
func (c *farCopy) recordAhead(ctx context.Context) (wait func()) {
	recorded := sync.OnceValues(func() (mirror.State, error) { return c.record(ctx) })
	c.recorded, wait = recorded, func() { _, _ = recorded() } // The delivery reports a failure.
	go wait()
	return wait
}

// deliver sends what has changed here.
func (c *farCopy) deliver(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	record := c.recorded
	if c.recorded = nil; record == nil {
		record = func() (mirror.State, error) { return c.record(ctx) }
	}
	state, err := record()
	if err != nil || state.Tree == c.agreed && state.Head == c.head {
		return err
	}
	update := protocol.Update{Chunk: protocol.Chunk{ID: newID()}, From: c.agreed, To: state}
	objects, err := c.unsent(ctx, state)
	if err == nil && len(objects) > 0 {
		update.Chunk, err = c.upload(ctx, update.ID, objects)
	}
	if err != nil {
		return err
	}
	// It is seen through, as neither side would otherwise know what the other has.
	if err = c.link.call(context.WithoutCancel(ctx), protocol.MethodUpdate, update, nil); err == nil {
		c.agreed, c.head = state.Tree, state.Head
	}
	return err
}

func (c *farCopy) unsent(ctx context.Context, state mirror.State) ([]string, error) {
	if !slices.ContainsFunc(state.Tips(), func(tip string) bool { return !slices.Contains(c.stored, tip) }) {
		return nil, nil
	}
	return c.source.Unsent(ctx, state, func(offered []string) ([]string, error) {
		var lacking protocol.Objects
		err := c.link.call(ctx, protocol.MethodLacks, protocol.Objects{IDs: offered}, &lacking)
		return lacking.IDs, err
	})
}

// upload sends a pack of the objects, but for its last chunk.
func (c *farCopy) upload(ctx context.Context, id string, objects []string) (last protocol.Chunk, _ error) {
	const worthSaying = 16 << 20
	pack, writer := io.Pipe()
	defer func() { _ = pack.Close() }()
	go func() { writer.CloseWithError(c.source.Pack(ctx, objects, writer)) }()
	for chunk := (protocol.Chunk{ID: id}); ; chunk.Offset += protocol.ChunkSize {
		var err error
		if chunk.Data, err = io.ReadAll(io.LimitReader(pack, protocol.ChunkSize)); err != nil || len(chunk.Data) < protocol.ChunkSize {
			return chunk, err
		}
		if err := c.link.call(ctx, protocol.MethodPut, chunk, nil); err != nil {
			return chunk, err
		}
		if chunk.Offset >= worthSaying {
			c.link.say(fmt.Sprintf("Sending the checkout to %s: %d MiB so far", c.link.welcome.Machine, chunk.Offset/worthSaying*(worthSaying>>20)))
		}
	}
}

// collect brings in what has changed there, and names what it has left out.
func (c *farCopy) collect(ctx context.Context) (leftOut []string, _ error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bounds.Level == driver.ReadOnly || c.agreed == "" {
		return nil, nil
	}
	// The whole change is fetched first, so that a lost machine leaves none of it.
	archive, err := os.CreateTemp(c.scratch, "change")
	if err != nil {
		return nil, err
	}
	defer func() { _, _ = archive.Close(), os.Remove(archive.Name()) }()
	asked, got := protocol.Changes{ID: newID(), From: c.agreed}, protocol.Changed{More: true}
	for ; got.More; asked.Offset += int64(len(got.Data)) {
		got = protocol.Changed{}
		if err := c.link.call(ctx, protocol.MethodChanges, asked, &got); err != nil || got.Tree == c.agreed {
			return nil, err
		}
		if asked.Offset > protocol.MaxChange || got.More && len(got.Data) == 0 {
			return nil, fmt.Errorf("%w: the change does not end", wire.ErrProtocol)
		}
		if _, err := io.Copy(archive, bytes.NewReader(got.Data)); err != nil {
			return nil, err
		}
	}
	if leftOut, err = c.apply(io.NewSectionReader(archive, 0, asked.Offset)); err == nil {
		c.agreed = got.Tree
	}
	return leftOut, err
}

func (c *farCopy) apply(archive io.Reader) (leftOut []string, err error) {
	changes, err := gzip.NewReader(archive)
	if err == nil {
		leftOut, err = mirror.Apply(io.LimitReader(changes, protocol.MaxChange), c.source.Top, c.barred)
	}
	if errors.Is(err, mirror.ErrHostile) || errors.Is(err, gzip.ErrHeader) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("%w: %w", wire.ErrProtocol, err)
	}
	return leftOut, err
}

// barred holds what comes back to what a local child could have written.
func (c *farCopy) barred(path string) string {
	if reason, ask := c.bounds.Barred(path, true); reason != "" && !ask {
		return reason
	}
	_, forbidden := c.bounds.Writable(path)
	return forbidden
}

func (c *farCopy) tree() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.agreed
}
