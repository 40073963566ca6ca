package awsfake

import (
	"cmp"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
)

// A Table is a DynamoDB table with the string keys pk and sk. Its zero value is empty.
type Table struct{ partitions map[string]map[string]Item }

// An Item is in DynamoDB's JSON form, such as {"pk": {"S": "web"}}.
type Item map[string]map[string]string

func (it Item) text(name string) string { return it[name]["S"] }

// Put stores an item.
func (t *Table) Put(it Item) {
	if t.partitions == nil {
		t.partitions = map[string]map[string]Item{}
	}
	if t.partitions[it.text("pk")] == nil {
		t.partitions[it.text("pk")] = map[string]Item{}
	}
	t.partitions[it.text("pk")][it.text("sk")] = it
}

// Items returns a partition's items in the order of their keys.
func (t *Table) Items(pk string) []Item {
	return slices.SortedFunc(maps.Values(t.partitions[pk]), func(a, b Item) int { return strings.Compare(a.text("sk"), b.text("sk")) })
}

func (t *Table) get(key Item) Item { return t.partitions[key.text("pk")][key.text("sk")] }

type tableInput struct {
	TableName                                    string
	Key, Item, ExclusiveStartKey                 Item
	ConsistentRead                               bool
	ConditionExpression                          string
	ExpressionAttributeNames                     map[string]string
	ExpressionAttributeValues                    Item
	KeyConditionExpression, ProjectionExpression string
	ScanIndexForward                             *bool
	Limit, Segment, TotalSegments                int
	TransactItems                                []struct{ Put tableInput }
	RequestItems                                 map[string][]struct{ DeleteRequest struct{ Key Item } }
}

func (s *State) table(name string) (*Table, *Fault) {
	if t := s.Tables[name]; t != nil {
		return t, nil
	}
	return nil, fault("ResourceNotFoundException", "Requested resource not found")
}

// onTable gives f the table that the call names.
func onTable(f func(*State, *Table, tableInput) (object, *Fault)) operation {
	return fromJSON(func(s *State, in tableInput) (object, *Fault) {
		t, missing := s.table(in.TableName)
		if missing != nil {
			return nil, missing
		}
		return f(s, t, in)
	})
}

// getItem answers a read that is not consistent as late as DynamoDB may: with nothing.
func getItem(_ *State, t *Table, in tableInput) (object, *Fault) {
	if !in.ConsistentRead {
		return object{}, nil
	}
	return object{"Item": t.get(in.Key)}, nil
}

// holds knows attribute_not_exists and equality, joined by OR.
func (in tableInput) holds(old Item) bool {
	return in.ConditionExpression == "" || slices.ContainsFunc(strings.Split(in.ConditionExpression, " OR "), func(term string) bool {
		if name, value, ok := strings.Cut(term, " = "); ok {
			return old != nil && old.text(in.ExpressionAttributeNames[name]) == in.ExpressionAttributeValues.text(value)
		}
		return term == "attribute_not_exists(pk)" && old == nil
	})
}

func putItem(_ *State, t *Table, in tableInput) (object, *Fault) {
	if !in.holds(t.get(in.Item)) {
		return nil, fault("ConditionalCheckFailedException", "The conditional request failed")
	}
	t.Put(in.Item)
	return object{}, nil
}

func deleteItem(_ *State, t *Table, in tableInput) (object, *Fault) {
	if !in.holds(t.get(in.Key)) {
		return nil, fault("ConditionalCheckFailedException", "The conditional request failed")
	}
	delete(t.partitions[in.Key.text("pk")], in.Key.text("sk"))
	return object{}, nil
}

