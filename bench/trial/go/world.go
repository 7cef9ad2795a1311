package main

import (
	"context"
	crand "crypto/rand"
	"encoding/json"
	"math"
	"math/rand/v2"
	"net/http"
	"sort"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// runWorld makes the topics and quotas, serves the services that consumers call, and produces.
func runWorld(ctx context.Context, groups []group) {
	client := must(kgo.NewClient(kgo.SeedBrokers(broker), kgo.DisableClientMetrics(),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(40*time.Millisecond)))
	admin := kadm.NewClient(client)
	for _, g := range groups {
		must(admin.CreateTopic(ctx, g.Partitions, 1, nil, g.Name))
		if g.Limit.Kind == "quota" {
			check(must(admin.AlterClientQuotas(ctx, []kadm.AlterClientQuotaEntry{{
				Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: &g.Name}},
				Ops:    []kadm.AlterClientQuotaOp{{Key: "consumer_byte_rate", Value: g.Limit.Numbers[0]}},
			}}))[0].Err)
		}
		http.HandleFunc("GET /work/"+g.Name, service(g.Limit))
	}
	http.HandleFunc("GET /members", func(w http.ResponseWriter, _ *http.Request) {
		counts := map[string]int{}
		described, _ := admin.DescribeGroups(ctx)
		for name, g := range described {
			if g.State == "Stable" {
				counts[name] = len(g.Members)
			}
		}
		check(json.NewEncoder(w).Encode(counts))
	})
	held := &sync.Map{}
	http.HandleFunc("POST /produce", func(http.ResponseWriter, *http.Request) { go produce(ctx, client, groups, held) })
	http.HandleFunc("POST /hold/{topic}", func(_ http.ResponseWriter, r *http.Request) {
		held.Store(r.PathValue("topic"), true)
	})
	// Like a producer that has been restarted, it knows the topic's partitions from its first message.
	http.HandleFunc("POST /release/{topic}", func(_ http.ResponseWriter, r *http.Request) {
		if _, isHeld := held.Load(r.PathValue("topic")); isHeld {
			client.ForceMetadataRefresh()
			time.Sleep(2 * time.Second)
			held.Delete(r.PathValue("topic"))
		}
	})
	go func() { check(http.ListenAndServe(worldAddress, nil)) }()
	<-ctx.Done()
}

// service takes as long as it is asked to: behind a fixed pool, a token bucket, or nothing.
func service(limit choice) http.HandlerFunc {
	slots, tokens := make(chan struct{}, 1000), make(chan struct{}, 10)
	switch limit.Kind {
	case "pool":
		slots = make(chan struct{}, int(limit.Numbers[0]))
	case "rate":
		go func() {
			for range time.Tick(milliseconds(1000 / limit.Numbers[0])) {
				tokens <- struct{}{}
			}
		}()
	}
	return func(w http.ResponseWriter, r *http.Request) {
		if limit.Kind == "rate" {
			select {
			case <-tokens:
			default:
				w.WriteHeader(http.StatusTooManyRequests)
				return
			}
		}
		slots <- struct{}{}
		time.Sleep(milliseconds(must(strconv.ParseFloat(r.FormValue("ms"), 64))))
		<-slots
	}
}

// produce sends Poisson arrivals in batches of 40 ms; shorter ones would take over a core. Keys go by
// murmur2, and messages without one go to one partition for 64 KiB at a time. A held topic's are never sent.
func produce(ctx context.Context, client *kgo.Client, groups []group, held *sync.Map) {
	var lock sync.Mutex
	ends := map[string]map[int32]int64{}
	due, keys := make([]float64, len(groups)), make([]func() int, len(groups))
	for i, g := range groups {
		ends[g.Name], keys[i] = map[int32]int64{}, keySource(g.Keys)
	}
	go everyTick(func(now int64) []byte {
		lock.Lock()
		defer lock.Unlock()
		return must(json.Marshal(map[string]any{"time": now, "ends": ends}))
	})
	written := func(r *kgo.Record, err error) {
		check(err)
		lock.Lock()
		defer lock.Unlock()
		ends[r.Topic][r.Partition] = r.Offset + 1
	}
	start := time.Now()
	for range time.Tick(10 * time.Millisecond) {
		for i, g := range groups {
			for ; due[i] < time.Since(start).Seconds(); due[i] += rand.ExpFloat64() / rateAt(g, due[i]) {
				if _, isHeld := held.Load(g.Name); !isHeld {
					client.Produce(context.WithoutCancel(ctx), record(g, keys[i]()), written)
				}
			}
		}
	}
}

func rateAt(g group, seconds float64) float64 {
	switch n := g.Traffic.Numbers; {
	case g.Traffic.Kind == "swing":
		return g.Rate * (1 - n[1]*math.Cos(2*math.Pi*seconds/n[0]))
	case g.Traffic.Kind == "backfill" && n[0] <= seconds && seconds < n[0]+n[1]:
		return g.Rate * n[2]
	}
	return g.Rate
}

func keySource(keys choice) func() int {
	if keys.Kind != "zipf" {
		return func() int { return rand.IntN(100_000) }
	}
	sums, sum := []float64{}, 0.0
	for rank := 1.0; rank <= keys.Numbers[1]; rank++ {
		sum += math.Pow(rank, -keys.Numbers[0])
		sums = append(sums, sum)
	}
	return func() int { return sort.SearchFloat64s(sums, rand.Float64()*sum) }
}

// record has a log-normal processing time whose standard deviation is half its mean.
func record(g group, key int) *kgo.Record {
	variance := math.Log(1.25)
	j := job{Ms: g.Ms * math.Exp(rand.NormFloat64()*math.Sqrt(variance)-variance/2), Row: key, Pad: make([]byte, 90)}
	must(crand.Read(j.Pad))
	if g.Work == "tail" {
		j.Ms /= (199 + 100) / 200.0
		if rand.IntN(200) == 0 {
			j.Ms *= 100
		}
	}
	if g.Limit.Kind == "row" {
		j.Row = 0
	}
	r := &kgo.Record{Topic: g.Name, Value: must(json.Marshal(j))}
	if g.Keys.Kind != "none" {
		r.Key = []byte("key-" + strconv.Itoa(key))
	}
	return r
}
