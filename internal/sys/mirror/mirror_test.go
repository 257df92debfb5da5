package mirror_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/mirror"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
)

var env = []string{"PATH=" + os.Getenv("PATH")}

// A pair is a checkout and its copy.
type pair struct {
	t         *testing.T
	near, far gittest.Dir
	source    *mirror.Source
	store     *mirror.Store
	copy      *mirror.Copy
	agreed    string
}

func newPair(t *testing.T, near gittest.Dir) *pair {
	t.Helper()
	dir := t.TempDir()
	p := &pair{t: t, near: near, far: gittest.Dir{T: t, Path: filepath.Join(dir, "copy")}}
	var err error
	p.source, err = mirror.OpenSource(t.Context(), near.Path, filepath.Join(dir, "near"), env)
	expect.NoError(t, err)
	p.store, err = mirror.OpenStore(filepath.Join(dir, "store"), p.source.Format, env)
	expect.NoError(t, err)
	p.copy, err = p.store.OpenCopy(filepath.Join(dir, "far"), p.far.Path, p.source.Traits)
	expect.NoError(t, err)
	return p
}

func (p *pair) deliver() {
	p.t.Helper()
	ctx := p.t.Context()
	state, err := p.source.State(ctx, nil, func(file string) bool { return strings.HasPrefix(file, "secret") })
	expect.NoError(p.t, err)
	objects, err := p.source.Unsent(ctx, state, func(ids []string) ([]string, error) { return p.store.Lacks(ctx, ids) })
	if expect.NoError(p.t, err); len(objects) > 0 {
		var pack bytes.Buffer
		expect.NoError(p.t, p.source.Pack(ctx, objects, &pack), p.store.Add(ctx, &pack))
	}
	expect.NoError(p.t, p.copy.Update(ctx, p.agreed, state, nil))
	p.agreed = state.Tree
}

func (p *pair) collect() {
	p.t.Helper()
	tree, err := p.copy.Snapshot(p.t.Context())
	var changes bytes.Buffer
	expect.NoError(p.t, err, p.copy.WriteChanges(p.t.Context(), p.agreed, tree, &changes))
	leftOut, err := mirror.Apply(&changes, p.near.Path, nil)
	expect.NoError(p.t, err)
	expect.Equal(p.t, "what was left out", fmt.Sprint(leftOut), "[]")
	p.agreed = tree
}

// files describes all but .git and empty directories.
func files(dir gittest.Dir) string {
	var all strings.Builder
	dir.Must(filepath.WalkDir(dir.Path, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" && entry.IsDir() {
			return filepath.SkipDir
		} else if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		content, _ := os.Readlink(path)
		if entry.Type().IsRegular() {
			content = dir.Read(strings.TrimPrefix(path, dir.Path+"/"))
		}
		fmt.Fprintf(&all, "%q %v %q\n", strings.TrimPrefix(path, dir.Path), info.Mode()&(os.ModeType|0o100), content)
		return err
	}))
	return all.String()
}

// edit makes a file, a program, a link or nothing of a path, whatever is in the way.
func edit(dir gittest.Dir, chance *rand.Rand) {
	names := []string{"a", "b c", "-d\n", "é\xff"}
	path := dir.Path
	for range 1 + chance.IntN(3) {
		if info, err := os.Lstat(path); err == nil && !info.IsDir() {
			dir.Must(os.Remove(path))
		}
		dir.Must(os.MkdirAll(path, 0o700))
		path = filepath.Join(path, names[chance.IntN(len(names))])
	}
	dir.Must(os.RemoveAll(path))
	switch content := fmt.Sprintf("$Id$ %d\r\n", chance.Int()); chance.IntN(4) {
	case 0:
		dir.Must(os.WriteFile(path, []byte(content), 0o600))
	case 1:
		dir.Must(os.WriteFile(path, []byte(content), 0o700))
	case 2:
		dir.Must(os.Symlink("../a", path))
	}
}

