package refit

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Features returns the features' names, in the order of a row's values.
func (m *Model) Features() []string { return slices.Clone(m.features) }

// Named reports whether the features have real names, rather than Column_0 and so on.
func (m *Model) Named() bool {
	for i, name := range m.features {
		if name != "Column_"+strconv.Itoa(i) {
			return true
		}
	}
	return false
}

// MatchFeatures returns the position of each feature among a table's columns, of which
// those at the taken positions have another role, such as the label. A Named model's
// features are found by name, in any case if that is unambiguous, and any other's are all
// the remaining columns in order.
func (m *Model) MatchFeatures(columns []string, taken ...int) ([]int, error) {
	var free []int
	byName, byLowerCase := map[string][]int{}, map[string][]int{}
	for position, name := range columns {
		if !slices.Contains(taken, position) {
			// LightGBM stores spaces as underscores.
			name = strings.ReplaceAll(name, " ", "_")
			free, byName[name] = append(free, position), append(byName[name], position)
			byLowerCase[strings.ToLower(name)] = append(byLowerCase[strings.ToLower(name)], position)
		}
	}
	if !m.Named() {
		if len(free) != len(m.features) {
			return nil, fmt.Errorf("the model has %d features without names, but %d columns have no other role", len(m.features), len(free))
		}
		return free, nil
	}
	positions := make([]int, len(m.features))
	spellings := map[string]int{}
	for _, name := range m.features {
		spellings[strings.ToLower(name)]++
	}
	for f, name := range m.features {
		found := byName[name]
		if lower := strings.ToLower(name); found == nil && spellings[lower] == 1 {
			found = byLowerCase[lower]
		}
		if len(found) != 1 {
			return nil, fmt.Errorf("the model has the feature %q, and %d columns without another role have that name", name, len(found))
		}
		positions[f] = found[0]
	}
	return positions, nil
}

// Categories returns, by feature, the labels of the categorical columns of the pandas frame
// that the model was trained on, if it was. Such a feature's value is its label's position.
func (m *Model) Categories() (map[int][]string, error) {
	_, saved, _ := strings.Cut(m.tail, "\npandas_categorical:")
	if saved == "" {
		return nil, nil
	}
	var lists [][]any
	decoder := json.NewDecoder(strings.NewReader(saved))
	decoder.UseNumber()
	if err := decoder.Decode(&lists); err != nil {
		return nil, fmt.Errorf("the model's pandas_categorical cannot be read: %w", err)
	}
	if len(lists) == 0 {
		return nil, nil
	}
	features := strings.Split(m.parameters["categorical_feature"], ",")
	categories := map[int][]string{}
	for i, list := range lists {
		feature, err := strconv.Atoi(features[min(i, len(features)-1)])
		if err != nil || len(features) != len(lists) || feature < 0 || feature >= len(m.features) {
			return nil, errors.New("the model has labels of pandas categories, but does not say which features they are for")
		}
		for _, label := range list {
			categories[feature] = append(categories[feature], fmt.Sprint(label))
		}
	}
	return categories, nil
}
