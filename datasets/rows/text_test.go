package rows

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "a,b\n1,20\n300,4\n"
	for name, content := range map[string]string{
		"clean":              clean,
		"no final newline":   strings.TrimSpace(clean),
		"CRLF":               strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                 strings.ReplaceAll(clean, "\n", "\r"),
		"semicolons":         strings.ReplaceAll(clean, ",", ";"),
		"tabs":               strings.ReplaceAll(clean, ",", "\t"),
		"bars":               strings.ReplaceAll(clean, ",", "|"),
		"double colons":      strings.ReplaceAll(clean, ",", "::"),
		"padding":            strings.ReplaceAll(clean, ",", " ,\u00a0 "),
		"aligned":            "  a   b\n  1  20 \n300\t4\n",
		"byte-order mark":    "\ufeff" + clean,
		"UTF-16":             must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"UTF-16, big-endian": must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"quotes":             "\"a\",\"b\"\n\"1\", \"20\"\n\"300\",\"4\"\n",
		"blank rows":         "\n\na,b\n\n1,20\n  \n,\n300,4\n,,,\n",
		"comments":           "# it's \"open\n%\na,b\n1,20\n#5,6\n  % x\n300,4\n",
		"title":              "Friends of 2024\n\n" + clean,
		"padded title":       "Friends,\n,\n" + clean,
		"Excel's hint":       "sep=;\na;b\n1;20\n300;4\n",
		"trailing separator": "a,b,\n1,20,\n300,4\n",
		"joined shards":      "a,b\n1,20\n\ufeffa,b\n300,4\n",
		"JSON Lines":         "{\"a\":1,\"b\":\"20\"}\r\n\n{\"b\":4.0,\"a\":300}",
	} {
		got, err := readText(content, Options{}, Field{Type: ID})
		expect(t, name, got, err, "a/b: 1/20 300/4")
	}
}

func TestHeadersAndFaults(t *testing.T) {
	familiar := Options{Familiar: Naming("SRC")}
	for _, c := range []struct {
		content string
		opt     Options
		want    string
	}{
		{"1,2\n3,4\n", Options{}, "1/2 3/4"},
		{"x,y,0.5\nz,w,1\n", Options{}, "x/y/0.5 z/w/1"},
		{"x,y\ny,z\n", Options{}, "x/y y/z"},
		{"x,y\nz,w\n", Options{}, "error: f:1: cannot tell whether \"x\", \"y\" is a header or data; say --header or --no-header"},
		{"x,1\n2,3\n", Options{}, "error: --no-header"},
		{"x,y\nz,w\n", Options{Header: HeaderPresent}, "x/y: z/w"},
		{"x,y\n1,2\n", Options{Header: HeaderAbsent}, "x/y 1/2"},
		{"src,y\nz,w\n", familiar, "src/y: z/w"},
		{"src,y\ny,src\n", familiar, "error: --no-header"},
		{"Made by,Ann\nRows,1\nsrc,y\n1,2\n", familiar, "src/y: 1/2"},
		{"# y src\n1 2\n", Options{Familiar: Naming("src")}, "y/src: 1/2"},
		{"# two words\n1 2\n", familiar, "1/2"},
		{"a,b\nid,id\n1,2\n", familiar, "error: --header"},
		{"src,b\nid,id\n1,2\n", familiar, "error: f:2: \"id\", \"id\" looks like a second header row"},
		{"5\n1,2\n3,4\n", Options{}, "error: f:1: ragged row"},
		{"5\n1,2\n3,4\n", Options{Skip: 1}, "1/2 3/4"},
		{"1,2\n\n3\n4,5\n", Options{}, "error: f:3: ragged row: it has 1 cell where the table has 2"},
		{"1 2\r\n3 4 5\r\n6 7\r\n", Options{}, "error: f:2: ragged row"},
		{"1,2\n3,\n", Options{}, "error: f:2: column \"1\": the id is missing"},
		{"1\t2\t3\n4\t\t5\n", Options{}, "error: f:2: column \"1\": the id is missing"},
		{"a,b\n\"x\ny\",1\nz\n", Options{}, "error: f:4: ragged row"},
		{"1,2\n3,\"4\n5,6\n", Options{}, "error: f:2: a quote is never closed"},
		{"1,2\n\"x,4\n5,\"y\" z\n", Options{}, "error: f:2: a quote opens here"},
		{"\"Weird Al\" Y\t1\n5'2\"\t2\n", Options{}, "\"Weird Al\" Y/1 5'2\"/2"},
		{"x,y\n#go,x\n", Options{Header: HeaderAbsent}, "error: f:2: cannot tell whether this line is a comment"},
		{"x,y\n#go,x\n", Options{Comments: "none"}, "x/y #go/x"},
		{"x,y\n#go,x\ny,z\n", Options{Comments: "#"}, "x/y y/z"},
		{"#a,b\n#c,d\n", Options{}, "error: --comments"},
		{"1,2\n#N/A,3\n", Options{}, "1/2 #N/A/3"},
		{"1,Jos\xe9\n", Options{}, "error: f:1: column \"1\": \"Jos\\xe9\" is not UTF-8"},
		{"1,Jos\xe9\n", Options{Encoding: "latin1"}, "1/José"},
		{"1,2\n", Options{Encoding: "klingon"}, "error: --encoding"},
		{"1\x00,\x002\x00", Options{}, "error: utf-16le"},
		{"1 2 0,5\n3 4 1,5\n", Options{}, "1/2/0,5 3/4/1,5"},
		{"ids\n1|2\n3|4\n", Options{Familiar: Naming("ids")}, "ids: 1|2 3|4"},
		{"1,007\n-3,18446744073709551616\n", Options{}, "1/007 -3/18446744073709551616"},
		{"# Nodes: 3 Edges: 3\n1 2\n2 3", Options{}, "error: f:3: there are 2 of the 3 rows"},
		{"# Nodes: 3 Edges: 3\n1 2\n2 3\n", Options{}, "1/2 2/3"},
		{"", Options{}, "error: f: the file is empty"},
		{"# nothing\n\n", Options{}, "error: f: the file is empty"},
		{"{\"a\":1}\n{\"a\":", Options{}, "error: f:2: \"{\\\"a\\\":\" is not a whole JSON object"},
		{"{\"a\":1}\n\n{\"a\":null}\n", Options{}, "error: f:3: column \"a\": the id is missing"},
		{"[\n{\"a\":1}\n]\n", Options{}, "error: no array around them"},
		{"// made today\n{\"a\":1}\n", Options{}, "error: f:1: \"// made today\" is not a whole JSON object"},
	} {
		got, err := readText(c.content, c.opt, Field{Type: ID})
		expect(t, fmt.Sprintf("%q", c.content), got, err, c.want)
	}
}

