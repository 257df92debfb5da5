package review

import (
	"path"
	"slices"
	"strings"
)

var (
	assetExtensions = strings.Fields(`.png .jpg .jpeg .gif .webp .avif .bmp .ico .icns .tif .tiff .heic .psd .pdf
		.ttf .otf .woff .woff2 .eot .mp3 .wav .ogg .flac .m4a .mp4 .mov .webm .log .lock .lockb .lockfile`)
	lockFiles = []string{"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "packages.lock.json", "package.resolved", "go.sum", "go.work.sum"}
)

// isAsset recognizes by its name a file that nobody reads line by line: a picture, a font, a
// recording, a log or a lock file. A review is whole without it. What git calls binary is no
// guide, as a change can make it say that of any code.
func isAsset(file string) bool {
	name := strings.ToLower(path.Base(file))
	return slices.Contains(assetExtensions, path.Ext(name)) || slices.Contains(lockFiles, name)
}
