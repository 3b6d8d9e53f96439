# shellcheck shell=bash disable=SC2034
# What each command of ./dev installs: APT_* from Debian or Ubuntu, PIP_* into the virtual
# environment. Linters are pinned, so that a new release cannot fail unchanged code.

# Without dpkg-dev, meson installs into lib64, where neither the loader nor CMake looks on Debian.
APT_BUILD=(
    dpkg-dev gcc g++ meson ninja-build pkg-config protobuf-c-compiler
    libcurl4-openssl-dev libinih-dev libjansson-dev libprotobuf-c-dev libsmartcols-dev
    libsqlite3-dev libsystemd-dev libuv1-dev libxxhash-dev zlib1g-dev
)
APT_DATA=(dataset-fashion-mnist)
APT_PYTHON=(python3-dev python3-venv libdlpack-dev)
# All that a build with the tests needs.
APT_DEVELOP=("${APT_BUILD[@]}" "${APT_PYTHON[@]}" libcriterion-dev librandom123-dev scdoc libopenmpi-dev)
APT_TEST=("${APT_DEVELOP[@]}" "${APT_DATA[@]}" clang-22 libclang-rt-22-dev jq openmpi-bin systemd)
APT_TEST+=(cmake etcd-server openssl)
[[ $HOSTTYPE == aarch64 ]] || APT_TEST+=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)
APT_LINT=("${APT_DEVELOP[@]}" clang-format-22 clang-tidy-22 git jq shellcheck)
APT_GPU=("${APT_DEVELOP[@]}" "${APT_DATA[@]}" patchelf)
APT_BENCH=("${APT_DEVELOP[@]}" etcd-server redis-server)
APT_DEB=("${APT_BUILD[@]}" build-essential debhelper jq scdoc)

PIP_TORCH=(numpy torch)
PIP_TEST=("${PIP_TORCH[@]}" paddlepaddle prometheus_client pytest pytest-xdist scipy xxhash)
PIP_TEST+=(torchvision transformers)
PIP_LINT=("${PIP_TORCH[@]}" mypy==2.5.0 ruff==0.17.8)
PIP_BENCH=("${PIP_TORCH[@]}" mkl mkl-include torchvision transformers)
