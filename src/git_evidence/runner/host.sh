# shellcheck shell=sh disable=SC2030,SC2031
# The functions that `run --host` calls in a shell on the other host. They need sh and git alone,
# and use rm, uname, id, ioreg, grep and sleep where those exist. Every name starts with ev_, so that
# none overwrites a variable that the check inherits.
#
# ev_top is the run's private folder, and ev_root the clean copy inside it. A copy has one
# repository for the project and one for each submodule. In the comments below, NUMBER counts these
# repositories, and PATH leads from ev_root to one of them.

# ARGUMENT...: runs git without the host's settings, which could convert files, run hooks, or hide
# a change.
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
    trap ev_clean_up EXIT
    trap exit HUP INT PIPE
    trap : TERM
    (umask 077 && ev_git init -q --template= "$ev_top") || return
    ev_git init -q --template= "$ev_top/template/info" || return # in place of mkdir
    echo "$3" >"$ev_top/template/info/attributes" || return
    # shellcheck disable=SC2046 # one word for each name
    unset $(git rev-parse --local-env-vars)
    printf %s "$ev_root"
}

# Removes the private folder, with git if there is no rm. Fails if the folder is still there.
ev_remove() {
    cd / || return
    rm -rf "$ev_top" || { chmod -R u+rwx "$ev_top" && rm -rf "$ev_top"; } ||
        ev_git -C "$ev_parent" --git-dir="$ev_top/.git" --work-tree=. clean -ffdxq -- "$ev_name"
    [ ! -e "$ev_top" ]
} 2>/dev/null

# Removes the private folder, and kills this shell with all that the check started. Under sshd,
# this shell leads their process group.
ev_clean_up() {
    ev_remove
    kill -s KILL -- "-$$"
} 2>/dev/null

# PATH FORMAT: makes a repository with this object format, and reads a pack from standard input.
ev_receive() {
    if [ "$2" = sha1 ]; then ev_format=; else ev_format=--object-format=$2; fi
    ev_git init -q --template="$ev_top/template" ${ev_format:+"$ev_format"} "$ev_root/$1" &&
        ev_git -C "$ev_root/$1" index-pack --stdin >/dev/null
}

# NUMBER PATH ARGUMENT...: runs git in one repository, with an index that the check does not see.
ev_part() (
    export GIT_INDEX_FILE="$ev_top/index-$1"
    cd "$ev_root/$2" && shift 2 && ev_git "$@"
)

# NUMBER PATH TREE: checks the tree out, hashes every file anew, and prints the resulting tree's id.
ev_check_out() {
    ev_git -C "$ev_root/$2" read-tree --reset -u "$3" &&
        ev_part "$1" "$2" read-tree "$3" &&
        ev_part "$1" "$2" add --all --force &&
        ev_part "$1" "$2" write-tree
}

# PATH TREE ON-DISK [COMMIT]: sets HEAD and the index, so that the check's own git sees what it
# would in a local copy. ON-DISK is the tree that was checked out.
ev_settle() (
    cd "$ev_root/$1" || return
    [ -z "$4" ] || { echo "$4" >.git/shallow && echo "$4" >.git/HEAD; } || return
    ev_git read-tree --reset "$2" &&
        ev_git diff-tree -r -z --name-only "$2" "$3" |
        ev_git update-index --assume-unchanged -z --stdin
)

# ARGUMENT...: runs git on the whole copy, as if the copy held no repository of its own.
ev_git_whole_copy() {
    ev_git -C "$ev_root" --git-dir="$ev_top/.git" --work-tree=. "$@"
}

# NUMBER SUBMODULE... -- PATHSPEC...: lists the matching files, with times, inodes and sizes.
# NUMBER names a new index. A made-up entry below each submodule makes git look into the submodule.
ev_list() (
    export GIT_INDEX_FILE="$ev_top/list-$1"
    ev_empty=$(ev_git_whole_copy hash-object /dev/null)
    while shift && [ "$1" != -- ]; do
        ev_git_whole_copy update-index --add --cacheinfo "100644,$ev_empty,$1/$ev_name" || return
    done
    ev_git_whole_copy ls-files -oz "$@" |
        ev_git_whole_copy update-index --add --info-only -z --stdin &&
        ev_git_whole_copy ls-files -z --debug "$@"
)

# FILE...: prints, for each file, whether it is executable, its id and size, and its bytes.
ev_send() {
    for ev_file; do
        if [ -x "$ev_root/$ev_file" ]; then echo x; else echo; fi
        {
            [ -f "$ev_root/$ev_file" ] &&
                ev_git_whole_copy hash-object -w --no-filters -- "$ev_file" || echo none
        } | ev_git_whole_copy cat-file --batch
    done
}

# FILE...: prints a line each for the host's name, the other fields of `uname -a`, the user, and
# the machine's id: from the first readable FILE, or on macOS from ioreg.
ev_identity() {
    uname -n || { read -r ev_text </proc/sys/kernel/hostname && echo "$ev_text"; } || echo
    for ev_flag in s r v m; do uname "-$ev_flag" || echo; done
    id -un || echo "${USER-}"
    if [ "$(uname -s)" = Darwin ]; then
        PATH=$PATH:/usr/sbin ioreg -rd1 -c IOPlatformExpertDevice | grep '"IOPlatformUUID"'
    else
        for ev_file; do read -r ev_text <"$ev_file" && echo "$ev_text" && return; done
    fi
    echo
} 2>/dev/null

# PROGRAM: prints the path of the file that it would run.
ev_resolve() (
    set -f
    IFS=:
    case $1 in /*) ev_path=/ ;; */*) ev_path=. ;; *) ev_path=$PATH ;; esac
    for ev_dir in $ev_path; do
        ev_file=${ev_dir:-.}/$1
        [ -f "$ev_file" ] && [ -x "$ev_file" ] && printf %s "$ev_file" && return
    done
)

# Starts a background watcher for the next command. The watcher reads exactly one line from the
# connection: `:` once the command has ended, or `: stop` to end the command. If the connection
# is lost instead, the watcher ends the command and cleans up.
ev_watch() {
    exec 9<&0
    (
        trap '' TERM HUP PIPE
        read -r ev_text <&9
        [ "$ev_text" = : ] && exit
        read -r ev_pid <"$ev_top/pid"
        kill -s TERM -- "-$$" "$ev_pid"
        for ev_flag in 1 2; do kill -0 "$ev_pid" && sleep 1; done
        kill -s KILL "$ev_pid"
        [ -n "$ev_text" ] || ev_clean_up
    ) >/dev/null 2>&1 &
    exec 9<&-
}

# ARGUMENT...: records the process id, and replaces this shell with the command. The command runs
# in the foreground, because a background job would ignore some signals.
ev_exec() {
    # shellcheck disable=SC2016 # for the inner shell
    exec "$ev_sh" -c 'echo $$ >"$1" && shift && exec "$@"' sh "$ev_top/pid" "$@" </dev/null
}

# Terminates what the check left running. This shell traps the signal, and survives.
ev_end_the_rest() {
    kill -s TERM -- "-$$" || :
} 2>/dev/null

ev_sh=$(command -v sh)
