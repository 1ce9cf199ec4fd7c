# `need GROUP...` installs what is missing of requirements/GROUP.apt and requirements/GROUP.txt.

installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# The first of these packages that apt offers, or else the last.
best_package() {
  local name
  for name; do
    LC_ALL=C apt-cache policy "$name" | grep 'Candidate: [0-9]' >/dev/null && break
  done
  echo "$name"
}

# A line may list alternatives, the best first. A later one will do once apt's lists, refreshed,
# have shown that nothing better is on offer.
install_system_packages() {
  local refreshed=build/apt-refreshed wanted=() packages=() choices
  while read -r choices; do
    installed "${choices%% *}" && continue
    [[ -f $refreshed ]] && installed "$(best_package $choices)" && continue
    wanted+=("$choices")
  done < <(sed 's/#.*//; /^ *$/d' "$@" /dev/null)
  ((${#wanted[@]})) || return 0

  say "Refreshing apt's lists"
  as_root apt-get update -qq >&2
  mkdir -p build && touch "$refreshed"
  for choices in "${wanted[@]}"; do packages+=("$(best_package $choices)"); done
  say "Installing with apt: ${packages[*]}"
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${packages[@]}" >&2
}

install_python_packages() {
  local stamp=.venv/installed-${1##*/} home=.venv
  [[ -x $python ]] || { say "Making .venv" && python3 -m venv .venv; }
  cmp -s "$1" "$stamp" && return
  if [[ $1 == requirements/ros.txt ]]; then
    home=.venv/ros
    "$python" -m venv --without-pip $home
  fi
  say "Installing into $home:" $(sed 's/#.*//' "$1")
  "$python" -m pip --python $home/bin/python install --quiet --disable-pip-version-check -r "$1" >&2
  cp "$1" "$stamp"
}

first_program() {
  local name
  for name; do command -v "$name" && return; done
  echo "$name"
}

need() {
  local group lists=()
  [[ " $* " != *" test "* ]] || set -- "$@" ros
  for group; do [[ ! -f requirements/$group.apt ]] || lists+=("requirements/$group.apt"); done
  if command -v apt-get >/dev/null; then
    install_system_packages "${lists[@]}"
  elif [[ ! -x $python ]]; then
    say "Without apt, install the equivalents of ${lists[*]} yourself"
  fi
  for group; do
    [[ ! -f requirements/$group.txt ]] || install_python_packages "requirements/$group.txt"
  done
  clang_format=$(first_program clang-format{-14,})
  clang_tidy=$(first_program clang-tidy{-22,})
  clang=$(first_program clang{-22,})
}
