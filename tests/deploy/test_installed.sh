# shellcheck shell=bash
# test_installed.sh BUILD PREFIX LIBDIR: what `meson install` gives a C programmer, in a moved prefix.
set -euo pipefail
build=$1 consumer=$(realpath "$(dirname "$0")/consumer")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
trap 'echo "failed at line $LINENO" >&2' ERR
cd "$folder"
# Meson points it at the library in the build folder.
unset LD_LIBRARY_PATH
meson install -C "$build" --no-rebuild --quiet --destdir "$folder"
prefix=$folder$2 libdir=$folder$2/$3

echo "the library exports the functions of its headers, and nothing else"
diff <(grep -rhoP '\bseedd_\w+(?=\()' "$prefix/include" | sort -u) \
    <(nm --dynamic --defined-only --just-symbols "$libdir/libseedd.so" | sort)

echo "each header compiles alone"
strict=(-fsyntax-only -Wall -Wextra -Wpedantic -Werror -I "$prefix/include")
# A caller's standard is its own choice, and nvcc lags behind.
for standard in c11 c23 c++11 c++23; do
    cc "-x${standard%??}" "-std=$standard" "${strict[@]}" "$prefix"/include/{,seedd/}*.h
done

echo "C++ finds every function under its C name"
{
    echo '#include <seedd.h>'
    nm --dynamic --defined-only --just-symbols "$libdir/libseedd.so" | sed 's/.*/auto *use_& = &;/'
    echo 'int main() {}'
} | c++ -xc++ - -I "$prefix/include" -L "$libdir" -lseedd -o linked

expected=$("$prefix/bin/seedctl" draw bits --seed 42 --shape 1 --dtype i32)

echo "pkg-config"
read -ra flags < <(PKG_CONFIG_SYSROOT_DIR=$folder PKG_CONFIG_LIBDIR=$libdir/pkgconfig \
    pkg-config --cflags --libs seedd)
cc "$consumer/main.c" "${flags[@]}" -o by_pkg_config
[[ $(LD_LIBRARY_PATH=$libdir ./by_pkg_config) == "$expected" ]]

echo "CMake"
cmake -G Ninja -S "$consumer" -B by_cmake -DCMAKE_PREFIX_PATH="$prefix"
cmake --build by_cmake
[[ $(by_cmake/consumer) == "$expected" ]]
