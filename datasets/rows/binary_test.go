package rows

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/internal/shareddata"
)

// The files in testdata come from ../testdata/generate.py.
var typeFiles = []string{"testdata/types.parquet", "testdata/types.arrow", "testdata/types.arrows"}

// readColumn reads one column in the form that its file gives it, after change.
func readColumn(path, name string, change func(*Field)) ([]string, error) {
	r, err := Open(path, Options{})
	if err != nil {
		return nil, err
	}
	field := r.Fields()[must(r.Field(name, Text)).Position]
	if change != nil {
		change(&field)
	}
	return readAll(r, field)
}

func TestEveryTypeThatPyarrowWrites(t *testing.T) {
	as := func(t Type, list bool) func(*Field) { return func(f *Field) { f.Type, f.List = t, list } }
	for _, path := range typeFiles {
		for _, c := range []struct {
			column string
			change func(*Field)
			want   string
		}{
			{"i8", nil, "-1 _ 3"},
			{"i8", func(f *Field) { f.Nullable = false }, "error: " + path + `: row 2: column "i8": the value is missing`},
			{"i8", as(Int, true), "[-1] [] [3]"},
			{"u32", nil, "4000000000 0 1"},
			{"u64", as(ID, false), "18446744073709551615 0 1"},
			{"u64", nil, "error: does not fit"},
			{"f16", nil, "0.5 -2 0.00000005960464477539063"},
			{"f32", nil, "0.25 _ 3"},
			{"f32", as(ID, false), "error: row 1: column \"f32\": 0.25 is not a whole number"},
			{"flag", nil, "1 0 _"},
			{"price", nil, "-12.5 0.01 _"},
			{"text", nil, "007 _ é"},
			{"long", nil, "a b c"},
			{"category", nil, "x y x"},
			{"when", nil, "1706702400.5 _ -312983999.5"},
			{"nanos", nil, "1706702400.5 1706702400.5 1706702400.5"},
			{"day", nil, "1706659200 _ _"},
			{"ids", nil, "[1 2] [] [_ 3]"},
			{"ids", as(Int, false), "error: a list of 2 values where one is needed"},
			{"words", nil, "[] [a|b] [c d]"},
			{"vector", nil, "[1 2] [3 4] [5 6]"},
			{"genres", as(Text, true), "[a b] [] [c]"},
			{"nested", nil, "error: cannot be read"},
		} {
			rows, err := readColumn(path, c.column, c.change)
			expect(t, path+" "+c.column, strings.Join(rows, " "), err, c.want)
		}
	}
}

func readEverything(content []byte) ([]string, error) {
	r, err := NewReader("f", bytes.NewReader(content), Options{})
	if err != nil {
		return nil, err
	}
	fields := slices.DeleteFunc(r.Fields(), func(f Field) bool { return f.Name == "nested" || f.Name == "u64" })
	return readAll(r, fields...)
}

func TestCutBinaryFilesAreErrors(t *testing.T) {
	for _, path := range typeFiles {
		content := must(os.ReadFile(path))
		if rows, err := readEverything(content); len(rows) != 3 || err != nil {
			t.Fatalf("%s as a stream: %v, %v", path, rows, err)
		}
		for size := 8; size < len(content); size += 8 {
			if rows, err := readEverything(content[:size]); err == nil {
				t.Errorf("%s, cut to %d of %d bytes, gives %d rows and no error", path, size, len(content), len(rows))
			}
		}
	}
}

func TestJoinedBinaryFilesAreErrors(t *testing.T) {
	for _, path := range typeFiles {
		for _, copies := range []int{2, 200} {
			_, err := readEverything(bytes.Repeat(must(os.ReadFile(path)), copies))
			expect(t, path, "", err, "error: f: this is several files joined")
		}
	}
}

func TestNarrowDecimalsAreNotCalledDamage(t *testing.T) {
	for _, path := range []string{"testdata/decimal64.arrow", "testdata/decimal64.arrows"} {
		_, err := Open(path, Options{})
		expect(t, path, "", err, "error: "+path+": it has a decimal32 or decimal64 column")
	}
}

