package valkey

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A node that the spec leaves out would go on taking the old password, refuse
// the new one, and perhaps lose its link. So the nodes are asked about each other.

// position is a node's place among the others.
type position struct {
	// runID is the same at every address of one node.
	runID     string
	isReplica bool
	// linked is true for a replica that follows its primary now.
	linked bool
	// history is the replication ID, which a primary shares with all that are linked to it, however indirectly.
	history string
	// replicas counts those that are attached to this node.
	replicas int
	// clusterID is empty outside a cluster. members has that of every node that this one knows.
	clusterID string
	members   []string
}

var errSentinel = errors.New("a Sentinel logs in as this user with its own copy of the password, and would take the node for dead " +
	"(give the Sentinels a user of their own, with `sentinel auth-user`)")

// isWatchedAs finds in a CLIENT LIST the name that a Sentinel gives its sessions.
func isWatchedAs(list, user string) bool {
	for line := range strings.Lines(list) {
		if strings.Contains(line, " name=sentinel-") && slices.Contains(strings.Fields(line), "user="+user) {
			return true
		}
	}
	return false
}

func readPosition(ctx context.Context, c *conn, info map[string]string) (position, error) {
	switch {
	case info["run_id"] == "":
		return position{}, errors.New("INFO: the answer made no sense")
	case info["sentinel_masters"] != "":
		return position{}, errors.New("it is a Sentinel, and hosts must name only the primary and its replicas")
	}
	p := position{runID: info["run_id"], isReplica: info["role"] == "slave", linked: info["master_link_status"] == "up", history: info["master_replid"]}
	p.replicas, _ = strconv.Atoi(info["connected_slaves"])
	if info["cluster_enabled"] != "1" {
		return p, nil
	}
	list, err := c.text(ctx, "CLUSTER", "NODES")
	if err != nil {
		return position{}, fmt.Errorf("listing the nodes of its cluster: %w", err)
	}
	for line := range strings.Lines(list) {
		// The fields start with the ID, the address and the flags.
		if fields := strings.Fields(line); len(fields) > 2 {
			p.members = append(p.members, fields[0])
			if slices.Contains(strings.Split(fields[2], ","), "myself") {
				p.clusterID = fields[0]
			}
		}
	}
	return p, nil
}

// checkAllReached says which of the nodes that these know of are not among them.
func checkAllReached(nodes []position) error {
	const advice = "and each must be told (add the others at the end of hosts, or name a headless Service)"
	reached, primaries := map[string]bool{}, map[string]bool{}
	attached, linked := map[string]int{}, map[string]int{}
	for _, node := range nodes {
		reached[node.clusterID] = true
		attached[node.history] += node.replicas
		switch {
		case !node.isReplica:
			primaries[node.history] = true
		case node.linked:
			linked[node.history]++
		}
	}
	for _, node := range nodes {
		members := slices.DeleteFunc(slices.Clone(node.members), func(id string) bool { return !reached[id] })
		switch {
		case len(members) < len(node.members):
			return fmt.Errorf("hosts reaches %d of the cluster's %d nodes, %s", len(members), len(node.members), advice)
		// A replica that has lost its link cannot say which primary is its own.
		case len(primaries) == 0 || node.linked && !primaries[node.history]:
			return errors.New("hosts reaches a replica but not its primary, " + advice)
		case linked[node.history] < attached[node.history]:
			return fmt.Errorf("hosts reaches %d of the %d replicas, %s; one that is still syncing does not count", linked[node.history], attached[node.history], advice)
		}
	}
	return nil
}