func TestValues(t *testing.T) {
	const day = "1706659200" // 31 January 2024
	number, moment := Field{Type: Float}, Field{Type: Time}
	for _, c := range []struct {
		cells string // separated by &
		like  Field
		opt   Options
		want  string
	}{
		{"-.5&1e3&+2&\u22123&1.234", number, Options{}, "-0.5 1000 2 -3 1.234"},
		{"1.234&0,5&1.234,5&1\u00a0234,5", number, Options{}, "1234 0.5 1234.5 1234.5"},
		{"1,234&0.5&1,234.5&1'234.5", number, Options{}, "1234 0.5 1234.5 1234.5"},
		{"1,234", number, Options{}, "error: f:2: column \"v\": \"1,234\" could have a decimal mark or a thousands mark; say which with --decimal"},
		{"1,234", number, Options{Decimal: DecimalComma}, "1.234"},
		{"0.5&1,5", number, Options{}, "error: f:3: column \"v\": \"1,5\" does not have the decimal mark"},
		{"1_0", number, Options{}, "error: is not a number"},
		{"1&NaN", number, Options{}, "error: missing"},
		{"1&NA&&nan&inf", Field{Type: Float, Nullable: true}, Options{}, "1 _ _ _ +Inf"},
		{"007&12.0&-4&True&1e3", Field{Type: Int}, Options{}, "7 12 -4 1 1000"},
		{"1.5", Field{Type: Int}, Options{}, "error: not a whole number"},
		{"9223372036854775808", Field{Type: Int}, Options{}, "error: does not fit"},
		{"5&&x", Field{Type: ID, Nullable: true}, Options{}, "5 _ x"},
		{"2024-01-31&2024/1/31&31.01.2024&31/01/24&31 Jan 2024&January 31, 2024&Wed, 31-Jan-24", moment, Options{}, strings.TrimSpace(strings.Repeat(day+" ", 7))},
		{"2024-01-31T09:00:00+09:00&2024-01-30 7:00 PM -0500&2024-01-31 00:00:00.25 UTC&1/31/2024 12:00:00 AM", moment, Options{}, day + " " + day + " " + day + ".25 " + day},
		{"02/01/2024&31/01/2024", moment, Options{}, "1704153600 " + day},
		{"02/01/2024&01/31/2024", moment, Options{}, "1706745600 " + day},
		{"02/01/2024", moment, Options{}, "error: could be day first or month first; say which with --date-order"},
		{"02/01/2024", moment, Options{DateOrder: DayFirst}, "1704153600"},
		{"31/01/2024&01/31/2024", moment, Options{}, "error: f:3"},
		{"2024-02-30", moment, Options{}, "error: not a number or a date"},
		{"2024-01-31 10:00 CST", moment, Options{}, "error: not a number or a date"},
		{"2024-01-31&45322", moment, Options{}, "error: a number among dates"},
		{"45322&2024-01-31", moment, Options{}, "error: a date among numbers"},
		{"1|2&[3, -1]&4 5&6,7&[]&&8", Field{Type: Int, List: true}, Options{}, "[1 2] [3 -1] [4 5] [6 7] [] [] [8]"},
		{"a b|c&['d', 'e']", Field{Type: Text, List: true}, Options{}, "[a b c] [d e]"},
		{"a;b", Field{Type: ID, List: true, Separator: ";"}, Options{}, "[a b]"},
	} {
		c.opt.Header, c.opt.Delimiter, c.like.Name = HeaderPresent, "\t", "v"
		r := must(NewReader("f", strings.NewReader("v\tn\n"+strings.ReplaceAll(c.cells, "&", "\t1\n")+"\t1\n"), c.opt))
		rows, err := readAll(r, c.like)
		expect(t, c.cells, strings.Join(rows, " "), err, c.want)
	}
}

