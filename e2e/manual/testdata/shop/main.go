// Shop is the manual's application. It makes a table in the database at
// $DATABASE_URL, says which account it has, and waits.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	conn, err := pgconn.Connect(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	results, err := conn.Exec(ctx, "CREATE TABLE IF NOT EXISTS starts (account text); INSERT INTO starts VALUES (session_user); SELECT string_agg(account, ' ' ORDER BY account) FROM starts").ReadAll()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("started as: %s\n", results[2].Rows[0][0])
	<-ctx.Done()
}
