// Package rows reads tables of samples, chunk by chunk, from CSV, TSV and other
// delimited text, JSON Lines, Parquet and Arrow IPC: compressed or not, from one
// file, a folder of shards or standard input.
//
// The caller names the columns that it wants and the type of each. A value that
// does not have that type, or is missing, is an error that names its file and
// line. No row is ever dropped.
package rows

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/edgefeed/edgefeed/internal/infile"
)

// table is one open file.
type table interface {
	describe() *columns
	// read passes the rows to emit, until that returns false.
	read(fields []Field, emit func(*Chunk) bool) error
}

// columns describes a table.
type columns struct {
	fields []Field
	named  bool
	typed  bool
	// exact and folded list the positions of each name, and of each in lower case.
	// The first search makes them.
	exact, folded map[string][]int
}

func (s *columns) describe() *columns { return s }

func (s *columns) names() []string {
	names := make([]string, len(s.fields))
	for i, field := range s.fields {
		names[i] = field.Name
	}
	return names
}

// Reader reads one table, once. It is not safe for concurrent use.
type Reader struct {
	opt   Options
	paths []string
	first *columns
	name  string // of the file that first describes

	shard int // index in paths of the open file
	file  *infile.File
	table table
	used  bool
	blank int64
}

// Open opens a file, every data file in a folder, or standard input if path is
// "-". The format is told from the content.
func Open(path string, opt Options) (*Reader, error) {
	paths, err := infile.Shards(path)
	if err != nil {
		return nil, err
	}
	return OpenShards(paths, opt)
}

// OpenShards opens files that have the same columns as one table. Where they
// name their columns, the order may differ.
func OpenShards(paths []string, opt Options) (*Reader, error) {
	if len(paths) == 0 {
		return nil, errors.New("rows: no files to read")
	}
	return (&Reader{opt: opt, paths: paths}).start()
}

// NewReader reads a table from r. Messages call it name.
func NewReader(name string, r io.Reader, opt Options) (*Reader, error) {
	file, err := infile.Wrap(name, r)
	if err != nil {
		return nil, err
	}
	return (&Reader{opt: opt, paths: []string{infile.Stdin}, file: file}).start()
}

func (r *Reader) start() (*Reader, error) {
	if err := r.openShard(); err != nil {
		r.Close()
		return nil, err
	}
	r.first, r.name = r.table.describe(), r.file.Name
	return r, nil
}

// openShard opens the current shard or, if that is empty, the next that is not.
func (r *Reader) openShard() (err error) {
	for ; ; r.shard++ {
		if r.file == nil {
			if r.file, err = infile.Open(r.paths[r.shard], r.opt.Stdin); err != nil {
				return err
			}
		}
		r.table, err = openTable(r.file, &r.opt, r.first)
		last := r.shard == len(r.paths)-1
		if !errors.Is(err, infile.ErrEmpty) || last && r.first == nil {
			return err
		}
		r.opt.note("%s is empty", r.file.Name)
		if r.Close(); last {
			return nil
		}
	}
}

// openTable opens one file. like describes the first shard, if this is a
// later one.
func openTable(file *infile.File, opt *Options, like *columns) (table, error) {
	switch {
	case file.Members != nil:
		return nil, fmt.Errorf("%s: the archive has %d files; unpack it and name the file or folder to read", file.Name, len(file.Members))
	case file.StartsWith("PAR1\x15"), file.StartsWith("PARE\x15"):
		return openParquet(file, opt)
	case file.StartsWith("ARROW1\x00"), file.StartsWith("\xff\xff\xff\xff"):
		return openArrow(file, opt)
	}
	text, err := openText(file, opt)
	if err != nil {
		return nil, err
	}
	if text.isJSON() {
		return openJSONLines(text)
	}
	return openDelimited(text, like)
}

// Close releases the open file.
func (r *Reader) Close() {
	if r.file != nil {
		r.file.Close()
	}
	r.file, r.table = nil, nil
}

// Name returns what messages call the table's first file.
func (r *Reader) Name() string { return r.name }

// HasHeader reports whether the file names its columns. If not, their names are
// their positions.
func (r *Reader) HasHeader() bool { return r.first.named }

// Typed reports whether the file states its columns' types, as Parquet and Arrow do.
func (r *Reader) Typed() bool { return r.first.typed }

// Fields returns every column, as a nullable field of the type that the file
// gives it. In text that is the type of its first rows, and never a list.
func (r *Reader) Fields() []Field { return slices.Clone(r.first.fields) }

// Blank counts the rows so far that were passed over for having nothing but empty cells.
func (r *Reader) Blank() int64 { return r.blank }

// Field returns a column as a field of the given type, neither nullable nor a
// list. column is a name, in any case if that is unambiguous, or else a position
// counted from 0.
func (r *Reader) Field(column string, as Type) (Field, error) {
	at, err := r.first.find(column)
	if err != nil {
		position, notNumber := strconv.Atoi(column)
		if notNumber != nil || position < 0 || position >= len(r.first.fields) {
			return Field{}, fmt.Errorf("%s: %w", r.name, err)
		}
		at = position
	}
	return Field{Name: r.first.fields[at].Name, Position: at, Type: as}, nil
}

