package datasets

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/edgefeed/edgefeed/datasets/rows"
	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/infile"
)

// matrix is what a sparse matrix's file says of it.
type matrix struct {
	rows, columns int
	first         int64 // the number of the first row
	symmetric     bool
	skew          bool // symmetric, with the signs changed
	weighted      bool
}

// matrixSetOf returns the edge set of a matrix, whose ids are row numbers.
func (d *draft) matrixSetOf(source *edgeSource, name string, m matrix) (*edgeDraft, error) {
	opt := &source.opt
	kind, stated := opt.statedKind()
	weighted := m.weighted && opt.Weight != None
	switch {
	case opt.Triples || opt.Src != "" || opt.Relation != "" && opt.Relation != None || opt.Time != "" && opt.Time != None:
		return nil, fmt.Errorf("%s: a matrix has no columns to choose with --triples, --src, --dst, --relation or --time", name)
	case m.rows != m.columns && (m.symmetric || stated && kind != graph.Bipartite):
		return nil, fmt.Errorf("%s: a matrix of %d × %d can only be a bipartite graph", name, m.rows, m.columns)
	case m.rows != m.columns:
		kind = graph.Bipartite
	case m.skew && weighted:
		// An edge and its mirror cannot share a weight.
		kind = graph.Directed
	case m.symmetric:
		kind = graph.Undirected
	}
	set, err := d.setOf(source, kind, edgeFields{weight: weighted})
	if err == nil {
		err = set.sourceIDs.state(m.first, m.rows, "the matrix's size")
	}
	if err == nil {
		err = set.targetIDs.state(m.first, m.columns, "the matrix's size")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return set, nil
}

// isMatrixMarket looks for the banner, in whichever encoding. The name counts
// too, or the size line under a damaged banner would pass for an edge.
func isMatrixMarket(file *infile.File) bool {
	head, _ := file.Peek(64)
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(head))
	return strings.HasPrefix(strings.ToLower(strings.TrimLeft(text, "% \t\r\n")), "matrixmarket") && strings.Contains(text, "%") ||
		strings.Contains(strings.ToLower(filepath.Base(file.Name))+".", ".mtx.")
}

// marketHeader is a Matrix Market file up to its size line.
type marketHeader struct {
	matrix
	cells   int // in each entry
	entries int64
	lines   int
}

func readMarketHeader(text *bufio.Reader) (h marketHeader, err error) {
	var banner []string
	for {
		line, err := text.ReadSlice('\n')
		h.lines++
		words := strings.Fields(strings.ToLower(string(line)))
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			return h, errors.New("the line is too long; lines must end with LF or CRLF")
		case err != nil && !errors.Is(err, io.EOF):
			return h, err
		case len(words) > 0 && banner == nil:
			banner = strings.Fields(strings.TrimLeft(strings.Join(words, " "), "%"))
			if err := h.parseBanner(banner); err != nil {
				return h, err
			}
		case len(words) > 0 && words[0][0] != '%':
			return h, h.parseSize(words)
		case err != nil:
			return h, fmt.Errorf("there is no size line: %w", infile.ErrCut)
		}
	}
}

func (h *marketHeader) parseBanner(words []string) error {
	if len(words) != 5 || words[0] != "matrixmarket" || words[1] != "matrix" || words[2] != "coordinate" {
		return errors.New("the first line must be the banner of a sparse matrix, %%MatrixMarket matrix coordinate FIELD SYMMETRY, and end with LF or CRLF")
	}
	h.cells = map[string]int{"pattern": 2, "real": 3, "double": 3, "integer": 3, "unsigned-integer": 3, "complex": 4}[words[3]]
	if h.cells == 0 || !slices.Contains([]string{"general", "symmetric", "skew-symmetric", "hermitian"}, words[4]) {
		return fmt.Errorf("the banner's field and symmetry, %.20q and %.20q, are not both known", words[3], words[4])
	}
	h.first, h.weighted, h.symmetric, h.skew = 1, h.cells == 3, words[4] != "general", words[4] == "skew-symmetric"
	return nil
}

