package main

import (
	"fmt"
	"io"
	"time"
)

// row is one line of the table.
type row struct {
	work, ours, baseline, result, target string
	met                                  bool
}

// atMost compares the median times of two series.
func atMost(limit float64, work string, ours, baseline series, baselineName string) row {
	ratio := ours.median().Seconds() / baseline.median().Seconds()
	return row{
		work: work, ours: ours.String(), baseline: baseline.String() + ", " + baselineName,
		result: fmt.Sprintf("%.2f×", ratio), target: fmt.Sprintf("≤ %g×", limit), met: ratio <= limit,
	}
}

func timesFaster(factor int, work string, ours, baseline series, baselineName string) row {
	faster := baseline.median().Seconds() / ours.median().Seconds()
	return row{
		work: work, ours: ours.String(), baseline: baseline.String() + ", " + baselineName,
		result: fmt.Sprintf("%.1f× as fast", faster), target: fmt.Sprintf("≥ %d×", factor), met: faster >= float64(factor),
	}
}

func peakAtMost(limit int64, work string, peak int64) row {
	return row{work: work, ours: mebibytes(peak), target: fmt.Sprintf("≤ %d MiB", limit>>20), met: peak <= limit}
}

// tenfold holds ten times the work to twelve times the time.
func tenfold(work string, large, small series) row {
	return atMost(12, work, large, small, "for 1,000")
}

func seconds(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%d ms", d.Round(time.Millisecond).Milliseconds())
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

func mebibytes(bytes int64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }

// thousands is for counts below a million.
func thousands(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%d,%03d", n/1000, n%1000)
}

func printTable(w io.Writer, rows []row) {
	fmt.Fprint(w, "| Work | secretseed | Baseline | Result | Target | |\n|---|---|---|---|---|---|\n")
	for _, r := range rows {
		verdict := "**missed**"
		if r.met {
			verdict = "met"
		}
		fmt.Fprintf(w, "| %s | %s | %s | %s | %s | %s |\n", r.work, r.ours, r.baseline, r.result, r.target, verdict)
	}
}