func TestEditsOnEitherSideReachTheOther(t *testing.T) {
	t.Parallel()
	chance := rand.New(rand.NewPCG(3, 4))
	p := newPair(t, gittest.New(t, ".gitattributes", "* text eol=lf ident\n", "a/a", "one\n"))
	for round := range 12 {
		for range 3 {
			edit(p.near, chance)
		}
		if round%4 == 0 {
			p.near.Git("add", "--all")
			p.near.Git("commit", "--allow-empty", "-m", "Go on")
		}
		p.deliver()
		expect.Equal(t, "the far files", files(p.far), files(p.near))
		expect.Equal(t, "the far history", p.far.Git("log", "--format=%H"), p.near.Git("log", "--format=%H"))
		for range 3 {
			edit(p.far, chance)
		}
		p.collect()
		expect.Equal(t, "the near files", files(p.near), files(p.far))
	}
}

func TestEveryKindOfCheckoutIsCopied(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, "old.txt", "old\n")
	origin.Write("new.txt", "new\n")
	origin.Git("add", ".")
	origin.Git("commit", "-m", "Second")
	origin.Git("config", "uploadpack.allowFilter", "true")
	for name, args := range map[string][][]string{
		"unborn":  {{"init", "."}},
		"sha256":  {{"init", "--object-format=sha256", "."}, {"commit", "--allow-empty", "-m", "Start"}},
		"shallow": {{"clone", "--depth=1", "file://" + origin.Path, "."}},
		"partial": {{"clone", "--filter=blob:none", "file://" + origin.Path, "."}},
		"nested":  {{"clone", origin.Path, "."}, {"-c", "protocol.file.allow=always", "submodule", "add", origin.Path, "module"}, {"clone", origin.Path, "inner"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			near := gittest.Dir{T: t, Path: t.TempDir()}
			for _, command := range args {
				near.Git(command...)
			}
			near.Write("draft.txt", "draft\n")
			p := newPair(t, near)
			p.deliver()
			p.far.Expect("draft.txt", "draft\n")
			expect.Contains(t, p.far.Git("status", "--short"), "?? draft.txt")
			if name == "nested" {
				p.far.Expect("module/new.txt", "new\n", "inner/old.txt", "old\n")
				p.far.Write("module/new.txt", "edited\n")
				p.collect()
				near.Expect("module/new.txt", "edited\n", "inner/old.txt", "old\n")
			} else if name != "unborn" {
				expect.Equal(t, "the history", p.far.Git("log", "--format=%H"), near.Git("log", "--format=%H"))
			}
		})
	}
}

func TestWhatOnlyTheCheckoutIgnoresStaysInTheCopy(t *testing.T) {
	t.Parallel()
	near := gittest.New(t, "a", "one\n")
	near.Write(".git/info/exclude", ".venv/\n")
	p := newPair(t, near)
	expect.Equal(t, "whether the new copy is empty", p.copy.IsEmpty(), true)
	p.deliver()
	expect.Equal(t, "whether it is still empty", p.copy.IsEmpty(), false)
	p.far.Write(".venv/python", "built\n")
	p.collect()
	p.deliver()
	p.far.Expect(".venv/python", "built\n")
	near.Expect(".venv/python", "(gone)")
}

func TestAWithheldFileIsNeitherSentNorShownAsDeleted(t *testing.T) {
	t.Parallel()
	near := gittest.New(t, "secret.key", "hidden\n", "secret.twin", "one\n", "a", "one\n")
	p := newPair(t, near)
	p.deliver()
	p.far.Expect("secret.key", "(gone)", "a", "one\n")
	expect.Equal(t, "the far status", p.far.Git("status", "--short")+p.far.Git("diff"), "")
	lacking, err := p.store.Lacks(t.Context(), strings.Fields(near.Git("rev-parse", "HEAD:secret.key")))
	expect.NoError(t, err)
	expect.Equal(t, "the objects of the secret that the store lacks", len(lacking), 1)
	p.collect()
	near.Expect("secret.key", "hidden\n")
}

