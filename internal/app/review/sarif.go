package review

import (
	"cmp"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
)

const (
	sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
	sarifRoot   = "SRCROOT"
)

type object = map[string]any

// sarif is the report as a log in SARIF 2.1.0, with one rule for each severity.
func (r Report) sarif() object {
	rules, results, notifications := []object{}, []object{}, []object{}
	for _, severity := range Severities {
		rules = append(rules, object{
			"id":                   "review/" + severity,
			"shortDescription":     sarifMessage("A reviewer's finding of " + severity + " severity."),
			"fullDescription":      sarifMessage("A model has read the change, and reports a problem that it rates as " + severity + "."),
			"help":                 sarifMessage("A model can be wrong, so check the finding against the code before you act on it."),
			"defaultConfiguration": object{"level": Finding{Severity: severity}.level("note")},
		})
	}
	for _, f := range r.Findings {
		results = append(results, r.sarifResult(f))
	}
	for _, problem := range r.problems() {
		notifications = append(notifications, object{"level": "error", "message": sarifMessage(problem)})
	}
	for _, remark := range r.remarks() {
		notifications = append(notifications, object{"level": "note", "message": sarifMessage(remark)})
	}
	return object{"$schema": sarifSchema, "version": "2.1.0", "runs": []object{{
		"tool":               object{"driver": object{"name": version.Name, "version": version.String(), "rules": rules}},
		"originalUriBaseIds": object{sarifRoot: object{"uri": "file://" + asURI(strings.TrimSuffix(r.Root, "/")) + "/"}},
		"invocations":        []object{{"executionSuccessful": r.Status != Incomplete, "toolExecutionNotifications": notifications}},
		"results":            results,
		"properties":         object{"status": r.Status, "base": r.Base},
	}}}
}

func (r Report) sarifResult(f Finding) object {
	file, text := f.File, cmp.Or(strings.TrimSpace(f.Reason), "The reviewer gave no reason.")
	properties := object{"severity": f.Severity, "provider": f.Provider}
	if f.Missing != "" {
		text, properties["missing"] = f.place()+f.doubt()+": "+text, f.Missing
	}
	// GitHub refuses the whole log for one result with no file, and none may lead out of the checkout.
	if !filepath.IsLocal(file) || file == "." {
		file = r.Files[0]
	}
	location := object{"artifactLocation": object{"uri": asURI(file), "uriBaseId": sarifRoot}}
	if f.Missing == "" && f.Line > 0 {
		location["region"] = object{"startLine": f.Line}
	}
	return object{
		"ruleId": "review/" + f.Severity, "ruleIndex": f.rank(), "level": f.level("note"), "message": sarifMessage(text),
		"locations": []object{{"physicalLocation": location}}, "properties": properties,
	}
}

// In a message, "{0}" is a placeholder (§3.11.5) and "[text](target)" a link (§3.11.6).
// Brackets have no escape outside a link, so a space keeps them from making one.
var inSARIF = strings.NewReplacer("{", "{{", "}", "}}", "](", "] (")

func sarifMessage(text string) object { return object{"text": inSARIF.Replace(display.Safe(text))} }

// asURI encodes a path. A colon could make the start of it a scheme.
func asURI(path string) string {
	return strings.ReplaceAll((&url.URL{Path: path}).EscapedPath(), ":", "%3A")
}
