package tomlfile

import (
	"reflect"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
)

func depth(value any) (deepest int) {
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Map, reflect.Slice:
		for _, inner := range v.Seq2() {
			deepest = max(deepest, depth(inner.Interface()))
		}
		return deepest + 1
	default:
		return 0
	}
}

// The guard must agree with the library on where strings and comments are. If it did not, a
// deep value could hide from it, or a shallow one be refused.
func FuzzDecode(f *testing.F) {
	f.Add("a.b = [{c = \"[\\\"\"}] # [[\n[d.'e.f']\ng = '''\n{''''\nh = \"\"\"\\\n[\"\"\"\"\ni = 1.5")
	deep := strings.Repeat("[", maxNesting+1) + strings.Repeat("]", maxNesting+1)
	f.Fuzz(func(t *testing.T, text string) {
		var value map[string]any
		if len(text) > 300 {
			return
		} else if _, err := toml.Decode(text, &value); err != nil {
			return
		}
		if _, err := Decode(text+"\nlast = '"+deep+"'", new(any)); err != nil && strings.Contains(err.Error(), "levels deep") && depth(value) < maxNesting {
			t.Errorf("a shallow text is refused: %v", err)
		}
		if _, err := Decode(text+"\nlast = "+deep+" # '''\"\"\"", new(any)); err == nil {
			t.Error("a deep value has passed")
		}
	})
}
