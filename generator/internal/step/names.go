package step

import "strings"

func withKeys(name string, keys []string) string {
	return strings.Join(append([]string{name}, keys...), " ")
}

func (s Stop) String() string { return string(s.Reason) }
func (a Ask) String() string  { return withKeys(string(a.For), a.Keys) }
func (c Call) String() string { return string(c) }

func (s Save) String() string {
	if s.Reject {
		return withKeys("reject", s.Keys)
	}
	if s.Aside {
		return withKeys("set aside", s.Keys)
	}
	return withKeys("save", s.Keys)
}

func (c Change) String() string {
	if c.Staged {
		return withKeys("stage", c.Keys)
	}
	return withKeys("commit", c.Keys)
}

func (e Edit) String() string {
	if e.Resumes != nil {
		return withKeys(e.Name, e.Resumes.Keys)
	}
	return e.Name
}

func (p Publish) String() string {
	if p.Delete {
		return "delete"
	}
	return "publish"
}
