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
  libgmock-dev libgtest-dev dataset-fashion-mnist iproute2 make sqlite3 zsh
  dpkg-dev file git libxgboost-dev rsync python3-pip python3-setuptools python3-wheel
  python3-jsonschema python3-numpy python3-pytest python3-pytest-timeout python3-pytest-xdist
  python3-cloudpickle python3-ipykernel python3-pandas python3-sklearn
)

# Programs from conda-forge live here, one environment each.
TOOLS=${TUNE_TOOLS:-$PWD/.tools}

need_debian() {
  local missing=() package as_root=()
  for package in "$@"; do
    if [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends "${missing[@]}" >&2
}

# need_conda NAME PACKAGE... makes $TOOLS/NAME, unless it holds those packages.
need_conda() {
  local prefix=$TOOLS/$1
  shift
  [[ $(cat "$prefix/.packages" 2>/dev/null) != "$*" ]] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "tools/dev: this needs micromamba on the PATH, to install from conda-forge: $*" >&2
    return 1
  fi
  echo "Installing $* from conda-forge" >&2
  rm -rf "$prefix"
  micromamba create --yes --quiet --override-channels --channel conda-forge \
    --prefix "$prefix" "$@" >&2
  echo "$*" >"$prefix/.packages"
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
  need_debian chromium
  need_conda loggers python=3.12 mlflow=3.10 wandb=0.25 tensorboard=2.20
}

# The frameworks that tunectl has callbacks for, which package-test tries.
need_callback_frameworks() {
  export TUNE_TOOLS=$TOOLS
  need_conda callbacks python=3.12 pytorch-cpu=2.9 lightning=2.6 keras=3.15 transformers=5.17 \
    accelerate=1.13 'py-xgboost=3.4=cpu*' 'lightgbm=4.7=cpu*' scikit-learn tensorboard cloudpickle
}
