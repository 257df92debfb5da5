package preview

import "testing"

func TestNoNameOrContentPassesForAHeading(t *testing.T) {
	for got, want := range map[string]string{
		Delete("/a\nEdit /b", "Edit /c"):        "Delete \"/a\\nEdit /b\"\n-Edit /c\n",
		Move("/a to /b", "/c", ""):              "Move \"/a to /b\" to /c\n",
		Replace("/a", "x", "y\nEdit /b", false): "Edit /a\n-x\n+y\n+Edit /b\n",
		Cell("/a", "", "insert", "Edit /b"):     "Edit /a, cell \"\": insert\n+Edit /b\n",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
