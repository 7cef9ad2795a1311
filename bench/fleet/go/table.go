package main

import (
	"os"
	"strconv"
	"strings"
)

type topic struct {
	name       string
	partitions int
	perSecond  float64
	// The mean time that one worker spends on a message.
	costMillis float64
}

type group struct {
	name, kind string
	members    int
	restarts   bool
	topics     []topic
}

// readTable reads the run's table of groups. The command that starts a run has checked it.
func readTable() (groups []group) {
	for line := range strings.Lines(string(must(os.ReadFile(inRun("fleet.tsv"))))) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		cells := strings.Split(line, "\t")
		var topics []topic
		for text := range strings.SplitSeq(cells[6], ";") {
			parts := strings.Split(text, ":")
			topics = append(topics, topic{
				name:       parts[0],
				partitions: must(strconv.Atoi(parts[1])),
				perSecond:  must(strconv.ParseFloat(parts[2], 64)),
				costMillis: must(strconv.ParseFloat(parts[3], 64)),
			})
		}
		groups = append(groups, group{
			name:     cells[0],
			kind:     cells[1],
			members:  must(strconv.Atoi(cells[2])),
			restarts: cells[4] == "1",
			topics:   topics,
		})
	}
	return groups
}
