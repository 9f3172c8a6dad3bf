package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/internal/npy"
	"github.com/edgefeed/edgefeed/internal/shareddata"
)

const clicks = `user,tags,scores,note,price
1,0|2,0.5|0.25,007,1.50
4,,,"a, b",
-1,9|1|-3,1|0.123456789|3,x,2
`

// powers writes a table whose row i is 10^i and its negative.
func powers(t *testing.T, rows int) string {
	t.Helper()
	var values []float32
	for value := float32(1); len(values) < 2*rows; value *= 10 {
		values = append(values, value, -value)
	}
	var content strings.Builder
	if err := npy.Write(&content, values, rows, 2); err != nil {
		t.Fatal(err)
	}
	return writeFile(t, "table.npy", content.String())
}

func wantText(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s is\n%.2000s\nwant\n%.2000s", what, got, want)
	}
}

func wantNoFiles(t *testing.T, folder string) {
	t.Helper()
	if left, _ := os.ReadDir(folder); len(left) > 0 {
		t.Errorf("a failed command left %v", left)
	}
}

func TestSanitizeReportsEachTableAndFailsUnderThePolicyError(t *testing.T) {
	path, folder := writeFile(t, "clicks.csv", clicks), t.TempDir()
	got := edgefeed(t, "sanitize", path, "--table", "tags=3", "--table", "user=4", "--json", "-o", filepath.Join(folder, "out.csv"))
	got.fails(t, 1, `clicks.csv:3: table "user" has 4 rows, but bag 1 has index 4 at position 0`)
	wantNoFiles(t, folder)
	var report struct{ Tables []tableReport }
	if err := json.Unmarshal([]byte(got.stdout), &report); err != nil {
		t.Fatal(err)
	}
	var lines string
	for _, r := range report.Tables {
		lines += fmt.Sprintln(r.Name, r.Rows, r.Indices, r.Bad, r.First.Bag, r.First.Value)
	}
	wantText(t, "the report", lines, "tags 3 5 2 2 9\nuser 4 3 1 1 4\n")
}

func TestSanitizeMendsTheIDsAndKeepsTheRest(t *testing.T) {
	path, out := writeFile(t, "clicks.csv", clicks), filepath.Join(t.TempDir(), "out.csv")
	for policy, want := range map[string][]string{
		"drop":    {",,,", "-1,1,0.123456789,"},
		"zero":    {"0,,,", "-1,0|1|0,1|0.123456789|3,"},
		"reserve": {"4,,,", "-1,3|1|3,1|0.123456789|3,"},
	} {
		succeed(t, "sanitize", path, "--table", "user=4", "--table", "tags=3", "--weights", "tags=scores", "--on-bad", policy, "-o", out)
		wantText(t, policy, readWhole(t, out), "user,tags,scores,note,price\n1,0|2,0.5|0.25,007,1.50\n"+want[0]+"\"a, b\",\n"+want[1]+"x,2\n")
	}
}

func TestSanitizeWritesEveryFormat(t *testing.T) {
	const want = `{"user":1,"tags":[0,2],"note":"007","price":1.5,"words":["a","b"]}
{"user":null,"tags":[],"note":null,"price":null,"words":[]}
`
	path := writeFile(t, "in.jsonl", strings.Replace(want, `"user":null,"tags":[]`, `"user":9,"tags":[7]`, 1))
	folder := t.TempDir()
	convert := func(from, to string) string {
		succeed(t, "sanitize", from, "--table", "user=4", "--table", "tags=3", "--on-bad", "drop", "-o", filepath.Join(folder, to))
		return filepath.Join(folder, to)
	}
	wantText(t, "JSON Lines", readWhole(t, convert(path, "out.jsonl")), want)
	wantText(t, "TSV", readWhole(t, convert(path, "out.tsv")), "user\ttags\tnote\tprice\twords\n1\t0|2\t007\t1.5\t\"[\"\"a\"\",\"\"b\"\"]\"\n\t\t\t\t[]\n")
	listed := strings.NewReplacer(`"user":1`, `"user":[1]`, `"user":null`, `"user":[]`).Replace(want)
	for _, name := range []string{"out.parquet", "out.arrow"} {
		wantText(t, name, readWhole(t, convert(convert(path, name), "back.jsonl")), listed)
	}

	const script = `
import json, pyarrow as pa, pyarrow.parquet
for read, name in ((pa.parquet.read_table, "out.parquet"), (lambda name: pa.ipc.open_file(name).read_all(), "out.arrow"), (pa.parquet.read_table, "mended.parquet")):
    for row in read(name).to_pylist():
        print(json.dumps(row, separators=(",", ":")))`
	t.Chdir(folder)
	runPython(t, `import pyarrow as pa, pyarrow.parquet as pq; pq.write_table(pa.table({"user": [1, 9], "tags": [[7], None]}), "typed.parquet")`, "pyarrow")
	convert(filepath.Join(folder, "typed.parquet"), "mended.parquet")
	wantText(t, "what pyarrow reads", runPython(t, script, "pyarrow"), listed+listed+"{\"user\":1,\"tags\":[]}\n{\"user\":null,\"tags\":[]}\n")
}

