#!/bin/sh
# Builds a release into dist/. PLATFORMS lists the binaries to build, such as
# "linux/amd64 darwin/arm64"; the default is this machine's.
set -eu
cd "$(dirname "$0")/.."

module=$(go list -m)
version=$(awk '$1 == "version:" {print $2}' Chart.yaml)
host=$(go env GOHOSTOS)/$(go env GOHOSTARCH)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf dist
mkdir dist

# build PLATFORM OUTPUT
build() {
	CGO_ENABLED=0 GOOS=${1%/*} GOARCH=${1#*/} go build -trimpath \
		-ldflags "-s -w -X $module/internal/cli.version=v$version" -o "$2" ./cmd/node-manager
}

for platform in ${PLATFORMS:-$host}; do
	build "$platform" "dist/node-manager-${platform%/*}-${platform#*/}"
done

native=dist/node-manager-${host%/*}-${host#*/}
[ -x "$native" ] || { native=$work/native && build "$host" "$native"; }
"$native" export "$work/modules" >/dev/null
tar -czf "dist/node-manager-modules-$version.tar.gz" -C "$work" modules
mv "$work/modules/040-node-manager" "$work/node-manager"
tar -czf "dist/node-manager-$version.tgz" -C "$work" \
	node-manager/Chart.yaml node-manager/values.yaml node-manager/templates node-manager/monitoring

cd dist
if command -v sha256sum >/dev/null; then sha256sum node-manager*; else shasum -a 256 node-manager*; fi >SHA256SUMS
cat SHA256SUMS
