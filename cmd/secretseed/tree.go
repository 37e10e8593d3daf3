package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/secretseed/secretseed/cmd/secretseed/internal/terminal"
	"github.com/secretseed/secretseed/generator/report"
)

// branch is a line of a tree, and the lines under it.
type branch struct {
	text     string
	children []*branch
}

func (b *branch) add(format string, args ...any) *branch {
	child := &branch{text: fmt.Sprintf(format, args...)}
	b.children = append(b.children, child)
	return child
}

func (b *branch) print(w io.Writer, first, rest string) {
	fmt.Fprintln(w, first+terminal.Line(b.text))
	for i, child := range b.children {
		if i == len(b.children)-1 {
			child.print(w, rest+"└─ ", rest+"   ")
		} else {
			child.print(w, rest+"├─ ", rest+"│  ")
		}
	}
}

// printTree shows the way from each Secret to the workloads that use it.
func printTree(to io.Writer, pass *report.Pass) error {
	w := bufio.NewWriter(to)
	for i := range pass.Secrets {
		secretBranch(&pass.Secrets[i]).print(w, "", "")
	}
	return w.Flush()
}

func secretBranch(secret *report.Secret) *branch {
	root := &branch{text: fmt.Sprintf("%s  %s", secret.Name, secret.State)}
	addOverlap(root, secret.Overlap)
	for _, restart := range secret.Restarts {
		root.add("restart of %s  %s", restart, explained(string(restart.State), restart.Why))
	}
	addWorkloads(root, secret.Workloads)
	for _, reader := range slices.CompactFunc(slices.Clone(secret.Readers), func(a, b report.Reader) bool { return a.Namespace == b.Namespace }) {
		root.add("reader %s  through %s", reader.Namespace, reader.Store)
	}
	families := map[string][]report.Consumer{}
	for _, consumer := range secret.Consumers {
		families[consumer.ClusterExternalSecret] = append(families[consumer.ClusterExternalSecret], consumer)
	}
	parents := map[string]*branch{"": root}
	for _, consumer := range secret.Consumers {
		name := consumer.ClusterExternalSecret
		if parents[name] == nil {
			parents[name] = root.add("ClusterExternalSecret %s  %d/%d synced", name, countSynced(families[name]), len(families[name]))
		}
		addConsumer(parents[name], consumer)
	}
	return root
}

func addOverlap(parent *branch, overlap *report.Overlap) {
	if overlap == nil {
		return
	}
	phase := string(overlap.Phase)
	if overlap.Stuck {
		phase += ", stuck"
	}
	b := parent.add("overlap of %s  %s", strings.Join(overlap.Keys, ", "), phase)
	for _, holder := range overlap.Holders {
		b.add("%s  %s", holder, holder.Why)
	}
}

func countSynced(consumers []report.Consumer) (n int) {
	for _, consumer := range consumers {
		if consumer.State == report.ConsumerSynced {
			n++
		}
	}
	return n
}

func addConsumer(parent *branch, consumer report.Consumer) {
	b := parent.add("%s %s/%s  %s", cmp.Or(consumer.Kind, "ExternalSecret"), consumer.Namespace, consumer.Name, consumerState(consumer))
	if consumer.Target == nil {
		return
	}
	addWorkloads(b.add("%s %s  %s", cmp.Or(consumer.Target.Kind, "Secret"), consumer.Target.Name, consumer.Target.State), consumer.Target.Workloads)
}

func addWorkloads(parent *branch, workloads []report.Workload) {
	for _, workload := range workloads {
		parent.add("%s %s  %s", workload.Kind, workload.Name, workloadState(workload))
	}
}

// maxNamedWorkloads keeps a note to about one line. The tree has them all.
const maxNamedWorkloads = 3

// workloadNotes has a note for status that names the workloads which read the Secret itself, if any do.
func workloadNotes(workloads []report.Workload) []string {
	if len(workloads) == 0 {
		return nil
	}
	var names []string
	for _, w := range workloads[:min(len(workloads), maxNamedWorkloads)] {
		names = append(names, w.Kind+" "+w.Name)
	}
	note := "read by " + strings.Join(names, ", ")
	if more := len(workloads) - len(names); more > 0 {
		note += fmt.Sprintf(" and %d more", more)
	}
	return []string{note}
}

func consumerState(consumer report.Consumer) string {
	return explained(string(consumer.State), consumer.Why)
}

func explained(state, why string) string {
	if why == "" {
		return state
	}
	return state + ": " + why
}

func workloadState(w report.Workload) string {
	pods := fmt.Sprintf("%d/%d ready", w.Ready, w.Desired)
	switch {
	case w.Reload == report.ReloadAtNextRun:
		return "takes a new value at its next run"
	case w.Reload == report.ReloadNotNeeded:
		return pods + ", needs no restart"
	case w.KeepsOldPods != "":
		return pods + ", its pods will not restart: " + w.KeepsOldPods
	case w.Reload == report.ReloadBySecretseed:
		return pods + ", secretseed restarts it"
	case w.Reload == report.ReloadManual:
		return pods + ", Reloader will not restart it"
	default:
		return pods
	}
}

// printReached names the consumers that a pass's changes reached, or would.
func printReached(w io.Writer, pass *report.Pass) error {
	table := terminal.NewTable("SECRET", "CONSUMER", "STATE")
	if pass.DryRun {
		table = terminal.NewTable("SECRET", "WOULD REACH", "STATE NOW")
	}
	for i := range pass.Secrets {
		for _, consumer := range pass.Secrets[i].Consumers {
			if consumer.Reached || consumer.Refreshed {
				table.Add(pass.Secrets[i].Name, consumer.Namespace+"/"+consumer.Name, reachedState(consumer))
			}
		}
	}
	return printFurtherTable(w, table)
}

// reachedState does not explain a refresh that has only just been asked for.
func reachedState(consumer report.Consumer) string {
	if consumer.Refreshed && consumer.State == report.ConsumerRefreshing {
		return string(consumer.State)
	}
	return consumerState(consumer)
}
