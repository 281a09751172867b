#!/usr/bin/env bash
# Unpacks a Debian 12 source package as its authors released it, with no patch applied.
#
#   debian-source.sh PACKAGE      makes ./PACKAGE, with Debian's patches in PACKAGE/debian/patches
#
# It needs neither root nor deb-src lines: apt asks this machine's own mirror, checks the
# signatures as usual, and keeps its lists in a temporary folder.
set -euo pipefail

fail() {
  echo "$1" >&2
  exit 1
}

(($# == 1)) || fail "usage: $0 PACKAGE"
package=$1
[[ ! -e $package ]] || fail "$package is here already. Remove it, or run this in another folder."
for tool in apt-get xz; do
  command -v $tool >/dev/null || fail "$tool is missing. This needs Debian 12 with xz-utils."
done

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{lists/partial,cache,parts,files,tree}
# When root runs apt, it downloads as the user _apt.
((EUID != 0)) || { chmod a+x "$work" && chown _apt "$work/files"; }

# shellcheck disable=SC2016 # apt expands these
apt-get indextargets --no-release-info --format 'deb-src $(REPO_URI) $(RELEASE) main' \
  'Release: bookworm' 'Component: main' | sed '/^deb-src cdrom:/d' | sort -u >"$work/mirrors"
[[ -s $work/mirrors ]] || fail "apt's sources name no mirror of Debian 12 (bookworm). Add one."

cat >"$work/apt.conf" <<END
Dir::Etc::SourceList "$work/sources.list";
Dir::Etc::SourceParts "$work/parts";
Dir::State::Lists "$work/lists";
Dir::Cache "$work/cache";
// The system's hooks would refresh its own caches, and need root for that.
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
END

# One mirror at a time, since another vendor's repository may be called bookworm too.
download() (
  cd "$work/files"
  while read -r mirror; do
    echo "$mirror" >../sources.list
    apt-get -c ../apt.conf -qq update </dev/null &&
      apt-get -c ../apt.conf -qq source --download-only --only-source "$package" </dev/null && return
  done <../mirrors
  return 1
)
download >/dev/null || fail "apt could not get the source of $package. Its reason is above."

shopt -s nullglob
archives=("$work"/files/*.orig.tar.{gz,xz,bz2} "$work"/files/*.debian.tar.*)
((${#archives[@]} == 2)) || fail "$package is not an upstream archive plus patches. Use dpkg-source."
tar -C "$work/tree" --no-same-owner -xf "${archives[0]}" --strip-components=1
tar -C "$work/tree" --no-same-owner -xf "${archives[1]}"
mv "$work/tree" "$package"
