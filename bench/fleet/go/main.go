// The fleet's Go program. It works on the run that FLEET_RUN and FLEET_BOOTSTRAP name.
//
//	topics    creates the topics of the run's table
//	produce   sends their traffic
//	consume   runs the sarama and kafka-go groups
package main

import (
	"log"
	"os"
	"path/filepath"
)

var brokers = []string{os.Getenv("FLEET_BOOTSTRAP")}

func main() {
	commands := map[string]func([]group){
		"topics": createTopics, "produce": produce, "consume": consume,
	}
	if len(os.Args) != 2 || commands[os.Args[1]] == nil {
		log.Fatal("give one of: topics, produce, consume")
	}
	commands[os.Args[1]](readTable())
}

// inRun is the path of a file in the run's folder.
func inRun(name string) string {
	return filepath.Join(os.Getenv("FLEET_RUN"), name)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
