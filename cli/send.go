package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) send() *cobra.Command {
	var options seam.SendOptions
	var images []string
	var schema string
	var wait, stdin bool
	command := &cobra.Command{
		Use:   "send ID [TEXT]",
		Short: "Give a child another message",
		Long: `Give another message to a child that start or compare made, even if it has settled. The message
gets a turn of its own after the running one, unless you give --steer. It is safe on disk once
its id is printed. Without TEXT, the message is read from standard input.`,
		Example: `  dsh-gateway send 3f2a --wait "Now add a test for it"
  dsh-gateway send 3f2a --steer "Leave the vendor directory alone"`,
		Args: asInUsage,
	}
	flags := command.Flags()
	flags.BoolVar(&options.Steer, "steer", false, "join the running turn, instead of waiting for a turn of its own")
	flags.StringVar(&options.Key, "key", "", "send nothing if this `key` was used before")
	flags.StringVar(&schema, "schema", "", "make the answer to this message match the JSON Schema in this `file`")
	flags.BoolVar(&wait, "wait", false, "wait for the answer to this message, and print it")
	flags.BoolVar(&stdin, "stdin", false, "append standard input to the text")
	flags.StringArrayVar(&images, "image", nil, "attach an image `file`; may be repeated")
	command.RunE = a.asPerson(detached, func(ctx context.Context, me *seam.Caller, args []string) (err error) {
		var message seam.Message
		if message.Images, err = readImages(images); err != nil {
			return err
		}
		asked := seam.Request{Mode: seam.OneShot} // It is this one answer that is printed.
		if flags.Changed("schema") {
			if asked.Schema, err = readSchema(schema); err != nil {
				return err
			}
			options.Schema = &asked.Schema
		}
		if message.Text, err = readText(ctx, args[1:], stdin); err != nil {
			return err
		}
		receipt, err := me.Send(ctx, args[0], message, options)
		if err != nil {
			return err
		}
		warnOfUnreadInput(args[1:], stdin)
		if !wait {
			return a.report(receipt, func() error { return printText(receipt.MessageID + " " + receipt.Delivery) })
		}
		a.notef("%s: accepted message %s", receipt.ID, receipt.MessageID)
		answer, err := me.Answer(ctx, receipt)
		if err != nil {
			return err
		}
		child, err := me.Get(receipt.ID)
		child.Request.Schema, child.Request.Mode = asked.Schema, asked.Mode
		return cmp.Or(err, a.printResult(answer, child.Request), exitFor(answer))
	})
	return command
}
