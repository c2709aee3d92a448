# shellcheck shell=bash
# What the scripts share. Each step first checks whether it is needed, so a second run works offline.
# All of it prints to stderr, which leaves stdout to hone.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${HONE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/hone}
libtorch_version=2.14.1
mujoco_version=4.2.0
nanobind_version=3.1.0
gymnasium_version=1.4.0 # whose models the MuJoCo tasks use

# Hone builds with Ninja, but a plug-in's own project uses make unless it is told otherwise.
build_packages=(g++ cmake make ninja-build ccache pkg-config libbox2d-dev libcli11-dev libcsv-dev
  libfmt-dev libgif-dev libhwy-dev libpango1.0-dev libprotozero-dev libxxhash-dev
  nlohmann-json3-dev fonts-dejavu-core)
if [[ ${HONE_GUI:-ON} != OFF ]]; then
  build_packages+=(libsfml-dev libx11-dev libgl1-mesa-dri)
fi
if [[ ${HONE_MPI:-} == ON ]]; then
  build_packages+=(libopenmpi-dev openmpi-bin)
fi
# LLVM's symbolizer puts names and lines into the sanitizers' reports.
sanitizer_packages=(libgtest-dev libgmock-dev clang-19 libclang-rt-19-dev llvm-19)
# shellcheck disable=SC2034  # for scripts/lint
lint_packages=(libgtest-dev libgmock-dev clang-format-19 clang-tidy-19 shellcheck git libopenmpi-dev)

say() { printf 'hone setup: %s\n' "$*" >&2; }

die() {
  say "$@"
  exit 1
}

# need_packages NAME...: installs those that are missing.
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "this is not Debian or Ubuntu, so the equivalents of these must be installed: $*"
    return
  fi
  local name installed missing=() as_root=()
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for name in "$@"; do
    grep -qxF "installed $name" <<<"$installed" || missing+=("$name")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq >&2 || say "could not update the package lists"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 ||
    die "could not install: ${missing[*]}"
}

# make_venv FOLDER
make_venv() {
  if [[ ! -x $1/bin/pip ]]; then
    python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv ca-certificates
    python3 -m venv --clear "$1" >&2
  fi
}

# locked FOLDER COMMAND...: runs the command while no other script works in that folder.
locked() {
  mkdir -p "$1"
  {
    if ! flock --nonblock 9; then
      say "waiting for another script to finish in $1"
      flock 9
    fi
    "${@:2}" 9>&-
  } 9>"$1/lock"
}

# libtorch_from_conda TOOL FOLDER
libtorch_from_conda() {
  local variant=cpu_mkl
  [[ $(uname -m) == x86_64 ]] || variant=cpu_generic
  say "installing LibTorch $libtorch_version from conda-forge with $1, into $2"
  rm -rf "$2"
  "$1" create --yes --quiet --prefix "$2" --override-channels --channel conda-forge \
    "libtorch=$libtorch_version=$variant*" >&2 && echo "$2" >"$2/libtorch-root"
}

# libtorch_from_wheel FOLDER
libtorch_from_wheel() {
  say "installing LibTorch $libtorch_version from PyTorch's wheel, into $1"
  make_venv "$1"
  "$1/bin/pip" install --quiet --no-deps --no-compile "torch==$libtorch_version" >&2
  local packages toolkit
  packages=$("$1/bin/python" -c 'import sysconfig; print(sysconfig.get_path("platlib"))')
  # The CUDA wheel's CPU library links to two small CUDA libraries. The other gigabytes can stay.
  toolkit=$(sed -n 's/^Requires-Dist: cuda-toolkit\[[^]]*\] *\(==[0-9.]*\).*/\1/p' \
    "$packages"/torch-*.dist-info/METADATA)
  if [[ -n $toolkit ]]; then
    "$1/bin/pip" install --quiet --no-warn-conflicts "cuda-toolkit[cudart,cupti]$toolkit" >&2
  fi
  echo "$packages/torch" >"$1/libtorch-root"
}

