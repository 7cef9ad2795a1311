package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"
	"github.com/segmentio/kafka-go"
)

const (
	// The parameters of a log-normal distribution with mean 1 and standard deviation 0.5.
	mu, sigma = -0.1116, 0.4724
	// So much oversleeping, at most, is taken off the messages that follow.
	mostCredit = 50 * time.Millisecond
	// How long a deploy stops a group that restarts.
	downtime = 40 * time.Second
	logEvery = 10 * time.Second
	// Consumers that nobody stopped end themselves.
	longestLife = 2 * time.Hour
)

// An application is a running group, with the work that its members have done.
type application struct {
	group
	messages, busyNanos atomic.Int64
}

// consume runs the sarama and kafka-go groups with their default settings, and logs their work.
func consume(groups []group) {
	var applications []*application
	for _, group := range groups {
		if group.kind == "sarama" || group.kind == "kafkago" {
			app := &application{group: group}
			applications = append(applications, app)
			go app.run()
		}
	}
	truth := json.NewEncoder(must(os.Create(inRun("truth-go.jsonl"))))
	for range longestLife / logEvery {
		time.Sleep(time.Until(time.Now().Truncate(logEvery).Add(logEvery)))
		for _, app := range applications {
			check(truth.Encode(map[string]any{
				"time":     float64(time.Now().UnixMilli()) / 1e3,
				"group":    app.name,
				"topic":    app.topics[0].name,
				"messages": app.messages.Load(),
				"busy":     time.Duration(app.busyNanos.Load()).Seconds(),
			}))
		}
	}
}

// run starts the members. If the group restarts, they are stopped for a while at the deploy.
func (app *application) run() {
	stop := app.startMembers()
	if !app.restarts {
		return
	}
	for range time.Tick(500 * time.Millisecond) {
		if _, err := os.Stat(inRun("deploy")); err == nil {
			break
		}
	}
	stop()
	time.Sleep(downtime)
	app.startMembers()
	back := must(os.OpenFile(inRun("back"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644))
	must(fmt.Fprintf(back, "%s\t%d\n", app.name, time.Now().Unix()))
	check(back.Close())
}

func (app *application) startMembers() context.CancelFunc {
	ctx, stop := context.WithCancel(context.Background())
	for range app.members {
		if app.kind == "sarama" {
			go app.saramaMember(ctx)
		} else {
			go app.kafkaGoMember(ctx)
		}
	}
	return stop
}

// work sleeps for one message. owed is the worker's own, and is negative after oversleeping.
func (app *application) work(owed *time.Duration) {
	start := time.Now()
	millis := app.topics[0].costMillis * math.Exp(mu+sigma*rand.NormFloat64())
	*owed += time.Duration(millis * float64(time.Millisecond))
	time.Sleep(*owed)
	*owed = max(*owed-time.Since(start), -mostCredit)
}

// count adds a message that was begun at start, and is now done.
func (app *application) count(start time.Time) {
	app.messages.Add(1)
	app.busyNanos.Add(int64(time.Since(start)))
}

func (app *application) pauseAfter(err error) {
	if err != nil {
		log.Println(app.name, err)
		time.Sleep(time.Second)
	}
}

func (app *application) kafkaGoMember(ctx context.Context) {
	config := kafka.ReaderConfig{Brokers: brokers, GroupID: app.name, Topic: app.topics[0].name}
	reader := kafka.NewReader(config)
	defer reader.Close()
	var owed time.Duration
	for ctx.Err() == nil {
		message, err := reader.FetchMessage(ctx)
		if err == nil {
			start := time.Now()
			app.work(&owed)
			// The commit is synchronous by default, so it is part of a message's cost.
			err = reader.CommitMessages(ctx, message)
			app.count(start)
		}
		app.pauseAfter(err)
	}
}

func (app *application) saramaMember(ctx context.Context) {
	member := must(sarama.NewConsumerGroup(brokers, app.name, sarama.NewConfig()))
	defer member.Close()
	for ctx.Err() == nil {
		app.pauseAfter(member.Consume(ctx, []string{app.topics[0].name}, app))
	}
}

func (*application) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (*application) Cleanup(sarama.ConsumerGroupSession) error { return nil }

// ConsumeClaim is called by sarama on a goroutine for each partition.
func (app *application) ConsumeClaim(
	session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim,
) error {
	var owed time.Duration
	for {
		select {
		case message, open := <-claim.Messages():
			if !open {
				return nil
			}
			start := time.Now()
			app.work(&owed)
			session.MarkMessage(message, "")
			app.count(start)
		case <-session.Context().Done():
			return nil
		}
	}
}
