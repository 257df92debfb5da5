package config

import (
	"cmp"
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/yamlfile"
)

// maxExpanded bounds what aliases may expand to, in bytes. Each value counts for its
// text, its key and valueCost, so a file without aliases stays below it.
const (
	maxExpanded = 1 << 20
	valueCost   = 64
)

// A decoder writes a YAML tree over a Go value. Unlike the library's, it keeps
// what the tree leaves out, takes text as it was typed (1.10 is not 1.1), and
// remembers where each key stood.
type decoder struct {
	file     string
	places   map[string]string
	aliases  map[*ast.AliasNode]ast.Node
	expanded int
}

func (d *decoder) place(at *token.Token) string {
	if at == nil {
		return d.file
	}
	return fmt.Sprintf("%s:%d:%d", d.file, at.Position.Line, at.Position.Column)
}

func (d *decoder) errorf(at *token.Token, format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	if at != nil && strings.ContainsRune(at.Origin, '\u00a0') {
		message += "; there is a no-break space here, as in text from a web page, so retype the spaces"
	}
	return &Error{Place: d.place(at), Message: message}
}

// decode sets target, whose dotted path is path and whose jsonschema tag is rules.
func (d *decoder) decode(node ast.Node, target reflect.Value, path, rules string) error {
	if d.expanded += valueCost; d.expanded > maxExpanded {
		return d.errorf(node.GetToken(), "aliases expand to more than %d MiB; use fewer, and none inside its own anchor", maxExpanded>>20)
	}
	switch node := node.(type) {
	case nil, *ast.NullNode, *ast.CommentGroupNode:
		return nil // A key with nothing under it changes nothing.
	case *ast.AnchorNode:
		return d.decode(node.Value, target, path, rules)
	case *ast.AliasNode:
		if d.aliases[node] == nil {
			return d.errorf(node.GetToken(), "there is no anchor &%s before this; if it is text, put it in quotes", node.Value.GetToken().Value)
		}
		return d.decode(d.aliases[node], target, path, rules)
	}
	var problem string
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return d.decode(node, target.Elem(), path, rules)
	case reflect.Struct, reflect.Map:
		if mapping, ok := node.(ast.MapNode); ok {
			return d.decodeMapping(mapping, target, path)
		}
		problem = "must be keys with values, as in key: value"
	case reflect.Slice:
		if list, ok := node.(*ast.SequenceNode); ok {
			return d.decodeList(list, target, path)
		}
		problem = "must be a list, as in [a, b]"
	default:
		if problem = d.setScalar(node, target, rules); problem == "" {
			return nil
		}
	}
	return d.errorf(node.GetToken(), "%s %s", cmp.Or(path, "the file"), problem)
}

func (d *decoder) decodeList(list *ast.SequenceNode, target reflect.Value, path string) error {
	target.Set(reflect.MakeSlice(target.Type(), len(list.Values), len(list.Values)))
	for i, item := range list.Values {
		if item.Type() == ast.NullType {
			return d.errorf(item.GetToken(), "%s has an empty entry; fill it in or remove it", path)
		}
		if err := d.decode(item, target.Index(i), path, ""); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) decodeMapping(mapping ast.MapNode, target reflect.Value, path string) error {
	// What << merges in goes first, so that the mapping's own keys win.
	for entries := mapping.MapRange(); entries.Next(); {
		if entries.Key().IsMergeKey() {
			if err := d.decode(entries.Value(), target, path, ""); err != nil {
				return err
			}
		}
	}
	for entries := mapping.MapRange(); entries.Next(); {
		if !entries.Key().IsMergeKey() {
			if err := d.decodeEntry(entries.Key().GetToken(), entries.Value(), target, path); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *decoder) decodeEntry(key *token.Token, value ast.Node, target reflect.Value, parent string) error {
	path := strings.TrimPrefix(parent+"."+key.Value, ".")
	d.places[path] = d.place(key)
	d.expanded += len(key.Value)
	if target.Kind() == reflect.Struct {
		fields := fieldsByKey(target.Type())
		field, ok := fields[key.Value]
		if !ok {
			return d.errorf(key, "unknown key %q%s", path, suggest(key.Value, slices.Sorted(maps.Keys(fields))))
		}
		return d.decode(value, target.FieldByIndex(field.Index), path, rulesOf(field))
	}
	if target.IsNil() {
		target.Set(reflect.MakeMap(target.Type()))
	}
	row := reflect.New(target.Type().Elem()).Elem()
	if earlier := target.MapIndex(reflect.ValueOf(key.Value)); earlier.IsValid() {
		row.Set(earlier)
	}
	err := d.decode(value, row, path, "")
	target.SetMapIndex(reflect.ValueOf(key.Value), row)
	return err
}

func fieldsByKey(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
			fields[key] = field
		}
	}
	return fields
}

// setScalar returns what is wrong with the value, if anything.
func (d *decoder) setScalar(node ast.Node, target reflect.Value, rules string) (problem string) {
	if block, ok := node.(*ast.LiteralNode); ok {
		node = block.Value
	} else if _, ok := node.(ast.ScalarNode); !ok {
		return "must be a single value; if it is text, put it in quotes"
	}
	text := node.GetToken().Value
	d.expanded += len(text)
	if custom, ok := reflect.TypeAssert[encoding.TextUnmarshaler](target.Addr()); ok {
		if err := custom.UnmarshalText([]byte(text)); err != nil {
			return err.Error()
		}
		return ""
	}
	switch target.Kind() {
	case reflect.Bool:
		if !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false") {
			return fmt.Sprintf("must be true or false, not %q", text)
		}
		target.SetBool(strings.EqualFold(text, "true"))
	case reflect.Int:
		least, _ := strconv.Atoi(strings.TrimPrefix(rules, "minimum="))
		number, err := strconv.Atoi(text)
		if err != nil || number < least {
			return fmt.Sprintf("must be a whole number, %d or more, not %q", least, text)
		}
		target.SetInt(int64(number))
	default:
		if choices := choicesOf(rules); rules != "" && !slices.Contains(choices, text) {
			return fmt.Sprintf("must be one of %s, not %q", strings.Join(choices, ", "), text)
		}
		target.SetString(text)
	}
	return ""
}

func choicesOf(rules string) []string {
	return strings.Split(strings.ReplaceAll(rules, "enum=", ""), ",")
}

// suggest ends a message about an unknown name with the nearest known one.
func suggest(name string, known []string) string {
	if len(known) == 0 {
		return "; none is defined"
	}
	folded := func(text string) string { return strings.ToLower(text[:min(len(text), yamlfile.MaxKey)]) }
	distance := func(other string) int { return levenshtein.ComputeDistance(folded(name), folded(other)) }
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	return fmt.Sprintf("; the nearest is %q, of: %s", nearest, strings.Join(known, ", "))
}
