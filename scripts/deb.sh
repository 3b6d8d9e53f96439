# shellcheck shell=bash
# ./dev deb
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

need_apt "${APT_DEB[@]}"
# dpkg builds inside the source tree, so it gets a copy.
source=$ROOT/build/deb/source
rm -rf "$ROOT/build/deb"
mkdir -p "$source"
tar -C "$ROOT" --exclude=./build --exclude=./.git -c . | tar -C "$source" -x
cd "$source"
cp -r deploy/debian .
version=$(meson introspect --projectinfo meson.build | jq -r .version)
cat >debian/changelog <<END
seedd ($version) unstable; urgency=medium

  * Version $version.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -R)
END

say "building build/deb"
DEB_BUILD_OPTIONS=noautodbgsym dpkg-buildpackage --build=binary --no-sign >../log 2>&1 ||
    die "$(tail -n 40 ../log)"
ls "$ROOT"/build/deb/*.deb
