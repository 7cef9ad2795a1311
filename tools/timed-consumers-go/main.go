// The Go consumers of `workload`, on franz-go.
//
// Arguments: BOOTSTRAP NAME MEMBERS MS auto|stored|batch fixed|variable UNTIL_MS.
// Prints the messages done and the seconds spent on them.
package main

import (
	"context"
	"fmt"
	"log"
	"math/rand"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const recordsPerPoll = 200

type group struct {
	bootstrap, name, commit string
	cost                    time.Duration
	variable                bool
	messages, busyNanos     atomic.Int64
}

func (g *group) work() {
	if g.variable {
		time.Sleep(time.Duration(rand.ExpFloat64() * float64(g.cost)))
	} else {
		time.Sleep(g.cost)
	}
}

func (g *group) member(ctx context.Context) {
	options := []kgo.Opt{kgo.SeedBrokers(g.bootstrap), kgo.ConsumerGroup(g.name), kgo.ConsumeTopics(g.name)}
	switch g.commit {
	case "stored":
		options = append(options, kgo.AutoCommitMarks())
	case "batch":
		options = append(options, kgo.DisableAutoCommit())
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	for ctx.Err() == nil {
		records := client.PollRecords(ctx, recordsPerPoll).Records()
		if len(records) == 0 {
			continue
		}
		began := time.Now()
		for _, record := range records {
			g.work()
			if g.commit == "stored" {
				client.MarkCommitRecords(record)
			}
		}
		if g.commit == "batch" {
			if err := client.CommitUncommittedOffsets(context.Background()); err != nil {
				log.Print(err)
			}
		}
		g.busyNanos.Add(int64(time.Since(began)))
		g.messages.Add(int64(len(records)))
	}
}

func number(text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	if len(os.Args) != 8 {
		log.Fatal("expected BOOTSTRAP NAME MEMBERS MS auto|stored|batch fixed|variable UNTIL_MS")
	}
	g := &group{
		bootstrap: os.Args[1],
		name:      os.Args[2],
		cost:      time.Duration(number(os.Args[4]) * float64(time.Millisecond)),
		commit:    os.Args[5],
		variable:  os.Args[6] == "variable",
	}
	ctx, cancel := context.WithDeadline(context.Background(), time.UnixMilli(int64(number(os.Args[7]))))
	defer cancel()
	var members sync.WaitGroup
	for range int(number(os.Args[3])) {
		members.Go(func() { g.member(ctx) })
	}
	members.Wait()
	fmt.Println(g.messages.Load(), time.Duration(g.busyNanos.Load()).Seconds())
}
