#!/bin/bash
# Packs what `make all` built into dist/: a .deb, a .tar.gz and a wheel.
# Usage: package.sh VERSION PG_CONFIG STAGE PYTHON
set -euo pipefail
umask 022

version=$1 pg_config=$2 stage=$3 python=$4
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf dist
mkdir dist

pack_deb() {
    local major name root architecture libc
    major=$("$pg_config" --version | sed 's/[^0-9]*\([0-9]*\).*/\1/')
    name=postgresql-$major-windrow
    root=$work/deb
    architecture=$(dpkg --print-architecture)
    libc=$(objdump -T "$stage/windrow.so" | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -n 1)

    tools/install-extension.sh "$pg_config" "$stage" "$root"
    find "$root" -name windrow.so -exec strip --strip-unneeded {} + -exec chmod 644 {} +
    install -D -m 644 -t "$root/usr/share/doc/$name" README.md
    install -D -m 644 -t "$root/usr/share/doc/$name/docs" docs/*.*
    cat LICENSE-MIT LICENSE-APACHE >"$root/usr/share/doc/$name/copyright"
    mkdir "$root/DEBIAN"
    cat >"$root/DEBIAN/control" <<CONTROL
Package: $name
Version: $version
Architecture: $architecture
Maintainer: The Windrow authors
Installed-Size: $(du -sk "$root" | cut -f 1)
Depends: postgresql-$major, libc6 (>= ${libc#GLIBC_}), libgcc-s1
Section: database
Priority: optional
Description: cycles, runs, sessions and time windows for PostgreSQL
 Windrow turns machine and sensor readings into windows, with exact
 arithmetic and results that stay right when rows come late.
CONTROL
    dpkg-deb --root-owner-group --build "$root" "dist/${name}_${version}_$architecture.deb"
}

pack_archive() {
    local name
    name=windrow-sqlite-$version-linux-$(uname -m)
    install -D -m 644 -t "$work/$name" README.md LICENSE-MIT LICENSE-APACHE
    install -D -m 644 -t "$work/$name/docs" docs/*.*
    cp "$work/windrow.so" "$work/$name/"
    tar -C "$work" --owner=0 --group=0 --sort=name -czf "dist/$name.tar.gz" "$name"
}

pack_wheel() {
    WINDROW_LIBRARY=$work/windrow.so "$python" -m pip wheel --quiet --disable-pip-version-check --no-deps -w dist .
}

strip --strip-unneeded -o "$work/windrow.so" build/windrow.so
pack_deb
pack_archive
pack_wheel
ls dist
