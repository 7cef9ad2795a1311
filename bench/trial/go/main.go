// The Go half of the trial. `world` is everything around the consumers, and `member` is one consumer.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// choice is a table cell such as `pool:2`.
type choice struct {
	Kind    string
	Numbers []float64
}

// group is a row of the table. Its topic has the same name.
type group struct {
	Name, Work                   string
	Partitions                   int32
	Rate, Ms                     float64
	Client, Limit, Keys, Traffic choice
}

// job is a message. The producer draws its processing time, so that all clients get the same kind of work.
type job struct {
	Ms  float64 `json:"ms"`
	Row int     `json:"row"`
	Pad []byte  `json:"pad"`
}

var broker, worldAddress = os.Getenv("TRIAL_KAFKA"), os.Getenv("TRIAL_WORLD")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	if os.Args[1] == "world" {
		runWorld(ctx, decode[[]group]([]byte(os.Args[2])))
	} else {
		runMember(ctx, decode[group]([]byte(os.Args[2])))
	}
}

// everyTick prints a line of truth whenever the clock shows a multiple of 5 s.
func everyTick(line func(now int64) []byte) {
	for {
		next := time.Now().Truncate(5 * time.Second).Add(5 * time.Second)
		time.Sleep(time.Until(next))
		must(os.Stdout.Write(append(line(next.Unix()), '\n')))
	}
}

func milliseconds(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }

func decode[T any](text []byte) (value T) {
	check(json.Unmarshal(text, &value))
	return value
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
