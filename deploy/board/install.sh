#!/bin/sh
# Installs or upgrades Autopilot Learner from the unpacked bundle that this script is in.
#
#   install.sh               as root
#   install.sh --roll-back   return to the version before
#
#   /opt/autopilot-learner/NAME             a version; `current` links to one, and its `previous` to another
#   /etc/autopilot-learner/autopilot.toml   the configuration, which is never replaced
#   /var/lib/autopilot-learner/             knowledge, pairing and recordings, which are never touched
#
# Versions change by one rename, after all else is on the disk, so a power cut leaves the old or the new.
# DESTDIR installs into another root folder.
set -eu
umask 022
here=$(cd "$(dirname "$0")" && pwd -P)
top=${DESTDIR:-}
versions=$top/opt/autopilot-learner
settings=$top/etc/autopilot-learner/autopilot.toml
start='/opt/autopilot-learner/current/bin/service --start || true'

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

need() {
    for tool; do
        command -v "$tool" >/dev/null || fail "this board lacks $tool; nothing has changed"
    done
}

has_systemd() {
    [ -d "$top/run/systemd/system" ]
}

# Makes a file of what it reads, whole or not at all.
put() {
    mkdir -p "$(dirname "$1")"
    cat >"$1.new"
    chmod "$2" "$1.new"
    sync
    mv -f "$1.new" "$1"
}

link() {
    ln -sfn "$1" "$2.new"
    sync
    mv -fT "$2.new" "$2"
    sync
}

# Leaves out Numba's indexes, which grow when a kernel is compiled on the board.
is_whole() {
    (cd "$1" && grep -v '\.nbi$' SHA256SUMS | sha256sum -c) >/dev/null 2>&1
}

# The version that is left can be returned to.
switch_to() {
    old=$(readlink "$versions/current" || true)
    if [ -n "$old" ] && [ "$old" != "$1" ]; then link "../$old" "$versions/$1/previous"; fi
    link "$1" "$versions/current"
    start_at_boot
}

start_at_boot() {
    if has_systemd; then
        unit=$top/etc/systemd/system/autopilot-learner.service
        put "$unit" 644 <"$versions/current/autopilot-learner.service"
        systemctl --quiet --root="${top:-/}" enable autopilot-learner
        [ -n "$top" ] || systemctl daemon-reload
    elif ! grep -qsF "$start" "$top/etc/rc.local"; then
        [ -s "$top/etc/rc.local" ] || echo '#!/bin/sh' | put "$top/etc/rc.local" 755
        # Near the top, since the file usually ends with `exit 0`.
        lines=$(awk -v start="$start" 'NR == 1 { $0 = ($0 ~ /^#!/) ? $0 RS start : start RS $0 } 1' "$top/etc/rc.local")
        printf '%s\n' "$lines" | put "$(readlink -f "$top/etc/rc.local")" 755
    fi
}

# Keeps the present version, the one before, and any that still runs.
prune() {
    for folder in "$versions/partial" "$versions"/????????; do
        [ "$folder" -ef "$versions/current" ] || [ "$folder" -ef "$versions/current/previous" ] ||
            grep -qsF "$folder/" /proc/[0-9]*/maps || rm -rf "$folder"
    done
}

install() {
    is_whole "$here" || fail "this bundle is damaged: copy and unpack it again"
    name=$(sha256sum <"$here/SHA256SUMS" | cut -c1-8)
    if ! is_whole "$versions/$name"; then
        prune
        # Not -a: root must not run what the user who unpacked it can change.
        cp -RP "$here" "$versions/partial" 2>/dev/null ||
            fail "$versions has no room for $(du -sm "$here" | cut -f1) MB; nothing has changed"
        # A damaged version that is mended keeps its way back.
        if before=$(readlink "$versions/$name/previous"); then ln -sfn "$before" "$versions/partial/previous"; fi
        sync
        rm -rf "${versions:?}/$name"
        mv "$versions/partial" "$versions/$name"
    fi
    # Numba does not sync an index, so a power cut can have emptied one.
    (cd "$here" && grep -o '[^ ]*\.nbi$' SHA256SUMS) | while read -r index; do
        [ -s "$versions/$name/$index" ] || put "$versions/$name/$index" 644 <"$here/$index"
    done
    "$versions/$name/bin/autopilot" selftest --untimed ||
        fail "the self-test failed; nothing has changed. Is this the bundle for $(uname -m)?"
    [ -e "$settings" ] || sed "s|@state@|$top/var/lib/autopilot-learner|" "$here/autopilot.toml" | put "$settings" 600
    put "$top/usr/local/bin/autopilot" 755 <<SCRIPT
#!/bin/sh
XDG_CONFIG_HOME="$top/var/lib" exec "$versions/current/bin/autopilot" "\$@"
SCRIPT
    switch_to "$name"
    echo "Installed $name. Look through $settings."
}

roll_back() {
    [ -d "$versions/current/previous" ] || fail "there is no earlier version"
    name=$(basename "$(readlink "$versions/current/previous")")
    is_whole "$versions/$name" || fail "the earlier version is damaged; nothing has changed"
    switch_to "$name"
    echo "Back on $name."
}

case $* in
"") job=install ;;
--roll-back) job=roll_back ;;
*) fail "give --roll-back, or nothing" ;;
esac
need awk flock readlink sha256sum
has_systemd || need logger setsid
mkdir -p "$versions" 2>/dev/null && [ -w "$versions" ] || fail "cannot write in $versions: run this as root"
exec 9<"$versions"
flock -n 9 || fail "another install is under way"
trap prune EXIT
$job
echo "A service that is running is left alone, since it may be flying. Once landed, restart the board."
