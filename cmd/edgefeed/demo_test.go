package main

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/gpu"
	"github.com/edgefeed/edgefeed/loader"
	"github.com/edgefeed/edgefeed/sampler"
)

func TestDemoChecksTheUsersGraph(t *testing.T) {
	report := succeed(t, "demo", ringFile(t, 1500), "--undirected", "--batch", "100")
	for _, want := range []string{"undirected, 1,500 nodes", "1,500 positives", "7,500 negatives"} {
		if !strings.Contains(report, want) {
			t.Errorf("the report lacks %q:\n%s", want, report)
		}
	}
}

func TestTheAuditCatchesEachKindOfWrongBatch(t *testing.T) {
	ds, err := datasets.Generate(datasets.Synthetic{Nodes: 200, Edges: 500, Tables: []datasets.SyntheticTable{{Name: "t", Rows: 9, MeanBag: 3}}})
	if err != nil {
		t.Fatal(err)
	}
	config := loader.Config{BatchSize: 500, Negatives: sampler.Uniform(2), Tables: ds.Tables}
	ld, err := loader.New(ds.Graph, config)
	if err != nil {
		t.Fatal(err)
	}
	defer ld.Close()
	for name, spoil := range map[string]func(b *loader.Batch){
		"":                  func(*loader.Batch) {},
		"false negative":    func(b *loader.Batch) { b.Neg[0] = b.Dst[0] },
		"self-loop":         func(b *loader.Batch) { b.Neg[0] = b.Src[0] },
		"repeated negative": func(b *loader.Batch) { b.Neg[0] = b.Neg[1] },
		"short":             func(b *loader.Batch) { b.Neg = b.Neg[1:] },
		"repeated positive": func(b *loader.Batch) { b.Src[1], b.Dst[1] = b.Src[0], b.Dst[0] },
		"lost positive":     func(b *loader.Batch) { b.Src, b.Dst, b.Neg = b.Src[1:], b.Dst[1:], b.Neg[2:] },
		"wrong bag":         func(b *loader.Batch) { b.Bags.Indices[0] ^= 1 },
	} {
		b, err := ld.Step(t.Context(), 0)
		if err != nil {
			t.Fatal(err)
		}
		spoil(b)
		audit := newAudit(ds.Graph, config)
		if err := errors.Join(audit.check(b), audit.finish()); (err == nil) != (name == "") {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func TestBenchPrintsOneObject(t *testing.T) {
	var report struct {
		Device  string
		Results []struct {
			Name string
			Ms   float64
		}
	}
	out := succeed(t, "bench", "link/8x2", "negatives/5", "--data", ringFile(t, 50), "--duration", "1ms", "--json")
	if err := json.Unmarshal([]byte(out), &report); err != nil || len(report.Results) != 2 || report.Results[1].Ms <= 0 {
		t.Errorf("got %s (%v)", out, err)
	}
}

func TestDoctorAndDeviceFlagAgreeOnTheGPU(t *testing.T) {
	report, onGPU := succeed(t, "doctor"), edgefeed(t, "sample", ringFile(t, 5), "--device", "cuda")
	want := "matches the CPU's"
	if _, err := gpu.List(); errors.Is(err, gpu.ErrNotBuilt) {
		want = "make cuda"
		onGPU.fails(t, 1, want)
	} else if onGPU.status != 0 {
		t.Error(onGPU.stderr)
	}
	if !strings.Contains(report, "CPU      ok") || !strings.Contains(report, want) {
		t.Errorf("the report lacks %q:\n%s", want, report)
	}
}
