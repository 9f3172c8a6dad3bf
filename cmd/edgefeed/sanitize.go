package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/datasets/rows"
	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/internal/plaintext"
	"github.com/edgefeed/edgefeed/internal/rowfile"
)

func sanitizeCommand() *cobra.Command {
	var f bagFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "sanitize ROWS --table COL=N ...",
		Short: "Check id columns against the sizes of their tables",
		Long: `Check id columns against the sizes of their tables, and mend them.

ROWS is CSV, TSV, JSON Lines, Parquet or Arrow. A bag is a list, a single id or an
empty cell. An index is bad unless it is from 0 to N-1, or -1 for a pruned row.

The report counts each table's indices and bad indices, and places the first. If a
table with the policy error has one, the command then fails. -o writes all columns,
with the ids mended, in the format that its extension names.`,
		Example: `  edgefeed sanitize clicks.csv --table user=1000 --table tags=50
  edgefeed sanitize clicks.parquet --table C1..C26=100000 --on-bad hash --on-bad C3=drop -o clean.parquet`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			format, err := rowfile.FormatOf(f.output)
			if err != nil && cmd.Flags().Changed("output") {
				return usagef("-o: %w", err)
			}
			s := &sanitizer{}
			err = f.read(cmd, args[0], false, func(r *bagReader) error {
				if s.bagReader = r; f.output == "" {
					return s.run(cmd)
				}
				return writeOutput(f.output, func(file *os.File) error { return s.copyTo(cmd, file, format) })
			})
			if err == nil || errors.Is(err, s.refused) {
				return cmp.Or(s.print(cmd.OutOrStdout(), asJSON), err)
			}
			return err
		},
	}
	f.register(cmd, "`COL=N`: an id column, or a range A..B of them, and the rows of its table")
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "a `FILE` for the mended rows: .csv, .tsv, .jsonl, .parquet or .arrow")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

// sanitizer is one run of the command.
type sanitizer struct {
	*bagReader
	reports []tableReport
	// refused is the first bad index under the policy error. Counting goes on after it.
	refused error
	// out is nil without -o. Its column i is a chunk's column from[i].
	out  rowfile.Writer
	from []int
}

type tableReport struct {
	Name    string           `json:"name"`
	Rows    int64            `json:"rows"`
	Indices int64            `json:"indices"`
	Bad     int64            `json:"bad"`
	Policy  embedding.Policy `json:"policy"`
	First   *firstFault      `json:"first,omitempty"`
}

type firstFault struct {
	Where    string `json:"where"`
	Bag      int64  `json:"bag"`
	Position int64  `json:"position"`
	Value    int64  `json:"value"`
}

func (s *sanitizer) run(cmd *cobra.Command) error {
	for t, table := range s.tables {
		if table.Name != s.fields[t].Name {
			return usagef("--table has the column %q twice", s.fields[t].Name)
		}
		s.reports = append(s.reports, tableReport{Name: table.Name, Rows: table.Rows, Policy: table.OnBad})
	}
	err := s.eachChunk(cmd, s.sanitize)
	return cmp.Or(err, s.refused)
}

func (s *sanitizer) sanitize(chunk *rows.Chunk) error {
	bags := s.bagsOf(chunk, 0, chunk.Rows)
	report, err := s.Sanitize(bags)
	if _, refused := errors.AsType[*embedding.IndexError](err); err != nil && !refused {
		return err
	}
	s.refused = cmp.Or(s.refused, s.refusal(err, report, chunk, 0))
	for t := range s.reports {
		s.reports[t].Indices += int64(len(chunk.Columns[t].Ints))
	}
	for t, found := range report.Features {
		if total := &s.reports[t]; found.Bad > 0 {
			total.Bad += found.Bad
			total.First = cmp.Or(total.First, &firstFault{chunk.Where(int(found.Bag)), s.done + found.Bag, found.Position, found.Value})
		}
	}
	if s.out == nil || s.refused != nil {
		return nil
	}
	return s.write(chunk, bags)
}

// copyTo is run, writing every column to a file too.
func (s *sanitizer) copyTo(cmd *cobra.Command, file *os.File, format rowfile.Format) (err error) {
	written := s.Fields()
	for i := range written {
		field := &written[i]
		at := slices.IndexFunc(s.fields, func(f rows.Field) bool { return f.Position == field.Position })
		if at >= 0 {
			// Text may have lists further down than the rows that gave the columns their types.
			list := field.List || field.Type == rows.Text || !s.Typed() && format > rowfile.JSONLines
			if slices.ContainsFunc(s.fields[at+1:], func(f rows.Field) bool { return f.Position == field.Position }) {
				return usagef("with -o, the column %q can have only one use", field.Name)
			}
			*field = s.fields[at]
			field.List = list
		} else {
			// As text, values keep their spelling.
			if field.Type == rows.Time || format < rowfile.JSONLines && !field.List {
				field.Type = rows.Text
			}
			at, s.fields = len(s.fields), append(s.fields, *field)
		}
		s.from = append(s.from, at)
	}
	if s.out, err = format.NewWriter(file, written, s.HasHeader()); err != nil {
		return err
	}
	if err := s.run(cmd); err != nil {
		return err
	}
	return s.out.Close()
}

// write adds a chunk to the output, with sanitized bags in place of its own.
func (s *sanitizer) write(chunk *rows.Chunk, bags *embedding.Bags) error {
	columns := slices.Clone(chunk.Columns)
	for t, at := range s.weightsAt {
		ids := rows.Column{Ints: bags.Indices, Offsets: bags.Offsets[t*chunk.Rows:][:chunk.Rows+1]}
		if columns[t] = ids; at == 0 || s.tables[t].OnBad != embedding.Drop {
			continue
		}
		// The bags' weights are only float32. The file's follow the ids that were kept.
		weights, kept := rows.Column{}, ids.Ints[ids.Offsets[0]:ids.Offsets[chunk.Rows]]
		for i, id := range chunk.Columns[t].Ints {
			if n := len(weights.Floats); n < len(kept) && kept[n] == id {
				weights.Floats = append(weights.Floats, chunk.Columns[at].Floats[i])
			}
		}
		for _, offset := range ids.Offsets {
			weights.Offsets = append(weights.Offsets, offset-ids.Offsets[0])
		}
		columns[at] = weights
	}
	mended := *chunk
	mended.Columns = make([]rows.Column, len(s.from))
	for i, at := range s.from {
		mended.Columns[i] = columns[at]
	}
	return s.out.Write(&mended)
}

func (s *sanitizer) print(w io.Writer, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(w).Encode(struct {
			Samples int64         `json:"samples"`
			Tables  []tableReport `json:"tables"`
		}{s.done, s.reports})
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "table\trows\tindices\tbad\tpolicy\tfirst")
	for _, r := range s.reports {
		first := "none"
		if r.First != nil {
			first = fmt.Sprintf("%d at %s", r.First.Value, plaintext.Message(r.First.Where))
		}
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%v\t%s\n", plaintext.Append(nil, []byte(r.Name)), r.Rows, r.Indices, r.Bad, r.Policy, first)
	}
	return table.Flush()
}
