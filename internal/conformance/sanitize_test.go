package conformance

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/rng"
)

// jaggedParams describe random bags. Every third feature has fewer, and every seventh none.
type jaggedParams struct {
	features, bags, maxBag, hugeBag int
	narrow, weights                 bool
	badShare                        float64
	// policies go round the features. The default is Refuse.
	policies []op.Policy
}

var lenient = []op.Policy{op.Drop, op.Zero, op.Hash, op.Reserve, op.Drop}

func (c jaggedParams) rules() (rules []op.Rule) {
	for f := range c.features {
		rule := op.Rule{Rows: int64(tableRows>>(f%9) + f%2), Padding: op.Missing}
		if c.policies != nil {
			rule.Policy = c.policies[f%len(c.policies)]
		}
		if rule.Policy == op.Reserve {
			rule.Reserved = rule.Rows - int64(f/5%2)
		}
		if f%4 == 1 {
			rule.Padding = 1
		}
		rules = append(rules, rule)
	}
	return rules
}

func (b *bench) randomJagged(c jaggedParams, rules []op.Rule) plainBags {
	all := plainBags{starts: []int64{0}, offsets: []int64{0}, indices: []int64{}}
	for f, rule := range rules {
		outside := []int64{rule.Rows, -2, math.MaxInt32, math.MinInt32, rule.Rows + 1<<32, 1 << 32, math.MaxInt64, math.MinInt64}
		if c.narrow {
			outside = outside[:4]
		}
		bags := c.bags / (1 + f%3/2) * min(1, (f+1)%7)
		for bag := range bags {
			n := b.IntN(c.maxBag + 1)
			if bag == bags/2 && c.hugeBag > 0 {
				n = c.hugeBag + f
			}
			for range n {
				index := b.Int64N(rule.Rows+1) - 1
				if b.Float64() < c.badShare {
					index = outside[b.IntN(len(outside))]
				}
				if all.indices = append(all.indices, index); c.weights {
					all.weights = append(all.weights, b.Float32()*4-2)
				}
			}
			all.offsets = append(all.offsets, int64(len(all.indices)))
		}
		all.starts = append(all.starts, int64(len(all.offsets)-1))
	}
	return all
}

func (all *plainBags) eachIndex(visit func(f int, bag, at int64)) {
	for f := range len(all.starts) - 1 {
		for bag := all.starts[f]; bag < all.starts[f+1]; bag++ {
			for at := all.offsets[bag]; at < all.offsets[bag+1]; at++ {
				visit(f, bag, at)
			}
		}
	}
}

func convert[To, From int32 | int64](values []From) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = To(value)
	}
	return converted
}

// feed has every run start from the bags, whatever the one before did to them. Their buffers
// have so much spare room.
func (b *bench) feed(all plainBags, narrow bool, spare int) op.Jagged {
	var feed op.Feed
	var contents [][]byte
	add := func(content []byte, size int) op.RawList {
		list := op.RawList{Bytes: op.Alloc[byte](b, len(content)+spare*size), Count: op.NewCell(b), ElemSize: size}
		feed.Lists, contents = append(feed.Lists, list), append(contents, slices.Clone(content))
		return list
	}
	addInts := func(values []int64) op.RawList {
		if narrow {
			return add(mem.Bytes(convert[int32](values)), 4)
		}
		return add(mem.Bytes(values), 8)
	}
	bags := op.Jagged{Starts: op.Hold(&b.resident, all.starts), Offsets: addInts(all.offsets), Indices: addInts(all.indices)}
	if all.weights != nil {
		bags.Weights = op.Typed[float32](add(mem.Bytes(all.weights), 4)).Buf
	}
	feed.Fill = func(_ op.Step, room [][]byte, counts []int64) {
		for i, content := range contents {
			counts[i] = int64(copy(room[i], content) / feed.Lists[i].ElemSize)
		}
	}
	b.Feed(feed)
	return bags
}

func (b *bench) publishInts(list op.RawList) func() []int64 {
	if list = b.Publish(list); list.ElemSize == 8 {
		return op.Typed[int64](list).Values
	}
	return func() []int64 { return convert[int64](op.Typed[int32](list).Values()) }
}

func isBad(rule op.Rule, index int64) bool { return index < -1 || index >= rule.Rows }

// mended returns what a policy makes of an index, or -1 if a bad one is left with no row.
func mended(rule op.Rule, index int64) int64 {
	switch {
	case !isBad(rule, index):
		return index
	case rule.Policy == op.Zero:
		return 0
	case rule.Policy == op.Reserve:
		return rule.Reserved
	case rule.Policy == op.Hash:
		product := new(big.Int).SetUint64(rng.Mix(uint64(index)))
		return product.Rsh(product.Mul(product, big.NewInt(rule.Rows)), 64).Int64()
	}
	return -1
}