# libtorch_with_cuda FOLDER
libtorch_with_cuda() {
  say "installing LibTorch $libtorch_version and CUDA's libraries, some 5 GB, into $1"
  make_venv "$1"
  "$1/bin/pip" install --quiet --no-compile "torch==$libtorch_version" >&2
  # Graphs need a few of CUDA's headers that torch does not bring.
  local toolkit
  toolkit=$("$1/bin/pip" freeze | sed -n 's/^cuda-toolkit==//p')
  [[ -z $toolkit ]] || "$1/bin/pip" install --quiet "cuda-toolkit[crt]==$toolkit" >&2
  "$1/bin/python" -c 'import sysconfig; print(sysconfig.get_path("platlib") + "/torch")' \
    >"$1/libtorch-root"
}

# Sets $libtorch: to HONE_LIBTORCH, else to an earlier install, else to a new one from conda-forge,
# else from the wheel. The file libtorch-root marks an install as complete.
find_libtorch() {
  if [[ -n ${HONE_LIBTORCH:-} ]]; then
    [[ -f $HONE_LIBTORCH/include/ATen/core/Tensor.h ]] ||
      die "HONE_LIBTORCH is $HONE_LIBTORCH, which has no include/ATen"
    libtorch=$(cd "$HONE_LIBTORCH" && pwd)
    return
  fi
  if [[ ${HONE_CUDA:-OFF} == ON ]]; then
    local cuda=$cache/libtorch-$libtorch_version-cuda
    [[ -s $cuda/libtorch-root ]] || libtorch_with_cuda "$cuda"
    libtorch=$(cat "$cuda/libtorch-root")
    return
  fi
  local conda=$cache/libtorch-$libtorch_version-conda wheel=$cache/libtorch-$libtorch_version-wheel
  local tool
  if [[ ! -f $conda/libtorch-root && ! -f $wheel/libtorch-root ]]; then
    tool=$(command -v micromamba || command -v mamba || command -v conda || true)
    if [[ -z $tool ]] || ! libtorch_from_conda "$tool" "$conda"; then
      libtorch_from_wheel "$wheel"
    fi
  fi
  libtorch=$(cat "$conda/libtorch-root" 2>/dev/null || cat "$wheel/libtorch-root")
}

# mujoco_from_wheels FOLDER: only unpacks them, so the Python that they are for need not be here.
mujoco_from_wheels() {
  say "installing MuJoCo $mujoco_version and Gymnasium's models from their wheels, into $1"
  rm -rf "$1"
  make_venv "$1/pip" &&
    "$1/pip/bin/pip" install --quiet --disable-pip-version-check --no-deps --no-compile \
      --only-binary :all: --python-version 3.11 --target "$1/packages" \
      "mujoco-core==$mujoco_version" "gymnasium==$gymnasium_version" >&2 &&
    rm -rf "$1/pip" && touch "$1/complete"
}

# Sets $mujoco to the library's folder, or to nothing for a build without it. Unless HONE_MUJOCO is
# ON, a failed install is no error, and the file `failed` keeps later runs from waiting for it again.
find_mujoco() {
  local folder=$cache/mujoco-$mujoco_version-gymnasium-$gymnasium_version
  mujoco=
  [[ ${HONE_MUJOCO:-} != OFF ]] || return 0
  if [[ ! -f $folder/complete && (! -f $folder/failed || ${HONE_MUJOCO:-} == ON) ]] &&
    ! (mujoco_from_wheels "$folder"); then
    [[ ${HONE_MUJOCO:-} != ON ]] || die "could not install MuJoCo; HONE_MUJOCO=OFF builds without it"
    say "could not install MuJoCo, so its tasks are left out; HONE_MUJOCO=ON tries again"
    mkdir -p "$folder" && touch "$folder/failed"
  fi
  [[ ! -f $folder/complete ]] || mujoco=$folder/packages/mujoco
}

# From then on, the build that has the tests also has the Python package.
need_nanobind() {
  local folder=$cache/nanobind-$nanobind_version
  need_packages python3-dev
  if [[ ! -f $folder/complete ]]; then
    make_venv "$cache/python"
    "$cache/python/bin/pip" install --quiet --disable-pip-version-check --no-compile --upgrade \
      --target "$folder" "nanobind==$nanobind_version" >&2
    touch "$folder/complete"
  fi
}

