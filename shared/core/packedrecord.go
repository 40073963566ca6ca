package core

import "encoding/json"

// A packedRecord holds a record's JSON under DEFLATE.
type packedRecord struct {
	Format int    `json:"format"`
	Packed []byte `json:"packed"`
}

// Stored returns the record as it is written. One that carries a budget rule's
// recent readings is packed, which keeps it to two of the kilobytes that DynamoDB bills.
func (r *Record) Stored() ([]byte, error) {
	data, err := json.Marshal(r)
	if err != nil || r.Format < 2 || !r.State.HasModels() {
		return data, err
	}
	if data, err = pack(data); err != nil {
		return nil, err
	}
	return json.Marshal(packedRecord{r.Format, data})
}

// UnmarshalJSON implements json.Unmarshaler. It reads a record whether or not that is packed.
func (r *Record) UnmarshalJSON(data []byte) error {
	type plain Record
	either := struct {
		*plain
		Packed []byte `json:"packed"`
	}{plain: (*plain)(r)}
	if err := json.Unmarshal(data, &either); err != nil || either.Packed == nil {
		return err
	}
	data, err := unpack(either.Packed)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, either.plain)
}