func TestAgreesWithEncodingCSVAtAnyBlockSize(t *testing.T) {
	words := []string{"0", "7", "007", "12345678", "123456789012345678", "1234567890123456789012", "-5", "a b", "x,y", "\"", "l\nm", "é", " p "}
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		setBlockSize(t, 1+random.IntN(400))
		var content bytes.Buffer
		w := csv.NewWriter(&content)
		var want, lines []string
		width, line := 2+random.IntN(3), 1
		for range 1 + random.IntN(200) {
			record := make([]string, width)
			for i := range record {
				if record[i] = fmt.Sprint(random.Uint64() >> (1 + random.IntN(63))); random.IntN(int(seed)+1) == 0 {
					record[i] = words[random.IntN(len(words))]
				}
			}
			w.UseCRLF = random.IntN(2) == 0 && !slices.Contains(record, "l\nm")
			if err := w.Write(record); err != nil {
				t.Fatal(err)
			}
			want, lines = append(want, record[0]+"/"+record[width-1]), append(lines, fmt.Sprint("f:", line))
			line += 1 + strings.Count(strings.Join(record, ""), "\n")
		}
		w.Flush()
		r := must(NewReader("f", &content, Options{Header: HeaderAbsent, Delimiter: ",", Workers: 1 + int(seed%3)}))
		var got, places []string
		for chunk, err := range r.Chunks(Field{Type: ID}, Field{Position: width - 1, Type: ID}) {
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			for row := range chunk.Rows {
				got, places = append(got, spell(&chunk.Columns[0], row)+"/"+spell(&chunk.Columns[1], row)), append(places, chunk.Where(row))
			}
		}
		if !slices.Equal(got, want) || !slices.Equal(places, lines) {
			t.Fatalf("seed %d: got %q at %v, want %q at %v", seed, got, places, want, lines)
		}
	}
}

func manyRows(n int) []byte {
	var content []byte
	for i := range n {
		content = fmt.Appendf(content, "%d,%d\n", i, i*7919)
	}
	return content
}

func TestCutDownloadNamesItsLine(t *testing.T) {
	for _, n := range []int{5000, 300_000} {
		var packed bytes.Buffer
		w := must(gzip.NewWriterLevel(&packed, gzip.BestSpeed))
		if _, err := w.Write(manyRows(n)); errors.Join(err, w.Close()) != nil {
			t.Fatal(err)
		}
		// Without its last byte only the checksum is missing.
		_, err := readText(string(packed.Bytes()[:packed.Len()-1]), Options{}, Field{Type: Int})
		expect(t, "no trailer", "", err, fmt.Sprintf("error: f:%d: the file is cut short", n+1))
		_, err = readText(string(packed.Bytes()[:packed.Len()/2]), Options{}, Field{Type: Int})
		expect(t, "half", "", err, "error: the file is cut short")
	}
}