// Select returns some of Fields. Each column is as in Field, or is "a..b" for a, b and
// all between, or "a.." to go on to the last.
func (r *Reader) Select(columns ...string) (fields []Field, err error) {
	all := r.first.fields
	for _, column := range columns {
		first, err := r.Field(column, Text)
		last := first
		if from, to, isRange := strings.Cut(column, ".."); err != nil && isRange {
			var lastErr error
			first, err = r.Field(from, Text)
			last, lastErr = r.Field(cmp.Or(to, strconv.Itoa(len(all)-1)), Text)
			if err = cmp.Or(err, lastErr); err == nil && last.Position < first.Position {
				err = fmt.Errorf("%s: the columns %q run backwards", r.name, column)
			}
		}
		if err != nil {
			return nil, err
		}
		fields = append(fields, all[first.Position:last.Position+1]...)
	}
	return fields, nil
}

func (s *columns) find(name string) (int, error) {
	if s.exact == nil {
		s.exact, s.folded = map[string][]int{}, map[string][]int{}
		for at, field := range s.fields {
			lower := strings.ToLower(field.Name)
			s.exact[field.Name], s.folded[lower] = append(s.exact[field.Name], at), append(s.folded[lower], at)
		}
	}
	wanted := strings.TrimSpace(name)
	for _, positions := range [][]int{s.exact[wanted], s.folded[strings.ToLower(wanted)]} {
		if len(positions) > 1 {
			return 0, fmt.Errorf("several columns are named %q; give the position of one, counted from 0", name)
		}
		if len(positions) == 1 {
			return positions[0], nil
		}
	}
	if !s.named {
		return 0, fmt.Errorf("there is no column %q: the file has no header, and its columns are 0 to %d", name, len(s.fields)-1)
	}
	return 0, fmt.Errorf("there is no column %q; the columns are %s", name, quoteSome(len(s.fields), func(i int) string { return s.fields[i].Name }))
}

// Chunks reads the rows in order, with a column for each field. A chunk is valid
// until the next one, and the first error ends the sequence.
func (r *Reader) Chunks(fields ...Field) iter.Seq2[*Chunk, error] {
	return func(yield func(*Chunk, error) bool) {
		defer r.Close()
		if err := r.readShards(fields, func(chunk *Chunk) bool { return yield(chunk, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

func (r *Reader) readShards(fields []Field, emit func(*Chunk) bool) error {
	if r.used || r.table == nil {
		return errors.New("rows: the table has been read or closed")
	}
	r.used = true
	progress := r.newProgress()
	for r.table != nil {
		local, err := r.locate(fields)
		if err != nil {
			return fmt.Errorf("%s: %w", r.file.Name, err)
		}
		wanted := true
		err = r.table.read(local, func(chunk *Chunk) bool {
			chunk.Shard, chunk.file = r.shard, r.file.Name
			r.blank += chunk.blank
			progress(chunk.share)
			wanted = chunk.Rows == 0 || emit(chunk)
			return wanted
		})
		if !wanted {
			return nil
		}
		if r.Close(); err != nil || r.shard == len(r.paths)-1 {
			return err
		}
		r.shard++
		if err := r.openShard(); err != nil {
			return err
		}
	}
	return nil
}

// locate returns fields with the positions that they have in the open shard.
func (r *Reader) locate(fields []Field) ([]Field, error) {
	here := r.table.describe()
	byName := here.named && r.first.named && !slices.Equal(here.names(), r.first.names())
	if !byName && len(here.fields) != len(r.first.fields) {
		return nil, fmt.Errorf("it has %d columns, but %s has %d", len(here.fields), r.name, len(r.first.fields))
	}
	local := slices.Clone(fields)
	for i := range local {
		field := &local[i]
		if field.Position < 0 || field.Position >= len(r.first.fields) || field.Type > ID {
			return nil, fmt.Errorf("the field %q is not one of this table's", field.Name)
		}
		if byName {
			var err error
			if field.Position, err = here.find(r.first.fields[field.Position].Name); err != nil {
				return nil, fmt.Errorf("it is not a shard of the same table as %s: %w", r.name, err)
			}
		}
	}
	return local, nil
}

// newProgress returns a function that reports the position in the open shard:
// the given share of it, or if that is 0 the bytes consumed.
func (r *Reader) newProgress() func(share float64) {
	if r.opt.Progress == nil {
		return func(float64) {}
	}
	starts := make([]int64, len(r.paths)+1)
	for i, path := range r.paths {
		starts[i+1] = starts[i]
		if info, err := os.Stat(path); err == nil {
			starts[i+1] += info.Size()
		}
	}
	return func(share float64) {
		done := r.file.Consumed()
		if size := starts[r.shard+1] - starts[r.shard]; share > 0 && size > 0 {
			done = int64(share * float64(size))
		}
		r.opt.Progress(starts[r.shard]+done, starts[len(r.paths)])
	}
}

// quote shows a value from a file in a message, safely and briefly.
func quote[S string | []byte](value S) string {
	const most = 60
	if len(value) > most {
		return strconv.Quote(strings.ToValidUTF8(string(value[:most]), "")) + "..."
	}
	return strconv.Quote(string(value))
}

func quoteAll(values []string) string {
	return quoteSome(len(values), func(i int) string { return values[i] })
}

func quoteSome(count int, value func(int) string) string {
	const most = 12
	var quoted []string
	for i := range min(most, count) {
		quoted = append(quoted, quote(value(i)))
	}
	if count > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", count-most))
	}
	return strings.Join(quoted, ", ")
}
