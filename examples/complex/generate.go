package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
)

// generate writes a temporary file of triples. Entities fall into groups on a ring, and
// relation r leads r groups onwards. Only relation 0 is symmetric, so a model must learn
// the directions of the others.
func generate() (path string, err error) {
	const groups, groupSize, relations, tailsPerQuery = 30, 20, 4, 8
	random := rand.New(rand.NewPCG(1, 2))
	var text []byte
	for head := range groups * groupSize {
		for relation := range relations {
			first := (head/groupSize + relation) % groups * groupSize
			for _, member := range random.Perm(groupSize)[:tailsPerQuery] {
				text = fmt.Appendf(text, "e%d\tr%d\te%d\n", head, relation, first+member)
			}
		}
	}
	file, err := os.CreateTemp("", "triples-*.tsv")
	if err != nil {
		return "", err
	}
	_, err = file.Write(text)
	return file.Name(), errors.Join(err, file.Close())
}
