package datasets

import (
	"regexp"
	"slices"
	"strings"
)

// The column names that are familiar, as stemOf leaves them.
var (
	// roleNames are pairs of roles that nodes of one set play, the source first.
	roleNames = [][2]string{
		{"source", "target"}, {"src", "dst"}, {"from", "to"}, {"head", "tail"}, {"subject", "object"},
		{"source", "destination"}, {"source", "dest"}, {"src", "dest"}, {"src", "tgt"}, {"src", "trg"},
		{"src", "target"}, {"source", "dst"}, {"origin", "destination"}, {"origin", "dest"},
		{"sender", "receiver"}, {"sender", "recipient"}, {"follower", "followee"}, {"follower", "followed"},
		{"citing", "cited"}, {"parent", "child"}, {"caller", "callee"},
	}
	// weakRoleNames may also be times or places, so they count only if there is
	// nothing better.
	weakRoleNames = [][2]string{{"start", "end"}, {"row", "col"}, {"row", "column"}, {"u", "v"}}
	endNames      = slices.Concat(roleNames, weakRoleNames)
	// actorNames and thingNames are kinds of nodes; the first usually act on the
	// second.
	actorNames = strings.Fields("user uid customer client visitor member reviewer buyer account session playlist author student drug gene person actor query")
	thingNames = strings.Fields("item iid movie film product asin article paper book isbn track song artist album game anime video " +
		"business venue place page post ad app recipe course question tag group disease protein document doc")

	relationNames = []string{"relation", "rel", "predicate", "relationship", "relationtype", "edgetype"}
	weightNames   = []string{"weight", "weights", "edgeweight", "rating"}
	timeNames     = []string{"timestamp", "time", "datetime", "date", "ts"}
)

var (
	punctuation = regexp.MustCompile(`:(token|float)$|[^\pL\pN]`)
	idSuffix    = regexp.MustCompile(`(.)(node|vertex|entity)?(id|idx|index|name|node|vertex|entity)s?$`)
	rolePrefix  = regexp.MustCompile(`^(?i:(source|target|src|dst|from|to))([_ .-]\w|[A-Z][a-z])`)
	// numbered matches the names of one kind's two ends: node1, user_a, "id 2".
	numbered = regexp.MustCompile(`^(?i)(.*?\pL)(?:[_ .-]?([12])|[_ .-]([ab]))([_ .-]?id)?$`)
)

// folded returns a column's name without case, punctuation and RecBole's types.
func folded(name string) string { return punctuation.ReplaceAllString(strings.ToLower(name), "") }

// stemOf also drops what names add to a role: FromNodeId and from_user are "from".
func stemOf(name string) string {
	if m := rolePrefix.FindStringSubmatch(name); m != nil {
		return strings.ToLower(m[1])
	}
	if name = folded(name); name == "uid" || name == "iid" {
		return name
	}
	return idSuffix.ReplaceAllString(name, "$1")
}

func namesKind(name string) bool {
	return slices.Contains(actorNames, stemOf(name)) || slices.Contains(thingNames, stemOf(name))
}

// namesEnd reports whether a word is a familiar name for a column of ids.
func namesEnd(name string) bool {
	stem := stemOf(name)
	return namesKind(name) || slices.ContainsFunc(roleNames, func(pair [2]string) bool { return stem == pair[0] || stem == pair[1] })
}

// findEnds returns every pair of columns whose names make them the ends of an
// edge, of the most telling sort that there is.
func findEnds(names []string) (pairs [][2]int) {
	const widest = 256
	names = names[:min(len(names), widest)]
	stems := make([]string, len(names))
	for i, name := range names {
		stems[i] = stemOf(name)
	}
	numbers := make([][]string, len(names))
	for i, name := range names {
		numbers[i] = numbered.FindStringSubmatch(strings.ToLower(name))
	}
	for _, match := range []func(src, dst int) bool{
		func(src, dst int) bool { return slices.Contains(roleNames, [2]string{stems[src], stems[dst]}) },
		func(src, dst int) bool {
			return slices.Contains(actorNames, stems[src]) && slices.Contains(thingNames, stems[dst])
		},
		func(src, dst int) bool { return slices.Contains(weakRoleNames, [2]string{stems[src], stems[dst]}) },
		func(src, dst int) bool {
			a, b := numbers[src], numbers[dst]
			return a != nil && b != nil && a[1] == b[1] && (a[2] == "1" && b[2] == "2" || a[3] == "a" && b[3] == "b")
		},
	} {
		for src := range names {
			for dst := range names {
				if match(src, dst) {
					pairs = append(pairs, [2]int{src, dst})
				}
			}
		}
		if len(pairs) > 0 {
			break
		}
	}
	return pairs
}

// familiarHeader reports whether a row has the names of an edge's ends. Names
// such as u and v, or node1 and node2, are as likely to be ids.
func familiarHeader(names []string) bool {
	return slices.ContainsFunc(findEnds(names), func(pair [2]int) bool {
		return namesEnd(names[pair[0]]) && namesEnd(names[pair[1]])
	})
}

// areRoles reports whether two columns' names say that their ids are one set.
func areRoles(src, dst string) bool {
	a, b := stemOf(src), stemOf(dst)
	if x, y := numbered.FindStringSubmatch(src), numbered.FindStringSubmatch(dst); x != nil && y != nil {
		a, b = folded(x[1]), folded(y[1])
	}
	return a == b || slices.Contains(endNames, [2]string{a, b}) || slices.Contains(endNames, [2]string{b, a})
}

// areKinds reports whether two columns' names are those of different things.
func areKinds(src, dst string) bool {
	isID := func(name string) bool { return strings.HasSuffix(folded(name), "id") }
	return !areRoles(src, dst) && (namesKind(src) || namesKind(dst) || isID(src) && isID(dst))
}

// findNamed returns the first column that has the earliest of the known names,
// leaving out those that are taken, or -1.
func findNamed(names, known []string, taken ...int) int {
	for _, want := range known {
		for at, name := range names {
			if !slices.Contains(taken, at) && strings.TrimSuffix(folded(name), "id") == want {
				return at
			}
		}
	}
	return -1
}
