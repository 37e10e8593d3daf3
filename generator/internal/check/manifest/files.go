package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/secretseed/secretseed/internal/yamldoc"
)

// file is a file's name and text.
type file struct {
	name string
	text []byte
	// named is true if a path names it, and false if it was found in a folder.
	named bool
	// inChart is true if it is among the templates of a Helm chart.
	inChart bool
	// unreadable says why a file in a folder has no text.
	unreadable *yamldoc.Error
}

// walker is the state of one call to files.
type walker struct {
	Options
	yield   func(file, *yamldoc.Error) bool
	stopped bool
	// visit, if set, is called for each folder, and no file is read.
	visit func(dir, root string)
	// visited has the real paths of the folders so far, since links are followed.
	visited   map[string]bool
	relevant  int
	stdinRead bool
}

// files yields the files of the paths, in order. Unlike a spec's, the folders that start with a dot are read too.
func files(options Options) iter.Seq2[file, *yamldoc.Error] {
	return func(yield func(file, *yamldoc.Error) bool) {
		w := &walker{Options: options, yield: yield, visited: map[string]bool{}}
		for _, pattern := range options.Exclude {
			if _, err := path.Match(pattern, ""); err != nil {
				w.fail(pattern, "this is no valid pattern for --exclude")
				return
			}
		}
		for _, name := range options.Paths {
			w.path(name)
		}
	}
}

// visitFolders calls visit for each folder that files would enter, with the path under which it is.
func visitFolders(options Options, visit func(dir, root string)) {
	w := &walker{Options: options, yield: func(file, *yamldoc.Error) bool { return true }, visited: map[string]bool{}, visit: visit}
	for _, name := range options.Paths {
		if name != "-" {
			w.path(name)
		}
	}
}

func (w *walker) emit(f file, err *yamldoc.Error) { w.stopped = w.stopped || !w.yield(f, err) }

func (w *walker) fail(name, message string) {
	w.emit(file{}, &yamldoc.Error{File: name, Message: message})
}

// skip reports a file that cannot be read. That is a fault only if the file was named.
func (w *walker) skip(f file, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	f.unreadable = &yamldoc.Error{File: f.name, Message: "cannot be read: " + err.Error()}
	if f.named {
		w.emit(file{}, f.unreadable)
	} else {
		w.emit(f, nil)
	}
}

func (w *walker) path(name string) {
	switch {
	case name == "-" && (w.stdinRead || w.Stdin == nil):
		w.fail(yamldoc.Stdin, `there is no standard input to read, or "-" is given twice`)
	case name == "-":
		w.stdinRead = true
		w.read(file{name: yamldoc.Stdin, named: true}, w.Stdin, 0)
	default:
		w.entry(file{name: name, named: true}, name)
	}
}

// entry reads a file or a folder that is under root, or is root.
func (w *walker) entry(f file, root string) {
	if w.stopped || w.excluded(f.name, root) {
		return
	}
	wanted := f.named || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(f.name)))
	switch info, err := os.Stat(f.name); {
	case err == nil && info.IsDir():
		w.folder(f, root)
	case !wanted || w.visit != nil:
	case err != nil:
		w.skip(f, err)
	case f.named || info.Mode().IsRegular():
		w.open(f, info.Size())
	}
}

func (w *walker) folder(dir file, root string) {
	resolved, err := filepath.EvalSymlinks(dir.name)
	if resolved = cmp.Or(resolved, dir.name); w.visited[resolved] {
		return
	}
	w.visited[resolved] = true
	if w.visit != nil && !inChart(filepath.Join(dir.name, "any")) {
		w.visit(dir.name, root)
	}
	entries, readErr := os.ReadDir(dir.name)
	if err = cmp.Or(err, readErr); err != nil {
		w.skip(dir, err)
	}
	for _, entry := range entries {
		// A mounted ConfigMap has each file a second time, under names that start with two dots.
		if name := entry.Name(); name != ".git" && !strings.HasPrefix(name, "..") {
			w.entry(file{name: filepath.Join(dir.name, name)}, root)
		}
	}
}

func (w *walker) open(f file, size int64) {
	opened, err := os.Open(f.name)
	if err != nil {
		w.skip(f, err)
		return
	}
	defer func() { _ = opened.Close() }()
	f.inChart = inChart(f.name)
	w.read(f, opened, size)
}

// read takes size as a hint only: a pipe has none.
func (w *walker) read(f file, from io.Reader, size int64) {
	buffer := bytes.NewBuffer(make([]byte, 0, min(size, maxBytes)+bytes.MinRead))
	if _, err := buffer.ReadFrom(io.LimitReader(from, maxBytes+1)); err != nil {
		w.skip(f, err)
		return
	}
	f.text = buffer.Bytes()
	// A file that is damaged stays as it is, for the parser to say where.
	if len(f.text) <= maxBytes {
		if decoded := yamldoc.Decode(f.text); !decoded.Damaged {
			f.text = decoded.Text
		}
	}
	if f.named || mentionsOperator(f.text) {
		w.relevant += buffer.Len()
	}
	switch {
	case w.relevant > maxBytes:
		w.fail(f.name, "the input is over the limit of 128 MiB for all manifests together")
		w.stopped = true
	case buffer.Len() > maxBytes:
		w.skip(f, errors.New("it is over the limit of 128 MiB"))
	default:
		w.emit(f, nil)
	}
}

// inChart reports whether the file is under a folder named templates, beside which is a Chart.yaml.
func inChart(name string) bool {
	for dir := filepath.Dir(name); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if filepath.Base(dir) == "templates" {
			if _, err := os.Stat(filepath.Join(dir, "..", "Chart.yaml")); err == nil {
				return true
			}
		}
	}
	return false
}

// excluded reports whether a pattern matches the path, as it is printed or from the root, or a folder that it is in.
func (o Options) excluded(name, root string) bool {
	relative, _ := filepath.Rel(root, name) // If it is not under root, it is matched as it is printed.
	for _, pattern := range o.Exclude {
		pattern = path.Clean(filepath.ToSlash(pattern))
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		for _, candidate := range []string{filepath.Clean(name), relative} {
			if candidate != "." && startsLike(strings.Split(filepath.ToSlash(candidate), "/"), strings.Split(pattern, "/")) {
				return true
			}
		}
	}
	return false
}

// startsLike reports whether the first names match the patterns, of which "**" matches any number.
func startsLike(names, patterns []string) bool {
	switch {
	case len(patterns) == 0:
		return true
	case patterns[0] == "**":
		return startsLike(names, patterns[1:]) || len(names) > 0 && startsLike(names[1:], patterns)
	case len(names) == 0:
		return false
	}
	matched, _ := path.Match(patterns[0], names[0]) // The patterns have been checked.
	return matched && startsLike(names[1:], patterns[1:])
}
