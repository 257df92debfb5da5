package config

import (
	"fmt"
	"reflect"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/yamlfile"
)

// overlay lays one file's text over the configuration.
func (c *Config) overlay(file string, text []byte) error { return overlay(c, c.places, file, text) }

// overlay lays a file's text over what target points to, and notes where each key stood.
func overlay(target any, places map[string]string, file string, text []byte) error {
	documents, fault := yamlfile.Parse(text)
	d := &decoder{file: file, places: places, aliases: yamlfile.Aliases(documents)}
	switch {
	case fault == nil:
	case fault.Line > 0:
		return &Error{Place: fmt.Sprintf("%s:%d", file, fault.Line), Message: fault.Message}
	default:
		return d.errorf(fault.At, "%s", fault.Message)
	}
	// Several documents in a file are layers like any others.
	for _, document := range documents {
		if err := d.decode(document, reflect.ValueOf(target).Elem(), "", ""); err != nil {
			return err
		}
	}
	return nil
}
