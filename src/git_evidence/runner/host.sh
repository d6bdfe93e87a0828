# shellcheck shell=sh disable=SC2030,SC2031
# The functions that `run --host` calls in a shell on the other host. They need sh and git alone,
# and use rm, uname, id and sleep where those exist. Every name starts with ev_, so that none
# overwrites a variable that the check inherits.

# The host's own settings could convert files, run hooks, or hide a change.
ev_git() {
    HOME=$ev_top XDG_CONFIG_HOME=$ev_top GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 \
        git -c core.safecrlf=false "$@"
}

# NAME FOLDER ATTRIBUTES: makes a private folder, and prints where the copy will be.
ev_open() {
    ev_name=$1
    ev_parent=$(cd "${TMPDIR:-/tmp}" && pwd -P) || return
    ev_top=$ev_parent/$ev_name
    ev_root=$ev_top/$2
    [ ! -e "$ev_top" ] || return
    trap ev_leave EXIT
    trap exit HUP INT PIPE
    trap : TERM
    (umask 077 && ev_git init -q --template= "$ev_top") || return
    ev_git init -q --template= "$ev_top/template/info" || return # as good as mkdir
    echo "$3" >"$ev_top/template/info/attributes" || return
    # shellcheck disable=SC2046 # one word for each name
    unset $(git rev-parse --local-env-vars)
    printf %s "$ev_root"
}

ev_remove() {
    cd / || return
    rm -rf "$ev_top" || { chmod -R u+rwx "$ev_top" && rm -rf "$ev_top"; } ||
        ev_git -C "$ev_parent" --git-dir="$ev_top/.git" --work-tree=. clean -ffdxq -- "$ev_name"
    [ ! -e "$ev_top" ]
} 2>/dev/null

# Under sshd this shell leads a process group, which holds all that the check started.
ev_leave() {
    ev_remove
    kill -s KILL -- "-$$"
} 2>/dev/null

# PATH FORMAT: makes a repository, and reads a pack into it.
ev_receive() {
    if [ "$2" = sha1 ]; then ev_format=; else ev_format=--object-format=$2; fi
    ev_git init -q --template="$ev_top/template" ${ev_format:+"$ev_format"} "$ev_root/$1" &&
        ev_git -C "$ev_root/$1" index-pack --stdin >/dev/null
}

# NUMBER PATH ARGUMENT...: git in one of the repositories, with an index that no check knows of.
ev_part() (
    export GIT_INDEX_FILE="$ev_top/index-$1"
    cd "$ev_root/$2" && shift 2 && ev_git "$@"
)

# NUMBER PATH TREE: checks the tree out, hashes every file anew, and prints the tree that gives.
ev_check_out() {
    ev_git -C "$ev_root/$2" read-tree --reset -u "$3" &&
        ev_part "$1" "$2" read-tree "$3" &&
        ev_part "$1" "$2" add --all --force &&
        ev_part "$1" "$2" write-tree
}

# PATH TREE ON-DISK [COMMIT]: makes the repository look as it would here, to the check's own git.
ev_settle() (
    cd "$ev_root/$1" || return
    [ -z "$4" ] || { echo "$4" >.git/shallow && echo "$4" >.git/HEAD; } || return
    ev_git read-tree --reset "$2" &&
        ev_git diff-tree -r -z --name-only "$2" "$3" |
        ev_git update-index --assume-unchanged -z --stdin
)

# Git on the whole copy, as if it held no repository.
ev_flat() {
    ev_git -C "$ev_root" --git-dir="$ev_top/.git" --work-tree=. "$@"
}

# NUMBER SUBMODULE... -- PATHSPEC...: the files that match, with their times, inodes and sizes.
# An entry below a submodule makes git look into it.
ev_list() (
    export GIT_INDEX_FILE="$ev_top/list-$1"
    ev_empty=$(ev_flat hash-object /dev/null)
    while shift && [ "$1" != -- ]; do
        ev_flat update-index --add --cacheinfo "100644,$ev_empty,$1/$ev_name" || return
    done
    ev_flat ls-files -oz "$@" | ev_flat update-index --add --info-only -z --stdin &&
        ev_flat ls-files -z --debug "$@"
)

# FILE...: for each, whether it is executable, a header with its id and size, and its bytes.
ev_send() {
    for ev_file; do
        if [ -x "$ev_root/$ev_file" ]; then echo x; else echo; fi
        {
            [ -f "$ev_root/$ev_file" ] && ev_flat hash-object -w --no-filters -- "$ev_file" ||
                echo none
        } | ev_flat cat-file --batch
    done
}

# The name, the rest of `uname -a`, the user and the machine's id, one to a line.
ev_identity() {
    uname -n || { read -r ev_word </proc/sys/kernel/hostname && echo "$ev_word"; } || echo
    for ev_flag in s r v m; do uname "-$ev_flag" || echo; done
    id -un || echo "${USER-}"
    for ev_file; do read -r ev_word <"$ev_file" && echo "$ev_word" && return; done
    echo
} 2>/dev/null

# PROGRAM: the file that runs as it.
ev_resolve() (
    set -f
    IFS=:
    case $1 in /*) ev_path=/ ;; */*) ev_path=. ;; *) ev_path=$PATH ;; esac
    for ev_dir in $ev_path; do
        ev_file=${ev_dir:-.}/$1
        [ -f "$ev_file" ] && [ -x "$ev_file" ] && printf %s "$ev_file" && return
    done
)

# Starts the watcher that a command runs beside. It reads exactly one line of the connection:
# `:` once the command has ended, or `: stop` to end it. If the connection ends, so does all else.
ev_watch() {
    exec 9<&0
    (
        trap '' TERM HUP PIPE
        read -r ev_word <&9
        [ "$ev_word" = : ] && exit
        read -r ev_pid <"$ev_top/pid"
        kill -s TERM -- "-$$" "$ev_pid"
        for ev_flag in 1 2; do kill -0 "$ev_pid" && sleep 1; done
        kill -s KILL "$ev_pid"
        [ -n "$ev_word" ] || ev_leave
    ) >/dev/null 2>&1 &
    exec 9<&-
}

# ARGUMENT...: becomes the command. It is in the foreground, where no signal is ignored.
ev_exec() {
    # shellcheck disable=SC2016 # for the inner shell
    exec "$ev_sh" -c 'echo $$ >"$1" && shift && exec "$@"' sh "$ev_top/pid" "$@" </dev/null
}

ev_end_the_rest() {
    kill -s TERM -- "-$$" || :
} 2>/dev/null

ev_sh=$(command -v sh)