func TestLeavingEarlyStopsTheWorkers(t *testing.T) {
	setBlockSize(t, 1000)
	before := runtime.NumGoroutine()
	r := must(NewReader("f", bytes.NewReader(manyRows(50_000)), Options{Workers: 8}))
	for range r.Chunks(Field{Type: Int}) {
		break
	}
	// A worker may still be returning from its last statement.
	for tries := 0; runtime.NumGoroutine() > before; tries++ {
		if runtime.Gosched(); tries > 1e6 {
			t.Fatal("goroutines are left")
		}
	}
	_, err := readAll(r)
	expect(t, "second reading", "", err, "error: has been read")
}

func TestShards(t *testing.T) {
	folder := t.TempDir()
	write := func(name, content string) {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	read := func() (string, error) {
		r := must(Open(folder, Options{}))
		rows, err := readAll(r, must(r.Field("A", ID)), must(r.Field("1", ID)))
		return strings.Join(rows, " "), err
	}
	for name, content := range map[string]string{
		"part-0.csv": "", "part-1.csv": "a,b\n1,2\n", "part-2.csv": "B;A\ny;x\n", "part-3.csv": "5,6\n",
		"part-10.jsonl": `{"b":8,"a":7}`, "part-11.csv": "", "_SUCCESS": "", ".part-1.csv.crc": "junk", "README.md": "words",
	} {
		write(name, content)
	}
	got, err := read()
	expect(t, "shards", got, err, "1/2 x/y 5/6 7/8")
	write("part-4.csv", "a,c\n1,2\n")
	got, err = read()
	expect(t, "another table", got, err, "error: part-4.csv: it is not a shard of the same table")
}

func TestFieldsOfText(t *testing.T) {
	r := must(NewReader("f", strings.NewReader("i,f,z,t,d,x,X\n1,1,007,a,2024-01-31,1,1\n,0.5,8,2,,1,1\n"), Options{}))
	var types []Type
	for _, field := range r.Fields()[:5] {
		types = append(types, field.Type)
	}
	if want := []Type{Int, Float, Text, Text, Time}; !slices.Equal(types, want) {
		t.Errorf("the types are %d, want %d", types, want)
	}
	expect(t, "exact case first", fmt.Sprint(must(r.Field("X", Int)).Position), nil, "6")
	_, err := r.Field("y", Int)
	expect(t, "no such column", "", err, `error: there is no column "y"; the columns are "i", "f"`)
}

// FuzzText checks that any text is read without a panic, and the same whatever
// the size of the blocks and whether or not the fast path is taken.
func FuzzText(f *testing.F) {
	for _, seed := range []string{"a,b\n1,2\n", "1 2\r\n# c\n30 4000000000000000000000 \n5 6\n", "\"a\nb\";1,5\n2;01/02/2024\n", "{\"a\":[1,null]}\n", "T\nx\ty\n1\t[2|3]\n"} {
		f.Add(seed)
	}
	f.Add("1,2.5\n30,0.125\n7,1234567890.12345\n8,9\n10,11\n12,13\n14,15\n16,17\n")
	f.Fuzz(func(t *testing.T, content string) {
		for _, like := range []Field{{Type: Float, List: true}, {Type: Time, Nullable: true}, {Type: Int}} {
			_, _ = readText(content, Options{}, like)
		}
		for _, like := range []Field{{Type: ID}, {Type: Float}} {
			setBlockSize(t, 4096)
			whole, wholeErr := readText(content, Options{}, like)
			// Blocks this short hardly reach the fast path.
			setBlockSize(t, 3)
			cut, cutErr := readText(content, Options{}, like)
			if fmt.Sprint(wholeErr) != fmt.Sprint(cutErr) || wholeErr == nil && whole != cut {
				t.Errorf("in one block: %q, %v; in many: %q, %v", whole, wholeErr, cut, cutErr)
			}
		}
	})
}

func Example() {
	clicks := "user;items;price\nann;3|1;2,50\nbob;;0,99\n"
	table, err := NewReader("clicks.csv", strings.NewReader(clicks), Options{})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer table.Close()
	items, itemsErr := table.Field("items", Int)
	price, priceErr := table.Field("price", Float)
	if err := errors.Join(itemsErr, priceErr); err != nil {
		fmt.Println(err)
		return
	}
	items.List = true
	for chunk, err := range table.Chunks(items, price) {
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println(chunk.Columns[0].Ints, chunk.Columns[0].Offsets, chunk.Columns[1].Floats)
	}
	// Output: [3 1] [0 2 2] [2.5 0.99]
}
