package valkey

import (
	"fmt"
	"strings"
	"testing"
)

func TestANodeThatTheOthersKnowOfMustBeReached(t *testing.T) {
	primary, replica := position{history: "h", replicas: 1}, position{history: "h", isReplica: true, linked: true}
	cutOff, lone := position{history: "own", isReplica: true}, position{history: "other"}
	shard := func(id string) position { return position{history: id, clusterID: id, members: []string{"a", "b"}} }
	for name, c := range map[string]struct {
		nodes []position
		want  string
	}{
		"all":                                 {[]position{replica, primary}, "<nil>"},
		"a chain":                             {[]position{primary, {history: "h", isReplica: true, linked: true, replicas: 1}, replica}, "<nil>"},
		"a replica that has lost its link":    {[]position{lone, cutOff}, "<nil>"},
		"no replica":                          {[]position{primary}, "0 of the 1 replicas"},
		"an unlinked replica in its place":    {[]position{primary, cutOff}, "0 of the 1 replicas"},
		"no primary":                          {[]position{replica}, "not its primary"},
		"no primary, and no link":             {[]position{cutOff}, "not its primary"},
		"another primary than the replica's ": {[]position{lone, replica}, "not its primary"},
		"a whole cluster":                     {[]position{shard("a"), shard("b")}, "<nil>"},
		"one shard":                           {[]position{shard("a")}, "1 of the cluster's 2 nodes"},
	} {
		if got := fmt.Sprint(checkAllReached(c.nodes)); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