func (h *marketHeader) parseSize(words []string) error {
	var size [3]int
	sound := len(words) == len(size)
	for i := 0; sound && i < len(size); i++ {
		var err error
		size[i], err = strconv.Atoi(words[i])
		sound = err == nil && size[i] >= 0
	}
	if !sound {
		return errors.New("the size line must have three numbers: rows, columns and entries")
	}
	h.rows, h.columns, h.entries = size[0], size[1], int64(size[2])
	return nil
}

func (d *draft) readMatrixMarket(source *edgeSource, shard int, file *infile.File) error {
	text := bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), 64<<10)
	h, err := readMarketHeader(text)
	if err != nil {
		return fmt.Errorf("%s:%d: %w", file.Name, h.lines, err)
	}
	set, err := d.matrixSetOf(source, file.Name, h.matrix)
	if err != nil || h.entries == 0 {
		return err
	}
	layout := d.rowOptions(rows.Options{Header: rows.HeaderAbsent, Delimiter: " ", Comments: "%", Decimal: source.opt.Rows.Decimal, Skip: h.lines}, nil)
	// Empty lines stand in for the header, so that messages count from the top.
	table, err := rows.NewReader(file.Name, io.MultiReader(strings.NewReader(strings.Repeat("\n", h.lines)), fortranExponents{text}), layout)
	if errors.Is(err, infile.ErrEmpty) {
		return fmt.Errorf("%s:%d: there are none of the %d entries: %w", file.Name, h.lines, h.entries, infile.ErrCut)
	} else if err != nil {
		return err
	}
	defer table.Close()
	if width := len(table.Fields()); width != h.cells {
		return fmt.Errorf("%s:%d: the entries have %d numbers each, and the banner says %d", file.Name, h.lines+1, width, h.cells)
	}
	fields := []rows.Field{{Name: "row", Type: rows.Int}, {Name: "column", Position: 1, Type: rows.Int}}
	if set.has.weight {
		fields = append(fields, rows.Field{Name: "value", Position: 2, Type: rows.Float})
	}
	var entries int64
	var last string
	err = d.eachChunk(table, fields, func(chunk *rows.Chunk) error {
		if extra := entries + int64(chunk.Rows) - h.entries; extra > 0 {
			return fmt.Errorf("%s: there are more entries than the %d of the size line", chunk.Where(chunk.Rows-int(extra)), h.entries)
		}
		entries, last = entries+int64(chunk.Rows), chunk.Where(chunk.Rows-1)
		if err := set.add(shard, chunk.Columns, chunk.Where); err != nil || !h.symmetric || set.kind() == graph.Undirected {
			return err
		}
		return set.add(shard, otherTriangle(chunk.Columns, h.skew), chunk.Where)
	})
	if err == nil && entries < h.entries {
		return fmt.Errorf("%s: there are %d of the %d entries of the size line: %w", last, entries, h.entries, infile.ErrCut)
	}
	return err
}

// fortranExponents turns 1.5D+01 into 1.5E+01.
type fortranExponents struct{ text io.Reader }

func (f fortranExponents) Read(p []byte) (int, error) {
	n, err := f.text.Read(p)
	if read := p[:n]; bytes.IndexByte(read, 'D') >= 0 || bytes.IndexByte(read, 'd') >= 0 {
		for i, b := range read {
			if b == 'D' || b == 'd' {
				read[i] += 'E' - 'D'
			}
		}
	}
	return n, err
}

// otherTriangle returns the entries that those of a symmetric matrix imply.
func otherTriangle(stored []rows.Column, skew bool) []rows.Column {
	implied := make([]rows.Column, len(stored))
	for i, row := range stored[0].Ints {
		column := stored[1].Ints[i]
		if row == column {
			continue
		}
		implied[0].Ints, implied[1].Ints = append(implied[0].Ints, column), append(implied[1].Ints, row)
		if len(stored) > 2 {
			value := stored[2].Floats[i]
			if skew {
				value = -value
			}
			implied[2].Floats = append(implied[2].Floats, value)
		}
	}
	return implied
}