// scan returns keys only. As in DynamoDB, the key to start after need not be an item's.
func scan(s *State, t *Table, in tableInput) (object, *Fault) {
	items, after := []Item{}, in.ExclusiveStartKey
	for _, pk := range slices.Sorted(maps.Keys(t.partitions)) {
		if int(crc32.ChecksumIEEE([]byte(pk)))%max(in.TotalSegments, 1) != in.Segment {
			continue
		}
		for _, it := range t.Items(pk) {
			if cmp.Or(cmp.Compare(pk, after.text("pk")), cmp.Compare(it.text("sk"), after.text("sk"))) <= 0 {
				continue
			}
			if items = append(items, Item{"pk": it["pk"], "sk": it["sk"]}); len(items) == in.Limit || len(items) == s.PageSize {
				return object{"Items": items, "LastEvaluatedKey": items[len(items)-1]}, nil
			}
		}
	}
	return object{"Items": items}, nil
}

func transactWriteItems(s *State, in tableInput) (object, *Fault) {
	var reasons []object
	var cancelled bool
	named := map[[2]string]bool{}
	for _, write := range in.TransactItems {
		t, f := s.table(write.Put.TableName)
		if f != nil {
			return nil, f
		}
		key := [2]string{write.Put.Item.text("pk"), write.Put.Item.text("sk")}
		if named[key] || len(named) == 100 {
			return nil, fault("ValidationException", "A transaction takes at most 100 items, each once.")
		}
		named[key] = true
		code := "None"
		if !write.Put.holds(t.get(write.Put.Item)) {
			code, cancelled = "ConditionalCheckFailed", true
		}
		reasons = append(reasons, object{"Code": code})
	}
	if cancelled {
		return nil, &Fault{Code: "TransactionCanceledException", Message: "Transaction cancelled", extra: object{"CancellationReasons": reasons}}
	}
	for _, write := range in.TransactItems {
		s.Tables[write.Put.TableName].Put(write.Put.Item)
	}
	return object{}, nil
}

// query knows "pk = :a AND sk BETWEEN :b AND :c".
func query(s *State, t *Table, in tableInput) (object, *Fault) {
	words, values := strings.Fields(in.KeyConditionExpression), in.ExpressionAttributeValues
	if len(words) != 9 || values.text(words[6]) > values.text(words[8]) {
		return nil, fault("ValidationException", "Invalid KeyConditionExpression")
	}
	forward, after := in.ScanIndexForward == nil || *in.ScanIndexForward, in.ExclusiveStartKey.text("sk")
	items := slices.DeleteFunc(t.Items(values.text(words[2])), func(it Item) bool {
		sk := it.text("sk")
		return sk < values.text(words[6]) || sk > values.text(words[8]) || after != "" && (sk == after || forward == (sk < after))
	})
	if !forward {
		slices.Reverse(items)
	}
	reply := object{}
	for _, limit := range []int{in.Limit, s.PageSize} {
		if limit > 0 && len(items) >= limit {
			items = items[:limit]
			reply["LastEvaluatedKey"] = Item{"pk": items[limit-1]["pk"], "sk": items[limit-1]["sk"]}
		}
	}
	for i, it := range items {
		if in.ProjectionExpression != "" {
			items[i] = Item{"pk": it["pk"], "sk": it["sk"]}
		}
	}
	reply["Items"] = items
	return reply, nil
}

// batchWriteItem leaves half of its deletions unprocessed if replies are paged.
func batchWriteItem(s *State, in tableInput) (object, *Fault) {
	unprocessed := object{}
	for name, requests := range in.RequestItems {
		t, f := s.table(name)
		if f != nil {
			return nil, f
		}
		if len(requests) > 25 {
			return nil, fault("ValidationException", "A batch takes at most 25 items.")
		}
		done := requests
		if s.PageSize > 0 {
			done = requests[:(len(requests)+1)/2]
		}
		for _, r := range done {
			delete(t.partitions[r.DeleteRequest.Key.text("pk")], r.DeleteRequest.Key.text("sk"))
		}
		if len(done) < len(requests) {
			unprocessed[name] = requests[len(done):]
		}
	}
	return object{"UnprocessedItems": unprocessed}, nil
}