func TestARowOfEmptyBagsSurvivesOrIsNoted(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out.csv")
	succeed(t, "sanitize", writeFile(t, "ids.csv", "id\n1\n9\n\"\"\n2\n"), "--table", "id=3", "--on-bad", "drop", "-o", out)
	wantText(t, "the rows", readWhole(t, out), "id\n1\n[]\n[]\n2\n")
	edgefeed(t, "sanitize", writeFile(t, "ids.csv", "a,b\n1,1\n,\n2,2\n"), "--table", "a..b=3").fails(t, 0, "skipped 1 rows")
}

func TestThousandsSeparatorsAreNotTakenForLists(t *testing.T) {
	const doubtful = "n,id\n0,7\n0,\"4,102\"\n"
	edgefeed(t, "sanitize", writeFile(t, "ids.csv", doubtful), "--table", "id=200").fails(t, 1, "ids.csv:3", "--separator ','")
	succeed(t, "sanitize", writeFile(t, "ids.csv", doubtful), "--table", "id=200", "--separator", ",")
	succeed(t, "sanitize", writeFile(t, "ids.csv", doubtful+"0,\"4,12\"\n"), "--table", "id=200")
}

func TestSanitizeLosesNoLateKey(t *testing.T) {
	path := writeFile(t, "in.jsonl", strings.Repeat(`{"id":1}`+"\n", 300_000)+`{"id":1,"late":2}`)
	edgefeed(t, "sanitize", path, "--table", "id=3", "-o", path+".jsonl").fails(t, 1, "in.jsonl:300001", `"late"`)
}

func lookedUp(t *testing.T, args ...string) (values []float32, shape []int) {
	t.Helper()
	out := filepath.Join(t.TempDir(), "out.npy")
	succeed(t, append([]string{"lookup", "-o", out}, args...)...)
	return readFloats(t, out)
}

func readFloats(t *testing.T, path string) (values []float32, shape []int) {
	t.Helper()
	array, err := npy.Read(strings.NewReader(readWhole(t, path)))
	if err == nil {
		values, err = npy.Values[float32](array)
	}
	if err != nil {
		t.Fatal(err)
	}
	return values, array.Shape
}

func TestLookupPoolsTablesSideBySide(t *testing.T) {
	path, table := writeFile(t, "clicks.csv", strings.Replace(clicks, "0.123456789", "2", 1)), powers(t, 5)
	for flags, want := range map[string]string{
		"--pool sum":                        "[101 -101 10 -10 0 0 10000 -10000 10 -10 0 0]",
		"--pool tags=mean --pool max":       "[50.5 -50.5 10 -10 0 0 10000 -10000 10 -10 0 0]",
		"--pool max --padding user=4":       "[100 -1 10 -10 0 0 0 0 10 -10 0 0]",
		"--weights tags=scores --padding 2": "[0.5 -0.5 10 -10 0 0 10000 -10000 20 -20 0 0]",
	} {
		values, shape := lookedUp(t, append(strings.Fields(flags), path, "--table", "tags="+table, "--table", "user="+table, "--on-bad", "drop")...)
		wantText(t, flags, fmt.Sprint(shape, values), "[3 4] "+want)
	}
}

func TestLookupAndSanitizeSpanManyChunks(t *testing.T) {
	const rows = 600_000
	text, want, random := []byte("n,ids\n"), make([]float32, 0, 4*rows), rand.New(rand.NewPCG(1, 2))
	for range rows {
		a, b := random.IntN(3), random.IntN(3)
		sum := []float32{1, 10, 100}[a] + []float32{1, 10, 100}[b]
		text, want = fmt.Appendf(text, "0,%d|%d\n", a, b), append(want, sum, -sum, sum, -sum)
	}
	table, folder := "ids="+powers(t, 3), t.TempDir()
	if got, _ := lookedUp(t, writeFile(t, "ids.csv", string(text)), "--table", table, "--table", table); !slices.Equal(got, want) {
		t.Error("the pooled values differ")
	}
	path := writeFile(t, "ids.csv", string(text)+"0,1|3\n")
	const fault = `ids.csv:600002: table "ids" has 3 rows, but bag 600000 has index 3 at position 1`
	edgefeed(t, "lookup", path, "--table", table, "-o", filepath.Join(folder, "out.npy")).fails(t, 1, fault)
	edgefeed(t, "sanitize", path, "--table", "ids=3").fails(t, 1, fault)
	wantNoFiles(t, folder)
}

