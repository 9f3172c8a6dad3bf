package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
)

// generate writes a temporary file of ratings. Each user rates mostly one genre, and
// all items are equally popular, so only a model that learns tastes does well.
func generate() (path string, err error) {
	const users, genres, itemsPerGenre, ratingsPerUser = 1000, 25, 40, 30
	random := rand.New(rand.NewPCG(1, 2))
	text := []byte("user,item\n")
	for user := range users {
		for range ratingsPerUser {
			genre := user % genres
			if random.IntN(10) == 0 {
				genre = random.IntN(genres)
			}
			text = fmt.Appendf(text, "%d,%d\n", user, genre*itemsPerGenre+random.IntN(itemsPerGenre))
		}
	}
	file, err := os.CreateTemp("", "ratings-*.csv")
	if err != nil {
		return "", err
	}
	_, err = file.Write(text)
	return file.Name(), errors.Join(err, file.Close())
}
