# shellcheck shell=sh
# Ends the host's children once the host is gone. Each line of input lists all their ids; a leading ~ marks one that
# has exited, so that a process which now bears its id is a stranger.
listed=
while read -r line; do listed=$line; done

sessions=
for id in $listed; do
    case $id in
        "~"*) kill -s 0 "${id#?}" || sessions="$sessions ${id#?}" ;;
        *) sessions="$sessions $id" ;;
    esac
done
[ -n "$sessions" ] || exit 0

# Sends a signal to each group of those sessions, and fails if none is left.
signal() {
    groups=
    [ -r /proc/self/stat ] || groups=$sessions
    for file in /proc/[0-9]*/stat; do
        read -r stat <"$file" || continue
        # shellcheck disable=SC2086 # Split into state, parent, group and session.
        set -- "$1" ${stat##*) }
        case "$sessions " in *" $5 "*) [ "$2" = Z ] || groups="$groups $4" ;; esac
    done
    found=1
    for group in $groups; do kill -s "$1" -- "-$group" && found=0; done
    return $found
}

signal TERM || exit 0
for pause in 0.01 0.04 0.15 0.3; do
    sleep $pause
    signal 0 || exit 0
done
signal KILL
