#!/bin/bash
# Packs what `make all` built into dist/: a .deb, a .tar.gz, a wheel and an npm package.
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

lay_out() {
    install -D -m 644 -t "$1" README.md LICENSE-MIT LICENSE-APACHE python/windrow/config.schema.json
    install -D -m 644 -t "$1/docs" docs/*.*
    cp "$work/windrow.so" "$1/"
}

pack_archive() {
    local name target
    # Not uname: a 32-bit system may run on a 64-bit kernel, as on a Raspberry Pi.
    target=$(rustc --print host-tuple)
    name=windrow-sqlite-$version-linux-${target%%-*}
    lay_out "$work/$name"
    tar -C "$work" --owner=0 --group=0 --sort=name -czf "dist/$name.tar.gz" "$name"
}

pack_wheel() {
    WINDROW_LIBRARY=$work/windrow.so "$python" -m pip wheel --quiet --disable-pip-version-check --no-deps -w dist .
}

# npm refuses a package whose os, cpu or libc is not the machine's.
pack_npm() {
    local cpu libc=musl
    cpu=$(node --print process.arch)
    [[ $(objdump -T "$work/windrow.so") != *GLIBC_* ]] || libc=glibc
    lay_out "$work/npm"
    install -m 644 -t "$work/npm" node/package.json node/index.js node/index.d.ts
    (
        cd "$work/npm"
        npm pkg delete scripts devDependencies
        npm pkg set "version=$version" 'os[]=linux' "cpu[]=$cpu" "libc[]=$libc"
        npm pack --silent >/dev/null
    )
    mv "$work/npm/windrow-$version.tgz" "dist/windrow-$version-linux-$cpu.tgz"
}

strip --strip-unneeded -o "$work/windrow.so" build/windrow.so
pack_deb
pack_archive
pack_wheel
pack_npm
ls dist
