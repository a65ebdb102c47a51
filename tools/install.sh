# shellcheck shell=bash disable=SC2034
# What tools/dev installs, and how. Run from the root of the checkout.

BUILD_PACKAGES=(
  g++ cmake ninja-build pkg-config ccache mold
  libabsl-dev libcli11-dev libeigen3-dev libfmt-dev libgrpc++-dev libprotobuf-dev
  libre2-dev libsqlite3-dev libssl-dev libxxhash-dev nlohmann-json3-dev zlib1g-dev
  libcurl4-openssl-dev libgloo-dev libmuparser-dev protobuf-compiler protobuf-compiler-grpc
  libjs-chart.js libspdlog-dev libpugixml-dev libyaml-cpp-dev
)
TEST_PACKAGES=(
  libgmock-dev libgtest-dev dataset-fashion-mnist gdb iproute2 make sqlite3 tmux zsh
  dpkg-dev file git libxgboost-dev rsync python3-pip python3-setuptools python3-wheel
  python3-jsonschema python3-numpy python3-pytest python3-pytest-timeout python3-pytest-xdist
  python3-cloudpickle python3-ipykernel python3-pandas python3-sklearn
)
# BUILD_PACKAGES as conda-forge has them, with a compiler whose programs need only glibc 2.28.
# These builds of libcurl and SQLite do without ICU, which would double the wheel.
CONDA_PLATFORM=linux-$(uname -m | sed s/x86_64/64/)
TOOLCHAIN_PACKAGES=(
  "gxx_$CONDA_PLATFORM=13" "sysroot_$CONDA_PLATFORM=2.28" cmake ninja pkg-config patchelf python=3.12
  cli11 eigen fmt=12 gmock gtest libabseil 'libcurl=8.21.0=*_1' libgrpc=1.83 libprotobuf
  'libsqlite=*=*_100' muparser nlohmann_json openssl=3 pugixml re2 'spdlog>=1.17' xxhash yaml-cpp zlib
)

# Programs from conda-forge live here, one environment each.
TOOLS=${TUNE_TOOLS:-$PWD/.tools}

has_apt() { command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; }

# Whether BUILD_PACKAGES are known to be new enough: on Debian 12 and later.
is_debian() {
  has_apt && grep -qsx ID=debian /etc/os-release &&
    ! grep -qsE '^VERSION_ID="(9|10|11)"' /etc/os-release
}

conda_program() { type -P micromamba || type -P mamba || type -P conda || type -P "${CONDA_EXE:-}"; }

need_debian() {
  local missing=() package as_root=()
  if ! has_apt; then
    echo "tools/dev: if this fails, install your system's equivalents of Debian's $*" >&2
    return 0
  fi
  for package in "$@"; do
    if [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  if ! command -v "${as_root[0]:-apt-get}" >/dev/null; then
    echo "tools/dev: this needs packages that only root can install: ${missing[*]}" >&2
    return 1
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends "${missing[@]}" >&2
}

# need_conda NAME PACKAGE... makes $TOOLS/NAME, unless it holds those packages.
need_conda() {
  local prefix=$TOOLS/$1 conda
  shift
  [[ $(cat "$prefix/.packages" 2>/dev/null) != "$*" ]] || return 0
  if ! conda=$(conda_program); then
    echo "tools/dev: this needs micromamba or conda on the PATH, to install from conda-forge: $*" >&2
    return 1
  fi
  echo "Installing $* from conda-forge" >&2
  rm -rf "$prefix"
  "$conda" create --yes --quiet --override-channels --channel conda-forge \
    --prefix "$prefix" "$@" >&2
  echo "$*" >"$prefix/.packages"
}

# conda-forge has no Chart.js, so it is the system's, or else from its makers' npm package.
need_chart_js() {
  local folder=$1 installed=/usr/share/javascript/chart.js/chart.min.js
  [[ ! -s $folder/chart.min.js ]] || return 0
  mkdir -p "$folder"
  if is_debian && ((EUID == 0)); then need_debian libjs-chart.js; fi
  if grep -qs 'Chart.js v3\.' "$installed"; then
    cp "$installed" "$folder"
  else
    need_conda node nodejs
    (cd "$folder" && PATH=$TOOLS/node/bin:$PATH npm pack --silent chart.js@3.9.1 >&2 &&
      tar -xzf chart.js-*.tgz --strip-components=2 package/dist/chart.min.js)
  fi
}

# Has CMake take the compiler and every library from conda-forge, from here on.
use_conda_toolchain() {
  local prefix=$TOOLS/toolchain compiler
  CONDA_OVERRIDE_GLIBC=2.28 need_conda toolchain "${TOOLCHAIN_PACKAGES[@]}"
  [[ -d $prefix/share/package-licenses ]] || "$prefix/bin/python" tools/packaging/licenses.py
  need_chart_js "$prefix/share/javascript/chart.js"
  compiler=$prefix/bin/$(uname -m)-conda-linux-gnu
  unset CFLAGS CXXFLAGS CPATH CPLUS_INCLUDE_PATH LIBRARY_PATH PKG_CONFIG_PATH
  export PATH=$prefix/bin:$PATH CC=$compiler-gcc CXX=$compiler-g++ CMAKE_PREFIX_PATH=$prefix \
    PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig:$prefix/share/pkgconfig
  # The libraries need a newer libstdc++ than the one beside the compiler.
  export LDFLAGS="-L$prefix/lib -Wl,-rpath,$prefix/lib"
}

# need_libraries WITH_TESTS provides the compiler and the libraries, and sets CMAKE_OPTIONS to suit.
need_libraries() {
  CMAKE_OPTIONS=()
  # Only with the compiler that CI uses does a warning stop the build.
  if ! is_debian || ! grep -qx VERSION_CODENAME=bookworm /etc/os-release; then
    CMAKE_OPTIONS+=(-DCMAKE_COMPILE_WARNING_AS_ERROR=OFF)
  fi
  if ! is_debian && conda_program >/dev/null; then
    use_conda_toolchain
    CMAKE_OPTIONS+=(-DCMAKE_DISABLE_FIND_PACKAGE_Gloo=ON -DTUNE_MOLD=OFF)
  else
    is_debian || echo "tools/dev: with micromamba or conda on the PATH, all that the build needs" \
      "would come from conda-forge, without root." >&2
    need_debian "${BUILD_PACKAGES[@]}"
  fi
  if [[ $1 == ON ]]; then need_debian "${TEST_PACKAGES[@]}"; fi
}

# The servers and frameworks of the tests that are marked `services`.
need_services() {
  export TUNE_TOOLS=$TOOLS
  need_conda minio minio-server=2025.01.20.14.49.07
  need_conda curl curl=8.16
  need_conda kubernetes kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16
  need_debian curl openssl procps slurm-client slurmctld slurmd
  # Horovod is built against these versions of the other two.
  need_conda frameworks horovod=0.28.1 pytorch-cpu=2.1.0 tensorflow-cpu=2.15.0
  need_conda hydra python=3.12 hydra-core=1.3
  need_debian chromium chromium-driver python3-selenium
  need_conda loggers python=3.12 mlflow=3.10 wandb=0.25 tensorboard=2.20
}

# The frameworks that tunectl has callbacks for, which package-test tries.
need_callback_frameworks() {
  export TUNE_TOOLS=$TOOLS
  need_conda callbacks python=3.12 pytorch-cpu=2.9 lightning=2.6 keras=3.15 transformers=5.17 \
    accelerate=1.13 'py-xgboost=3.4=cpu*' 'lightgbm=4.7=cpu*' scikit-learn tensorboard cloudpickle
}