func TestParquetSamples(t *testing.T) {
	at := func(name string) string { return shareddata.Path(t, "parquet-testing/"+name+".parquet") }
	for name, shape := range map[string]string{
		"alltypes_plain": "8x11", "alltypes_plain.snappy": "2x11", "alltypes_dictionary": "2x11", "alltypes_tiny_pages": "7300x13",
		"datapage_v2.snappy": "5x5", "delta_binary_packed": "200x66", "list_columns": "3x2", "int32_with_null_pages": "1000x1",
		"byte_stream_split.zstd": "300x2", "lz4_raw_compressed": "4x3",
	} {
		r := must(Open(at(name), Options{}))
		rows, err := readAll(r, r.Fields()...)
		expect(t, name, fmt.Sprintf("%dx%d", len(rows), len(r.Fields())), err, shape)
	}
	// The sums, the nulls and the values are pyarrow's.
	for _, c := range [][3]string{
		{"alltypes_plain", "id", "28, 0 nulls"}, {"alltypes_plain.snappy", "id", "13, 0 nulls"},
		{"alltypes_dictionary", "id", "1, 0 nulls"}, {"alltypes_tiny_pages", "id", "26641350, 0 nulls"},
		{"alltypes_tiny_pages", "double_col", "331785, 0 nulls"},
		{"alltypes_tiny_pages", "timestamp_col", "9214528036496, 0 nulls"},
		{"int32_with_null_pages", "int32_field", "-12383254597, 275 nulls"},
		{"byte_stream_split.zstd", "f32", "8.258872919716, 0 nulls"},
		{"byte_stream_split.zstd", "f64", "-41.22919022748, 0 nulls"},
	} {
		rows, err := readColumn(at(c[0]), c[1], nil)
		sum, nulls := 0.0, 0
		for _, row := range rows {
			if row == "_" {
				nulls++
			} else {
				sum += must(strconv.ParseFloat(row, 64))
			}
		}
		expect(t, c[0]+" "+c[1], fmt.Sprintf("%.13g, %d nulls", sum, nulls), err, c[2])
	}
	for _, c := range [][3]string{
		{"alltypes_plain", "timestamp_col", "1235865600 1235865660 1238544000 1238544060 1233446400 1233446460 1230768000 1230768060"},
		{"alltypes_plain.snappy", "date_string_col", "04/01/09 04/01/09"},
		{"alltypes_dictionary", "bool_col", "1 0"},
		{"datapage_v2.snappy", "a", "abc abc abc _ abc"},
		{"datapage_v2.snappy", "d", "1 1 1 0 1"},
		{"datapage_v2.snappy", "e", "[1 2 3] [] [] [1 2 3] [1 2]"},
		{"list_columns", "int64_list", "[1 2 3] [_ 1] [4]"},
		{"list_columns", "utf8_list", "[abc efg hij] [] [efg _ hij xyz]"},
		{"lz4_raw_compressed", "c0", "1593604800 1593604800 1593604801 1593604801"},
		{"lz4_raw_compressed", "c1", "abc def abc def"},
		{"lz4_raw_compressed", "v11", "42 7.7 42.125 7.7"},
	} {
		rows, err := readColumn(at(c[0]), c[1], nil)
		expect(t, c[0]+" "+c[1], strings.Join(rows, " "), err, c[2])
	}

	packed := must(Open(at("delta_binary_packed"), Options{}))
	plain := must(Open(shareddata.Path(t, "parquet-testing/delta_binary_packed_expect.csv"), Options{}))
	if !slices.Equal(must(readAll(packed, packed.Fields()...)), must(readAll(plain, plain.Fields()...))) {
		t.Error("delta_binary_packed differs from its CSV")
	}
}

func TestMovieLensTables(t *testing.T) {
	for _, c := range []struct {
		file, column string
		match        func(string) bool
		want         string
	}{
		{"movies", "title", func(s string) bool { return strings.Contains(s, ",") }, "2079 of 9742"},
		{"movies", "title", func(s string) bool { return strings.Contains(s, `"`) }, "1 of 9742"},
		{"links", "tmdbId", func(s string) bool { return s == "_" }, "8 of 9742"},
		{"links", "imdbId", func(s string) bool { return s == "0114709" }, "1 of 9742"},
		{"tags", "tag", func(s string) bool { return s == "_" }, "0 of 3683"},
	} {
		rows, err := readColumn(shareddata.Path(t, "ml-latest-small/"+c.file+".csv"), c.column, nil)
		total := len(rows)
		expect(t, c.column, fmt.Sprintf("%d of %d", total-len(slices.DeleteFunc(rows, c.match)), total), err, c.want)
	}
}
