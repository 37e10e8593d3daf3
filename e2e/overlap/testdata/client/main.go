// Client logs in at $URL, $RATE times a second, until it is told to stop, and keeps posting its tally to $REPORT.
// With no $URL it only waits.
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/secretseed/secretseed/e2e/overlap/traffic"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	if os.Getenv("URL") == "" {
		<-ctx.Done()
		return
	}
	rate, err := strconv.Atoi(cmp.Or(os.Getenv("RATE"), strconv.Itoa(traffic.PerSecond)))
	if err != nil {
		log.Fatal(err)
	}
	client := traffic.StartAt(os.Getenv("URL"), rate)
	for {
		select {
		case <-time.After(500 * time.Millisecond):
			report(client.Tally())
		case <-ctx.Done():
			report(client.Stop())
			return
		}
	}
}

func report(tally traffic.Tally) {
	body, err := json.Marshal(tally)
	if err != nil {
		log.Fatal(err)
	}
	reply, err := http.Post(os.Getenv("REPORT"), "application/json", bytes.NewReader(body))
	if err != nil {
		log.Print(err)
		return
	}
	reply.Body.Close()
}
