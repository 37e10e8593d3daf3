package state

// upgrade works out what format 3 stores from what formats 1 and 2 did.
func (c *Companion) upgrade() {
	// The certificate of a root that was being replaced was kept only with the overlap.
	if o := c.Overlap; o != nil && c.Earlier(o.Number) != nil {
		v := c.Earlier(o.Number)
		v.Values = o.Old.Values.With(v.Values)
	}
	for _, v := range c.History {
		if v.Cause != Abandoned && v.Cause != Displaced {
			c.retire(v.Values)
		}
	}
	c.retire(c.Previous.Values)
}
