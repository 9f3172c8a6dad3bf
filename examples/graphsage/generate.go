package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// generate writes papers and citations into a folder, laid out as Cora's are. A paper cites
// its own topic. Of its words only a few tell that topic, and the others are noise.
func generate(folder string, s *settings) error {
	const papers, topics, citations = 600, 20, 4
	const vocabulary, topicalWords, noiseWords = 200, 2, 6
	random := rand.New(rand.NewPCG(1, 2))
	var cites, content []byte
	for paper := range papers {
		topic := paper % topics
		for range citations {
			cites = fmt.Appendf(cites, "%d\t%d\n", paper, topic+topics*random.IntN(papers/topics))
		}
		var has [vocabulary]int
		for range topicalWords {
			has[topic+topics*random.IntN(3)] = 1
		}
		for range noiseWords {
			has[random.IntN(vocabulary)] = 1
		}
		content = fmt.Append(content, paper)
		for _, indicator := range has {
			content = fmt.Append(content, "\t", indicator)
		}
		content = append(content, '\n')
	}
	s.edges, s.words, s.columns = filepath.Join(folder, "cites.tsv"), filepath.Join(folder, "content.tsv"), "1.."
	return errors.Join(os.WriteFile(s.edges, cites, 0o600), os.WriteFile(s.words, content, 0o600))
}
