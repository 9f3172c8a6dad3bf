package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/datasets"
)

func verifyCommand() *cobra.Command {
	var workers int
	cmd := &cobra.Command{
		Use:   "verify STORE",
		Short: "Check that a store is whole",
		Long: `Check every checksum in a store, and that its graphs and tables are sound. Print
its fingerprint, which is the same for two stores exactly when their content is.`,
		Example: "  edgefeed verify cora.store",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if datasets.IsSampleStore(args[0]) {
				return withSampleStore(args[0], func(t *datasets.SampleTable) (err error) {
					if err = t.Verify(cmd.Context()); err == nil {
						_, err = fmt.Fprintln(cmd.OutOrStdout(), "ok", t.Summary.Fingerprint)
					}
					return err
				})
			}
			bar := newProgress(cmd.ErrOrStderr())
			summary, err := datasets.Verify(cmd.Context(), args[0], datasets.Options{Workers: workers, Progress: bar.show})
			if bar.clear(); err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "ok", summary.Fingerprint)
			return err
		},
	}
	cmd.Flags().IntVar(&workers, "workers", 0, "use `N` threads (default: one for each CPU)")
	return cmd
}
