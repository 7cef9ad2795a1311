package main

import (
	"log"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/IBM/sarama"
)

const (
	messageBytes = 200
	sendEvery    = 25 * time.Millisecond
	// The rate rises for so long, while the JVMs are cold.
	rampSeconds = 60
	// After a stall, no more than this is made up for, so that a busy machine causes no burst.
	catchUpSeconds = 0.5
	// A producer that nobody stopped ends itself.
	longestRun = time.Hour
)

// The topics that a kind of consumer writes to, as suffixes of the one that it reads.
var outputSuffixes = map[string][]string{
	"spring-retry": {"-retry", "-dlt"},
	"streams-eos":  {".out"},
}

func createTopics(groups []group) {
	admin := must(sarama.NewClusterAdmin(brokers, sarama.NewConfig()))
	for _, group := range groups {
		for _, topic := range group.topics {
			detail := sarama.TopicDetail{NumPartitions: int32(topic.partitions), ReplicationFactor: 1}
			check(admin.CreateTopic(topic.name, &detail, false))
			for _, suffix := range outputSuffixes[group.kind] {
				check(admin.CreateTopic(topic.name+suffix, &detail, false))
			}
		}
	}
}

// produce sends messages with random keys to each topic, as a Poisson process.
func produce(groups []group) {
	config := sarama.NewConfig()
	config.Producer.Flush.Frequency = 3 * time.Millisecond
	producer := must(sarama.NewAsyncProducer(brokers, config))
	go func() {
		for err := range producer.Errors() {
			log.Println(err)
		}
	}()

	var topics []topic
	for _, group := range groups {
		topics = append(topics, group.topics...)
	}
	// When each topic's next message is due, in seconds from the start.
	due := make([]float64, len(topics))
	value := sarama.StringEncoder(strings.Repeat("x", messageBytes))
	start := time.Now()
	for range time.Tick(sendEvery) {
		now := time.Since(start).Seconds()
		if now > longestRun.Seconds() {
			return
		}
		ramp := min(1, 0.1+now/rampSeconds)
		for i, topic := range topics {
			due[i] = max(due[i], now-catchUpSeconds)
			for ; due[i] < now; due[i] += rand.ExpFloat64() / (topic.perSecond * ramp) {
				key := sarama.StringEncoder(strconv.Itoa(rand.IntN(1e9)))
				producer.Input() <- &sarama.ProducerMessage{Topic: topic.name, Key: key, Value: value}
			}
		}
	}
}