func TestTheCopyHasTheMainBranch(t *testing.T) {
	t.Parallel()
	near := gittest.New(t, "a", "one\n")
	near.Git("branch", "--move", "main")
	near.Git("commit", "--allow-empty", "-m", "Only on main")
	near.Git("switch", "--create", "work", "HEAD^")
	p := newPair(t, near)
	p.deliver()
	expect.Contains(t, p.far.Git("log", "HEAD..main"), "Only on main")
}

func TestAStoreGetsNoObjectThatItWasNotOffered(t *testing.T) {
	t.Parallel()
	near := gittest.New(t, "a", "one\n")
	near.Write("secret", "hidden\n")
	secret := strings.TrimSpace(near.Git("hash-object", "-w", "secret"))
	p := newPair(t, near)
	tree, err := p.source.Record(t.Context(), []string{"a"})
	expect.NoError(t, err)
	objects, err := p.source.Unsent(t.Context(), mirror.State{Tree: tree}, func(ids []string) ([]string, error) { return append([]string{secret}, ids...), nil })
	if expect.NoError(t, err); len(objects) != 2 || strings.Contains(fmt.Sprint(objects), secret) {
		t.Errorf("the objects are %q, want a tree and one file", objects)
	}
}

func archive(t testing.TB, headers ...tar.Header) *bytes.Buffer {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, header := range headers {
		expect.NoError(t, w.WriteHeader(&header))
	}
	expect.NoError(t, w.Close())
	return &packed
}

func file(name string) tar.Header { return tar.Header{Typeflag: tar.TypeReg, Name: name} }

func link(name, target string) tar.Header {
	return tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}
}

// applyInside fails the test if the change touches anything but the checkout's own files.
func applyInside(t *testing.T, changes io.Reader) (leftOut []string, err error) {
	t.Helper()
	around := gittest.Dir{T: t, Path: t.TempDir()}
	guarded := []string{"outside", "kept\n", "top/.git/config", "kept\n", "top/module/.git", "kept\n"}
	around.Write(guarded...)
	leftOut, err = mirror.Apply(changes, around.Join("top"), nil)
	around.Expect(guarded...)
	beside, _ := os.ReadDir(around.Path)
	inGit, _ := os.ReadDir(around.Join("top/.git"))
	expect.Equal(t, "the entries beside the checkout and in .git", len(beside)+len(inGit), 3)
	return leftOut, err
}

func TestAChangeReachesNeitherOutsideNorIntoGit(t *testing.T) {
	t.Parallel()
	for _, header := range []tar.Header{
		file("../outside"), file("/outside"), file("a/../../outside"), file("."), file(".git/config"), file(".GIT/hooks/x"), file("./.git/config"), file("module/.git"),
		{Typeflag: tar.TypeChar, Name: ".git/config"}, {Typeflag: tar.TypeLink, Name: "hard", Linkname: ".git/config"}, {Typeflag: tar.TypeFifo, Name: "pipe"},
	} {
		if _, err := applyInside(t, archive(t, header)); !errors.Is(err, mirror.ErrHostile) {
			t.Errorf("%q gave %v, want a refusal", header.Name, err)
		}
	}
	for _, target := range []string{".git", "..", "/"} {
		leftOut, err := applyInside(t, archive(t, link("way", target), file("way/config"), file("way/outside"), tar.Header{Typeflag: tar.TypeChar, Name: "way/config"}))
		expect.NoError(t, err)
		expect.Equal(t, "the files left out", len(leftOut), 3)
	}
	_, err := applyInside(t, archive(t, link("name", ".git/config"), file("name"), file("module")))
	expect.NoError(t, err)
}

func FuzzApply(f *testing.F) {
	f.Add(archive(f, link("way", ".git"), file("way/config"), file("a/b")).Bytes())
	f.Fuzz(func(t *testing.T, changes []byte) { _, _ = applyInside(t, bytes.NewReader(changes)) })
}
