package schema

import (
	"hash/maphash"
	"reflect"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// minRememberedSteps keeps verdicts that are cheap to reach again out of memory.
const minRememberedSteps = 32

// A guard applies one subschema within the limits of a check. The library has no
// hook before a subschema, so each is emptied and gets its guard as its only keyword.
type guard struct {
	check    *check
	keywords *jsonschema.Schema
	// repeatable means that a verdict does not depend on the way that led to a value.
	repeatable bool
	// These mean that the library may keep an entry for each member of a value.
	listsProperties, listsItems bool
}

func installGuards(compiler *jsonschema.Compiler, c *check) {
	all := subschemas(compiler)
	dynamic := slices.ContainsFunc(all, func(s *jsonschema.Schema) bool { return s.DynamicRef != nil || s.RecursiveRef != nil })
	tracksProperties := slices.ContainsFunc(all, func(s *jsonschema.Schema) bool { return s.UnevaluatedProperties != nil })
	tracksItems := slices.ContainsFunc(all, func(s *jsonschema.Schema) bool { return s.UnevaluatedItems != nil })
	for _, s := range all {
		keywords := *s
		if s.UniqueItems {
			keywords.UniqueItems, keywords.Extensions = false, []jsonschema.SchemaExt{uniqueItems{c, maphash.MakeSeed()}}
		}
		if s.Format != nil && s.Format.Name == regexFormat.Name {
			keywords.Format = regexFormat
		}
		removeKeywords(s)
		s.Extensions = []jsonschema.SchemaExt{&guard{
			check: c, keywords: &keywords, repeatable: !dynamic, listsItems: tracksItems,
			listsProperties: tracksProperties || keywords.PropertyNames != nil || keywords.AdditionalProperties == false,
		}}
	}
}

// subschemas reads the compiler's private table, because no exported field leads
// to those that only a $dynamicRef reaches.
func subschemas(compiler *jsonschema.Compiler) (all []*jsonschema.Schema) {
	for _, s := range reflect.ValueOf(compiler).Elem().FieldByName("schemas").Seq2() {
		all = append(all, (*jsonschema.Schema)(s.UnsafePointer()))
	}
	return all
}

// removeKeywords leaves what references resolve by, some of which is private.
func removeKeywords(s *jsonschema.Schema) {
	was := *s
	for _, field := range reflect.ValueOf(s).Elem().Fields() {
		if field.CanSet() {
			field.SetZero()
		}
	}
	s.Location, s.DraftVersion, s.DynamicAnchor, s.RecursiveAnchor = was.Location, was.DraftVersion, was.DynamicAnchor, was.RecursiveAnchor
}

func (g *guard) Validate(ctx *jsonschema.ValidatorContext, value any) {
	g.check.step()
	if misses := g.applyOnce(ctx, value); len(misses) > 0 {
		ctx.AddErr(g.check.report(misses))
	}
}

// applyOnce spares the alternatives of a recursive union from each checking the
// same subtree anew. It does so only on the way down to a member: in place, the
// library also needs to learn what was evaluated, and to find cycles.
func (g *guard) applyOnce(ctx *jsonschema.ValidatorContext, value any) []miss {
	c := g.check
	if !g.repeatable || members(value) == 0 || len(ctx.ValueLocation()) == c.open.answerDepth {
		return g.apply(ctx, value)
	}
	v, start := visit{g, reflect.ValueOf(value).Pointer()}, c.steps
	misses, known := c.verdicts[v]
	if !known {
		if misses = g.apply(ctx, value); c.steps-start >= minRememberedSteps {
			c.remember(v, misses)
		}
	}
	return misses
}

// apply returns at least one miss, unless value matches.
func (g *guard) apply(ctx *jsonschema.ValidatorContext, value any) []miss {
	c, place, enclosing := g.check, ctx.ValueLocation(), g.check.open
	c.open.answerDepth = len(place)
	c.hold(g.bytesToApply(value, len(place)))
	requireShortNumbers(value, numberReadings(g.keywords, value))
	failure := ctx.Validate(g.keywords, value, nil)
	c.open = enclosing
	if failure == nil {
		return nil
	}
	if misses := missesOf(failure); len(misses) > 0 {
		return misses
	}
	return []miss{{place: slices.Clone(place), subschema: g.keywords.Location}}
}

// bytesToApply estimates what the library holds until it is done with value. Each
// of its errors has a copy of the whole path.
func (g *guard) bytesToApply(value any, depth int) int {
	s := g.keywords
	errors, names := 1+len(s.Dependencies)+len(s.DependentRequired), len(s.Required)
	for _, required := range s.DependentRequired {
		names += len(required)
	}
	for _, dependency := range s.Dependencies {
		required, _ := dependency.([]string)
		names += len(required)
	}
	bytes := subschemaBytes + errors*(entryBytes+depth*stringBytes) + names*stringBytes
	if _, isArray := value.([]any); isArray && g.listsItems || !isArray && g.listsProperties {
		bytes += members(value) * entryBytes
	}
	return bytes
}

func members(value any) int {
	object, _ := value.(map[string]any)
	array, _ := value.([]any)
	return len(object) + len(array)
}