// sanitize changes the bags as op.Sanitize says, and returns its Faults and Stop.
func (all *plainBags) sanitize(a op.Sanitize) (faults []op.Faults, stop int64) {
	faults = make([]op.Faults, len(a.Rules)+1)
	count := func(entry int, first op.Faults) {
		if faults[entry].Bad == 0 {
			faults[entry] = first
		}
		faults[entry].Bad++
	}
	n, last := int64(len(all.indices)), len(all.offsets)-1
	for i, offset := range all.offsets {
		if offset < 0 || offset > n || i > 0 && offset < all.offsets[i-1] || i == 0 && offset != 0 || i == last && offset != n {
			count(len(a.Rules), op.Faults{Bag: int64(i), Value: offset})
		}
	}
	if faults[len(a.Rules)].Bad > 0 && !a.RepairOffsets {
		return faults, 1
	}
	for i := range all.offsets {
		all.offsets[i] = max(0, min(all.offsets[i], n), all.offsets[max(0, i-1)]*int64(min(i, 1)))
	}
	all.offsets[0], all.offsets[last] = 0, n

	kept := plainBags{starts: all.starts, offsets: make([]int64, last+1)}
	all.eachIndex(func(f int, bag, at int64) {
		rule, index := a.Rules[f], all.indices[at]
		if isBad(rule, index) {
			count(f, op.Faults{Bag: bag - all.starts[f], Position: at - all.offsets[bag], Value: index})
			switch rule.Policy {
			case op.Refuse:
				stop = 1
			case op.Drop:
				return
			}
		}
		kept.offsets[bag+1]++
		if kept.indices = append(kept.indices, mended(rule, index)); all.weights != nil {
			kept.weights = append(kept.weights, all.weights[at])
		}
	})
	for bag := range last {
		kept.offsets[bag+1] += kept.offsets[bag]
	}
	if stop == 0 && !a.KeepIndices {
		*all = kept
	}
	return faults, stop
}

func TestSanitize(t *testing.T) {
	type params struct {
		jaggedParams
		brokenOffsets int
		repair, keep  bool
	}
	cases := map[string]params{}
	for name, c := range map[string]params{
		"clean":             {jaggedParams: jaggedParams{features: 8, bags: 3000, maxBag: 12, policies: lenient}},
		"a few bad":         {jaggedParams: jaggedParams{features: 11, bags: 3000, maxBag: 12, badShare: 0.0005, weights: true, policies: lenient}},
		"all bad":           {jaggedParams: jaggedParams{features: 11, bags: 700, maxBag: 4, badShare: 1, policies: lenient}},
		"all dropped":       {jaggedParams: jaggedParams{features: 2, bags: 2000, maxBag: 4, badShare: 1, weights: true, policies: lenient[:1]}},
		"refused":           {jaggedParams: jaggedParams{features: 4, bags: 500, maxBag: 5, badShare: 0.01, policies: []op.Policy{op.Drop, op.Zero, op.Refuse}}},
		"only found":        {jaggedParams: jaggedParams{features: 5, bags: 500, maxBag: 5, badShare: 0.01, policies: lenient}, keep: true},
		"no features":       {},
		"no bags":           {jaggedParams: jaggedParams{features: 3, policies: lenient}},
		"no indices":        {jaggedParams: jaggedParams{features: 3, bags: 256, policies: lenient}},
		"one huge bag":      {jaggedParams: jaggedParams{features: 2, bags: 40, maxBag: 2, hugeBag: 70_000, badShare: 0.01, weights: true, policies: lenient}},
		"many features":     {jaggedParams: jaggedParams{features: 600, bags: 9, maxBag: 3, badShare: 0.05, policies: lenient}},
		"one broken offset": {jaggedParams: jaggedParams{features: 3, bags: 30_000, maxBag: 2, badShare: 0.01, policies: lenient}, brokenOffsets: 1},
		"broken offsets":    {jaggedParams: jaggedParams{features: 9, bags: 900, maxBag: 5, badShare: 0.01, policies: lenient}, brokenOffsets: 500},
		"repaired":          {jaggedParams: jaggedParams{features: 9, bags: 900, maxBag: 5, badShare: 0.01, policies: lenient}, brokenOffsets: 3, repair: true},
		"repaired, refused": {jaggedParams: jaggedParams{features: 3, bags: 900, maxBag: 5, badShare: 0.01}, brokenOffsets: 500, repair: true},
	} {
		cases[name] = c
		c.narrow = true
		cases[name+", int32"] = c
	}
	eachCase(t, cases, func(b *bench, c params) {
		sanitize := op.Sanitize{
			Rules: c.rules(), RepairOffsets: c.repair, KeepIndices: c.keep, Faults: op.AllocHeader[op.Faults](b, c.features+1), Stop: op.NewCell(b),
		}
		want := b.randomJagged(c.jaggedParams, sanitize.Rules)
		for i := range c.brokenOffsets {
			offset := &want.offsets[b.IntN(len(want.offsets))]
			*offset = int64([]int32{int32(*offset) - 40, int32(*offset) + 40, -1, math.MaxInt32, math.MinInt32}[i%5])
		}
		sanitize.Bags = b.feed(want, c.narrow, 5)
		wantFaults, wantStop := want.sanitize(sanitize)
		b.Sanitize(sanitize)
		offsets, indices := b.publishInts(sanitize.Bags.Offsets), b.publishInts(sanitize.Bags.Indices)
		weights := op.Publish(b, op.List[float32]{Buf: sanitize.Bags.Weights, Count: sanitize.Bags.Indices.Count})
		b.run(someSteps[:2], func(op.Step) {
			equal(b, "faults", sanitize.Faults.Host(), wantFaults)
			equal(b, "stop", []int64{sanitize.Stop.Get()}, []int64{wantStop})
			equal(b, "offsets", offsets(), want.offsets)
			equal(b, "indices", indices(), want.indices)
			equal(b, "weights", weights.Values(), want.weights)
		})
	})
}