func TestBadTableFlagsAndFilesAreExplained(t *testing.T) {
	t.Chdir(filepath.Dir(writeFile(t, "c.csv", clicks)))
	if err := os.Rename(powers(t, 5), "t.npy"); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"sanitize c.csv --table user":                                           "2 COL=ROWS",
		"sanitize c.csv --table user=1e6":                                       "2 plain number",
		"sanitize c.csv --table user=t.npy":                                     "2 COL=ROWS",
		"sanitize c.csv --table user=9 --table 0=9":                             "2 twice",
		"sanitize c.csv --table user=9 --on-bad clip":                           "2 reserve",
		"sanitize c.csv --table user=9 --on-bad tags=drop":                      "2 no --table",
		"sanitize c.csv --table user=9 -o out.xlsx":                             "2 must end in",
		"sanitize c.csv --table item=9":                                         "1 the columns are",
		"sanitize c.csv --table note=9":                                         "1 c.csv:3",
		"sanitize c.csv --table tags=99 --weights tags=user":                    "1 c.csv:2: the column \"tags\" has 2 ids but 1 weights",
		"lookup c.csv --table user=t.npy":                                       "2 -o",
		"lookup c.csv --table user=5 -o o.npy":                                  "2 COL=FILE.npy",
		"lookup c.csv --table user=c.csv -o o.npy":                              "1 c.csv",
		"lookup c.csv --table user=t.npy --padding 5 -o o.npy":                  "1 padding index is 5",
		"lookup c.csv --table user=t.npy --storage int8 -o o.npy":               "1 not packed int8",
		"lookup c.csv --table tags=t.npy --weights tags=scores --pool max -o o": "2 needs --pool sum",
		"import c.csv --hash tags -o s":                                         "2 size of the table",
		"import c.csv --ids note -o s":                                          "1 --hash or --vocabulary",
		"import c.csv --dense price,user -o s":                                  "1 --zero-missing",
		"import c.csv --label user --ids user..tags -o s":                       "1 give it away",
		"import c.csv --ids user --split 0.8,0.1,0.1 -o s":                      "2 --split is for graphs",
		"import c.csv --bags tags -o s":                                         "2 needs --node-table",
	} {
		t.Run(line, func(t *testing.T) { edgefeed(t, strings.Fields(line)...).fails(t, int(want[0]-'0'), want[2:]) })
	}
}

func runPython(t *testing.T, code string, modules ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), shareddata.Python(t, modules...), "-c", code).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return string(output)
}

func TestLookupReadsTablesAsPyTorchSavesThem(t *testing.T) {
	if testing.Short() {
		t.Skip("PyTorch is slow to import")
	}
	t.Chdir(filepath.Dir(writeFile(t, "bags.csv", "ids\n0|3|3\n4\n[]\n2|1\n")))
	runPython(t, `
import numpy as np, torch
torch.manual_seed(1)
table, ops = torch.randn(5, 19), torch.ops.quantized
packed = ops.embedding_bag_byte_prepack(table)
for name, saved, values in (
    ("float64", np.asfortranarray(table.double()), table), ("float16", table.half(), table.half()),
    ("bfloat16", table.bfloat16().view(torch.int16), table.bfloat16()), ("int8", packed, ops.embedding_bag_byte_unpack(packed)),
):
    np.save(name, saved)
    np.save(name + "-want", torch.nn.functional.embedding_bag(torch.tensor([0, 3, 3, 4, 2, 1]), values.float(), torch.tensor([0, 3, 4, 4])))
`, "torch")
	for name, flags := range map[string]string{"float64": "", "float16": "", "bfloat16": "--storage bfloat16", "int8": "--storage int8"} {
		got, _ := lookedUp(t, strings.Fields("bags.csv --pool mean --table ids="+name+".npy "+flags)...)
		want, _ := readFloats(t, name+"-want.npy")
		if !slices.EqualFunc(got, want, func(a, b float32) bool { return max(a-b, b-a) < 1e-6 }) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestTablesPage(t *testing.T) {
	page, example := readWhole(t, "../../docs/tables.md"), readWhole(t, "../../embedding/example_test.go")
	folder, python := t.TempDir(), shareddata.Python(t, "numpy")
	if err := os.CopyFS(filepath.Join(folder, "ml-latest-small"), os.DirFS(shareddata.Path(t, "ml-latest-small"))); err != nil {
		t.Fatal(err)
	}
	t.Chdir(folder)
	runBlocks(t, page, example, python)
}
