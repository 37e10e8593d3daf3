package kube

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// Outline is what can be said of a Secret without its values.
type Outline struct {
	Name, Type string
	// Keys counts its keys.
	Keys   int
	Labels map[string]string
	// Writer is as for [Secret.Writer].
	Writer string
}

// Outline leaves out the Secret's values.
func (s *Secret) Outline() Outline {
	return Outline{Name: s.Name, Type: s.Type, Keys: len(s.Values), Labels: s.Labels, Writer: s.Writer()}
}

// Outlines lists Secrets without their data.
func (c *Client) Outlines(ctx context.Context, q Query) ([]Outline, error) {
	var outlines []Outline
	err := c.pages(ctx, &q, func(ctx context.Context, r *rest.Request, first bool) (string, error) {
		result := r.SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io").Param("includeObject", "Metadata").Do(ctx)
		if err := result.Error(); err != nil {
			return "", err
		}
		body, _ := result.Raw()
		var table struct {
			Kind     string
			Metadata metav1.ListMeta
			Rows     []outlineRow
		}
		if json.Unmarshal(body, &table) != nil || table.Kind != "Table" {
			return "", errNoTable
		}
		if first {
			outlines = nil
		}
		for i := range table.Rows {
			outlines = append(outlines, table.Rows[i].outline())
		}
		return table.Metadata.Continue, nil
	})
	return outlines, err
}

// outlineRow is a row of `kubectl get secrets`, whose first cells are NAME, TYPE and DATA.
type outlineRow struct {
	Cells  [3]json.RawMessage
	Object metav1.PartialObjectMetadata
}

func (r *outlineRow) outline() Outline {
	meta := &r.Object.ObjectMeta
	o := (&Secret{Name: meta.Name, Labels: meta.Labels, Annotations: meta.Annotations, owners: meta.OwnerReferences}).Outline()
	// A cell that holds something else leaves its field zero.
	_, _ = json.Unmarshal(r.Cells[1], &o.Type), json.Unmarshal(r.Cells[2], &o.Keys)
	return o
}
