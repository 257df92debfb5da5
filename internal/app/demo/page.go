package demo

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
)

// Show is Run with the page open from the start, and a last scene for the person
// to step into. It gives the page's link to open, and goes on until ctx ends.
func Show(ctx context.Context, root string, w io.Writer, open func(link string)) error {
	return stage(ctx, root, w, func(d *demo) error {
		serving, stop := context.WithCancel(ctx)
		defer stop()
		server := d.world.Command(serving, d.gateway, "ui", "--no-open", "--quiet")
		var complaint strings.Builder
		server.Stderr = &complaint
		printed, err := server.StdoutPipe()
		if err != nil {
			return err
		}
		if err := server.Start(); err != nil {
			return err
		}
		link, err := bufio.NewReader(printed).ReadString('\n')
		if err == nil {
			d.printf("The page is at %s\n", link)
			open(strings.TrimSpace(link))
			if err := play(ctx, append(d.story(), d.team)...); err != nil {
				stop()
				_ = server.Wait() // It was killed.
				return err
			}
			d.printf("   The page is at %s   Press Ctrl-C to end the demo.\n", link)
		}
		// Ctrl-C reaches the server too, which may end before ctx does.
		if err := server.Wait(); err != nil && ctx.Err() == nil {
			return fmt.Errorf("the page's server ended: %w\n%s", err, &complaint)
		}
		d.printf(closing)
		return nil
	})
}