# Sets $with_python to the options for that package, or to none without nanobind.
find_nanobind() {
  local folder=$cache/nanobind-$nanobind_version
  with_python=()
  if [[ -f $folder/complete ]]; then
    with_python=(-DHONE_PYTHON_PACKAGE=ON "-Dnanobind_ROOT=$folder/nanobind/cmake"
      "-DPython_EXECUTABLE=$cache/python/bin/python")
  fi
}

# The libraries that are no Debian packages.
need_libraries() {
  locked "$cache" find_libtorch
  locked "$cache" find_mujoco
}

# configure PRESET FOLDER [OPTION...]: runs CMake unless FOLDER was last configured in this way.
configure() {
  local preset=$1 folder=$2
  local mpi=OFF
  if grep -qs -- -DHONE_MPI=ON "$folder/options"; then
    mpi=ON
  fi
  local with_mujoco=(-DHONE_MUJOCO=OFF)
  [[ -z $mujoco ]] || with_mujoco=(-DHONE_MUJOCO=ON "-DMuJoCo_ROOT=$mujoco")
  local options=("-DLibTorch_ROOT=$libtorch" "${with_mujoco[@]}" "-DHONE_GUI=${HONE_GUI:-ON}"
    "-DHONE_MPI=${HONE_MPI:-$mpi}" "-DHONE_CUDA=${HONE_CUDA:-OFF}" "${@:3}")
  if [[ ! -f $folder/build.ninja || $(cat "$folder/options" 2>/dev/null) != "$root ${options[*]}" ]]; then
    rm -f "$folder/options"
    cmake -S "$root" --preset "$preset" --fresh --log-level=WARNING "${options[@]}" >&2
    echo "$root ${options[*]}" >"$folder/options"
  fi
}

# build TARGET: sets up all that it takes.
build() {
  locked "$cache" need_packages "${build_packages[@]}"
  need_libraries
  locked "$root/build" compile "$1"
}

compile() {
  # The tests join the build once they have been asked for, so that `run` needs no GoogleTest.
  local tests=OFF with_python=()
  if [[ $1 == all ]] || grep -qs -- -DHONE_TESTS=ON "$root/build/options"; then
    tests=ON
    find_nanobind
  fi
  configure default "$root/build" "-DHONE_TESTS=$tests" "-DHONE_WERROR=${HONE_WERROR:-OFF}" \
    "${with_python[@]}"
  if [[ ! -e $root/build/bin/hone ]]; then
    say "building, which takes a few minutes the first time"
  fi
  # With its source folder as the base, ccache serves every clone.
  CCACHE_BASEDIR=$root ninja -C "$root/build" -j "$(nproc)" "$1" |
    sed -u '/^ninja: \(Entering\|no work\)/d; /Re-checking globbed/d' >&2
}

# build_sanitized PRESET TARGET...
build_sanitized() {
  need_packages "${build_packages[@]}" "${sanitizer_packages[@]}"
  need_libraries
  configure "$1" "$root/build/$1"
  CCACHE_BASEDIR=$root ninja -C "$root/build/$1" -j "$(nproc)" "${@:2}"
}

# without_random_addresses COMMAND...: where that is allowed. They break older sanitizers on newer kernels.
without_random_addresses() {
  if setarch --addr-no-randomize true 2>/dev/null; then
    setarch --addr-no-randomize "$@"
  else
    "$@"
  fi
}

# need_python NAME...: installs scripts/requirements/NAME.txt into a virtual environment of Hone's
# own, and sets $python.
need_python() {
  local name venv=$cache/python
  make_venv "$venv"
  for name in "$@"; do
    if ! cmp -s "$root/scripts/requirements/$name.txt" "$venv/$name.txt"; then
      say "installing the Python packages of scripts/requirements/$name.txt, into $venv"
      "$venv/bin/pip" install --quiet --no-compile -r "$root/scripts/requirements/$name.txt" >&2
      cp "$root/scripts/requirements/$name.txt" "$venv/$name.txt"
    fi
  done
  # shellcheck disable=SC2034  # for the caller
  python=$venv/bin/python
}
