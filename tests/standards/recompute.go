// Recomputes a published ledger with Go's sumdb/tlog and sumdb/note: go run recompute.go FOLDER VKEY.
// It prints the tree size and the number of hash tiles that it compared.
package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// C2SP paths are Go's without the tile height, and with "entries" for "data".
func read(tile tlog.Tile) []byte {
	path := strings.NewReplacer("tile/8/data/", "tile/entries/", "tile/8/", "tile/").Replace(tile.Path())
	return must(os.ReadFile(filepath.Join(os.Args[1], path)))
}

func main() {
	signed := must(os.ReadFile(filepath.Join(os.Args[1], "checkpoint")))
	opened := must(note.Open(signed, note.VerifierList(must(note.NewVerifier(os.Args[2])))))
	lines := strings.Split(opened.Text, "\n")
	size := must(strconv.ParseInt(lines[1], 10, 64))

	var stored []tlog.Hash
	hashes := tlog.HashReaderFunc(func(indexes []int64) (found []tlog.Hash, _ error) {
		for _, index := range indexes {
			found = append(found, stored[index])
		}
		return
	})
	tiles := 0
	for n := int64(0); n < size; {
		width := size - n
		if width > 256 {
			width = 256
		}
		for bundle := read(tlog.Tile{H: 8, L: -1, N: n / 256, W: int(width)}); len(bundle) > 0; n++ {
			end := 2 + int(binary.BigEndian.Uint16(bundle))
			stored = append(stored, must(tlog.StoredHashes(n, bundle[2:end], hashes))...)
			bundle = bundle[end:]
		}
	}
	if must(tlog.TreeHash(size, hashes)) != must(tlog.ParseHash(lines[2])) {
		log.Fatal("the root differs")
	}
	for level := 0; size>>(8*level) > 0; level++ {
		for count, n := size>>(8*level), int64(0); n*256 < count; n++ {
			tile := tlog.Tile{H: 8, L: level, N: n, W: 256}
			if count-n*256 < 256 {
				tile.W = int(count - n*256)
			}
			if !bytes.Equal(read(tile), must(tlog.ReadTileData(tile, hashes))) {
				log.Fatal(tile.Path(), " differs")
			}
			tiles++
		}
	}
	fmt.Println(size, tiles)
}
